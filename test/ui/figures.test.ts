// Figures that could lead a reader to a wrong conclusion, each tried in a browser.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { likelyGain } from "../../src/search/gain.js";
import { withStore } from "../../src/store/store.js";
import { DEV, resultsOf, seeds, trial } from "../report/samples.js";
import { useChromium } from "../support/programs.js";
import {
  axisLabels,
  column,
  manyTrials,
  openSettled,
  overlapping,
  poll,
  serve,
  settled,
  texts,
  tips,
} from "./serving.js";

const chromium = useChromium();

async function open(stored: Parameters<typeof serve>[0], query = "", files = {}) {
  const server = await serve(stored, files);
  return { ...server, ...(await openSettled(chromium, server.url + query)) };
}

const stepsOf = (...values: (number | null)[]) => values.map((dev, at) => ({ step: at + 1, metrics: { dev } }));

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("each value of a grid with 0 is readable, integer axes have whole ticks, and numbers are short", async () => {
    const decays = [0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1];
    const trials = decays.flatMap((decay, at) =>
      Array.from({ length: 3 }, (_, depth) => {
        const dev = 0.7 - Math.abs(at - 1) / 30 + depth * 1.234567e-9;
        return trial({ params: { decay, depth, width: 1 + 3 * at + depth }, metrics: { dev, errors: depth } });
      }),
    );
    const { page } = await open(trials, "?x=parameter:decay");
    expect((await axisLabels(page, "scatter", "decay")).map(Number)).toEqual(decays);
    expect((await texts(page, ".axis:first-child .tick")).map(Number)).toEqual(decays);
    expect(await overlapping(page, '#scatter .role-axis-label text:not([opacity="0"]), .tick')).toEqual([]);
    expect((await column(page, "dev")).slice(2, 4)).toEqual(["0.7000", "0.6667"]);

    await page.selectOption("#metric", "errors");
    await page.selectOption("#x", "parameter:depth");
    await settled(page);
    const labels = [
      ...(await axisLabels(page, "scatter", "depth")),
      ...(await axisLabels(page, "scatter", "errors")),
      ...(await texts(page, ".axis:not(:first-child) .tick")),
    ];
    expect([labels.length > 12, labels.filter((label) => !/^\d+$/.test(label))]).toEqual([true, []]);
  });

  test("a search that closed in on a high rate still shows its low ones apart", async () => {
    const rates = [0.001, 0.003, 0.01, 0.02, 0.2, 0.21, 0.22, 0.23, 0.24, 0.25, 0.26, 0.3, 0.4, 0.5, 0.6, 0.7];
    const { page } = await open(rates.map((lr) => trial({ params: { lr }, metrics: { dev: 1 + lr } })));
    expect(await axisLabels(page, "scatter", "lr")).toEqual(expect.arrayContaining(["0.01", "0.1"]));
  });

  test("a mean is over the same seeds at every step, and a NaN is a gap with a mark", async () => {
    const uneven = [5, 10, 15].map((length, at) =>
      trial({
        params: { lr: 1 },
        seed: at + 1,
        metrics: { dev: length },
        steps: stepsOf(...Array(length).fill(length)),
      }),
    );
    const broken = trial({ params: { lr: 2 }, metrics: { dev: 5 }, steps: stepsOf(1, 2, null, 4, 5) });
    const { page, url } = await open([...uneven, broken], "?rows=configurations&filter=lr=1");
    const heights = (await tips(page, "curves")).map((tip) => tip?.split("dev: ")[1]);
    expect(new Set(heights)).toEqual(new Set(["10"]));

    await page.goto(`${url}?filter=lr=2`);
    await settled(page);
    const paths = await page
      .locator("#curves .mark-line path")
      .evaluateAll((all) => all.map((path) => path.getAttribute("d")));
    expect(paths.join().match(/M/g)).toHaveLength(2);
    expect(await page.textContent("#curves")).toMatch(/not finite|NaN/);
  });

  test("importance names the parameter that decided who was stopped, and each nested parameter has a column", async () => {
    const trials = ["good", "bad", "worse"].flatMap((init) =>
      Array.from({ length: 12 }, (_, at) => {
        const params = { optimizer: { init, momentum: at % 4 }, layers: at % 3 };
        const dev = { good: 90, bad: 30, worse: 10 }[init] + (at % 4) + (at % 3) / 2;
        const steps = init === "good" ? stepsOf(dev - 2, dev - 1, dev) : stepsOf(dev);
        return trial({ params, state: init === "good" ? "completed" : "pruned", metrics: { dev }, steps });
      }),
    );
    const { page } = await open(trials);
    const names = ["optimizer.init", "optimizer.momentum", "layers"];
    const ranked = (await texts(page, "#importance .role-axis-label text")).filter((label) => !label.endsWith("%"));
    expect([ranked[0], ranked.toSorted()]).toEqual([names[0], names.toSorted()]);
    expect(await texts(page, "#trials th")).toEqual(expect.arrayContaining(names));
    expect(await page.textContent("#best .settings")).toBe("layers 2optimizer.init goodoptimizer.momentum 3");
  });

  test("the best so far shows paused trials, the steps that were spent, and what more would gain", async () => {
    const trials = Array.from({ length: 12 }, (_, dev) =>
      trial({
        params: { lr: dev },
        state: dev < 4 ? "paused" : "completed",
        metrics: { dev },
        steps: stepsOf(...Array(dev < 4 ? 1 : 12).fill(dev)),
      }),
    );
    const { page, url } = await open(trials, "?against=steps");
    const { gain } = likelyGain([...trials.keys()], "maximize");
    expect(await page.textContent("#history .outlook")).toContain(
      `dev by about ${gain.toPrecision(1)}. 4 paused trials`,
    );
    expect((await tips(page, "history")).filter((tip) => tip?.endsWith("paused"))).toHaveLength(4);
    expect(await (await fetch(`${url}api/history?against=steps&format=csv`)).text()).toMatch(/^100,11,.*best so far/m);
  });

  test("the Pareto front keeps all seven points when three of them get more seeds", async () => {
    const trials = [1, 2, 3, 4, 5, 6, 7].flatMap((size) =>
      (size > 4 ? [1, 2, 3] : [1]).map((seed) =>
        trial({ params: { size }, seed, metrics: { dev: 10 * size + seed / 10, size } }),
      ),
    );
    const results = resultsOf([...trials, trial({ params: { size: 8 }, metrics: { dev: 1, size: 8 } })]);
    results.sweep.experiments[0].objectives = [DEV, { name: "size", goal: "minimize" }];
    const { page } = await open(results);
    expect(await page.locator("#best .winner").count()).toBe(7);
    expect(await page.textContent("#pareto .notes")).toContain("7 configurations");
  });

  test("a configuration's row shows its failed seeds", async () => {
    const failed = [2, 3].map((seed) => trial({ params: { lr: 2 }, seed, state: "failed", error: "out of memory" }));
    const trials = [...seeds("default", { lr: 1 }, [1], [2], [3]), ...seeds("default", { lr: 2 }, [9]), ...failed];
    const { page } = await open(trials, "?rows=configurations");
    expect([await column(page, "lost"), await column(page, "repeats")]).toEqual([
      ["", "2 failed"],
      ["3 seeds", "1 of 3 seeds"],
    ]);
    await page.fill("#filter", "memory");
    expect(await column(page, "lr")).toEqual(["2"]);
  });

  test("Compare has ten curves, the part of each value that differs, and the trials' files", async () => {
    const trials = Array.from({ length: 10 }, (_, at) => {
      const model = `an-organisation-with-a-long-name/a-family-of-sentence-encoders-of-any-size/L${at}/the-final-weights`;
      return trial({ params: { model }, metrics: { dev: at }, steps: stepsOf(0, at) });
    });
    const picture = (width: number) => `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="9"/>`;
    const files = {
      [`.sweep/models/${trials[0].id}/plots/a #1.svg`]: picture(20),
      [`.sweep/models/${trials[1].id}/plots/a #1.svg`]: picture(30),
      [`.sweep/models/${trials[1].id}/samples.txt`]: "<b>a sample</b>",
      [`.sweep/models/${trials[1].id}/model.pt`]: "x".repeat(2048),
    };
    const { page, errors } = await open(
      trials,
      `?compare=true&${trials.map(({ id }) => `ticks=${id}`).join("&")}`,
      files,
    );
    const looks = await page
      .locator("#comparison .mark-line path")
      .evaluateAll((lines) =>
        lines.map((line) => `${line.getAttribute("stroke")} ${line.getAttribute("stroke-dasharray")}`),
      );
    expect(new Set(looks).size).toBe(10);
    for (const width of [1400, 500]) {
      await page.setViewportSize({ width, height: 900 });
      await poll(() =>
        page
          .locator("#comparison .drawing svg")
          .evaluate((svg) => svg.parentElement.clientWidth - Number(svg.getAttribute("width")) + 2),
      ).toSatisfy((spare) => spare >= 0 && spare < 5);
      expect(await overlapping(page, "#comparison .role-legend-label text")).toEqual([]);
    }
    expect(await texts(page, "#comparison mark")).toEqual([..."0123456789"]);
    expect((await texts(page, "#comparison .differs td"))[3]).toBe("…y-size/L3/the-fin…");

    await poll(() => texts(page, "#comparison .file th")).toEqual(["plots/a #1.svg", "samples.txt", "model.pt"]);
    await page.locator("#comparison .file th").first().scrollIntoViewIfNeeded();
    await poll(() =>
      page.locator("#comparison img").evaluateAll((all) => all.map((image) => image.naturalWidth)),
    ).toEqual([20, 30]);
    await poll(() => texts(page, "#comparison .file td:nth-child(3)")).toEqual(["", "<b>a sample</b>15 bytes", "2 KB"]);
    expect(errors).toEqual([]);
  });

  test("the hours are shown by state, by worker and by trial", async () => {
    const trials = manyTrials(3).map((each, at) => ({
      ...each,
      seconds: [600, 1800, 1200][at],
      ...(at === 2 && { state: "failed" as const }),
    }));
    const { dir, url } = await serve(trials);
    await withStore(dir, {}, (store) => {
      for (const [at, { id, seconds }] of trials.entries()) {
        const samples = [1, 3].map((cpu) => ({
          t: (seconds * (cpu + 1)) / 4,
          cpu,
          memory: cpu * 2 ** 30,
          cardBusy: 0.25,
        }));
        store.usage.add(id, [{ worker: `box-${at % 2}`, startedAt: 1e12 + at * 3e5, seconds, samples }]);
      }
    });
    const { page, errors } = await openSettled(chromium, `${url}?tab=resources`);
    expect(await texts(page, "#hours .state")).toEqual(["2 completed: 40.0 min (67%)", "1 failed: 20.0 min (33%)"]);
    await poll(() => texts(page, "#uses tbody tr:first-child .number")).toEqual(["30.0 min", "2.0", "3 GB", "25%"]);
    await poll(() => page.locator("#uses .mark-line path").count()).toBe(9);
    expect(await page.textContent("#timeline")).toMatch(/box-0box-1/);
    expect(await (await fetch(`${url}api/timeline?format=csv`)).text()).toMatch(/^(?!.*box).*worker-2/s);
    await page.click(`#timeline [aria-label^="${trials[2].id}"]`);
    expect(await page.textContent("#trial .facts")).toContain("failed");
    expect(errors).toEqual([]);
  });

  test("every figure saves as SVG, as PDF and as its data", async () => {
    const { page } = await open(manyTrials(12));
    const saved = async (figure: string, format: string) => {
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.click(`#${figure} .save >> text=${format}`),
      ]);
      expect(download.suggestedFilename()).toBe(`toy-${figure}.${format.toLowerCase()}`);
      return readFileSync(await download.path(), "latin1");
    };
    expect(await saved("scatter", "PDF")).toMatch(/^%PDF.*FontFile/s);
    expect(await saved("scatter", "CSV")).toMatch(/11,22/);
    const links = await page
      .locator(".save a")
      .evaluateAll((all) => all.map(({ href, download }) => ({ href, download })));
    expect(links).toHaveLength(3 * 5);
    for (const { href, download } of links) {
      const start = { svg: /^<svg/, pdf: /^%PDF/, csv: /^.*,.*\n.*\d/ }[download.slice(-3)];
      expect(await (await fetch(href)).text(), download).toMatch(start);
    }
  });
});
