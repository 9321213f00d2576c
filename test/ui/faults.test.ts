// Ways in which a dashboard can lose the reader's work or mislead them, each tried in a browser.
import { describe, expect, test } from "vitest";
import { resultsOf, seeds, trial } from "../report/samples.js";
import { useChromium } from "../support/programs.js";
import { brush, column, manyTrials, openSettled, poll, serve, tips } from "./serving.js";

const chromium = useChromium();

async function open(stored: Parameters<typeof serve>[0]) {
  const server = await serve(stored);
  return { ...server, ...(await openSettled(chromium, server.url)) };
}

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("the view survives a reload, and Back undoes it step by step", async () => {
    const trials = manyTrials(300);
    const { page, url, errors } = await open(trials);
    const state = async () => [
      await page.inputValue("#metric"),
      await page.inputValue("#filter"),
      await page.textContent("#shown"),
      (await column(page, "lr"))[0],
      await page.locator("#trials :checked").count(),
    ];
    const steps = [
      () => page.selectOption("#metric", "size"),
      () => page.locator("#filter").pressSequentially("plain"),
      () => page.click('[data-sort="parameter:lr"]'),
      () => page.click("#next"),
      () => page.check(`[data-tick="${trials[101].id}"]`),
    ];
    const states = [];
    for (const step of steps) {
      states.push(await state());
      await step();
    }
    await page.reload();
    await poll(state).toEqual(["size", "plain", "51–100 of 150 trials, filtered from 300", "101", 1]);
    for (const earlier of states.reverse()) {
      await page.goBack();
      await poll(state).toEqual(earlier);
    }

    await page.goto(
      `${url}?page=99&brushes=[&brushes=null&order=x&sort=gone&rows=x&trial=x&configuration=x&compare=true&ticks=x&scroll=x&scroll=rows,x&experiment=x&metric=x`,
    );
    await poll(() => page.textContent("#shown")).toBe("251–300 of 300 trials");
    expect(errors).toEqual([]);
  });

  test("a server that has stopped is announced in sight, over a dialog too", async () => {
    const { page, stop } = await open(manyTrials(100));
    await page.click("#trials tbody tr:last-child [data-id]");
    expect(await page.evaluate(() => scrollY)).toBeGreaterThan(500);
    stop();
    await poll(() => page.innerText("#problem")).toMatch(/does not answer.*last up to date at/);
    const box = await page.locator("#problem").boundingBox();
    expect(box).toMatchObject({ y: expect.toSatisfy((y) => y > 0 && y + Number(box?.height) < 1000) });
  });

  test("a spike and a best of one step in 1,000 are drawn, in the report too", async () => {
    const height = (step: number) => ({ 333: 15, 667: 5 })[step] ?? 10;
    const steps = Array.from({ length: 1000 }, (_, step) => ({ step, metrics: { dev: height(step) } }));
    const { page, url } = await open([trial({ steps, metrics: { dev: 15 } })]);
    const levels = async (figure: string) => {
      const path = await page.getAttribute(`${figure} .mark-line path`, "d");
      return new Set(path?.match(/,[\d.]+/g)).size;
    };
    expect(await levels("#curves")).toBe(3);
    await page.goto(`${url}report`);
    expect(await levels("#learning-curves")).toBe(3);
  });

  test("a trial that scored well and then failed is not the best, and does not pad the best ten", async () => {
    const failed = trial({ params: { lr: 3 }, state: "failed", metrics: { dev: 99 }, error: "out of memory" });
    const { page, url } = await open([
      failed,
      ...seeds("default", { lr: 1 }, [1]),
      ...seeds("default", { lr: 2 }, [2]),
    ]);
    expect(await column(page, "dev")).toEqual(["2", "1", "99"]);
    expect(await page.textContent("#rows .notes")).toContain("rank below their value: the trial did not complete");
    expect(await page.textContent("#best .outcome")).toMatch(/^dev 21 seed.*lr 2/);
    for (const figure of ["history", "scatter"]) expect(await tips(page, figure)).toHaveLength(2);
    expect(await page.textContent("#axes .axis:last-child")).not.toContain("99");

    await page.goto(`${url}report`);
    expect(await page.locator("#best tbody th").allTextContents()).toEqual(["#1", "#2"]);
    expect(await page.textContent("#best")).toMatch(/The best 2 of 3 configurations.*not listed: 1 failed/s);
  });

  test("close and small values have the digits to be told apart", async () => {
    const trials = [1, 2, 3].map((at) =>
      trial({ params: { lr: 0.1 + at * 1e-7 }, metrics: { dev: 0.9 + at * 1e-6, tiny: 1e-9 + at * 1e-14 } }),
    );
    const { page } = await open(trials);
    expect(await column(page, "dev")).toEqual(["0.900003", "0.900002", "0.900001"]);
    expect(await column(page, "tiny")).toEqual(["1.00003e-9", "1.00002e-9", "1.00001e-9"]);
    expect(await column(page, "lr")).toEqual(["0.1000003", "0.1000002", "0.1000001"]);
    expect(await page.textContent("#best")).toMatch(/0\.900003.*lr 0\.1000003/);
    for (const labels of [".axis:last-child .tick", "#scatter .role-axis-label text"]) {
      const texts = await page.locator(labels).allTextContents();
      expect([texts.length > 3, new Set(texts).size]).toEqual([true, texts.length]);
    }
    await page.fill("#filter", "lr=0.1000002");
    expect(await column(page, "dev")).toEqual(["0.9000"]);
  });

  test("a click counts though the table changes between press and release", async () => {
    const trials = manyTrials(6);
    const { page, add } = await open(trials.slice(0, 5));
    await page.hover(`#trials [data-id="${trials[4].id}"]`);
    await page.mouse.down();
    const isNews = (response) => response.url().includes("overview") && response.status() === 200;
    await Promise.all([page.waitForResponse(isNews), add(trials)]);
    await page.waitForTimeout(500);
    await page.mouse.up();
    expect(await page.innerText("#trial h2")).toContain(trials[4].id);
    await poll(() => column(page, "lr")).toHaveLength(6);
  });

  test("a filter term that cannot match says why", async () => {
    const { page } = await open(manyTrials(4));
    const complaint = async (filter: string) => {
      await page.fill("#filter", filter);
      return (await page.isVisible("#filter-problem")) && page.textContent("#filter-problem");
    };
    expect(await complaint("knid=plain")).toBe('No row has anything named "knid". Did you mean "kind"?');
    expect(await complaint("state=complete")).toBe('No row has state=complete. Did you mean "completed"?');
    expect(await complaint("lr<low")).toBe('lr< needs a number, and "low" is not one.');
    expect(await complaint("plian")).toBe('No row has the text "plian".');
    expect(await complaint("kind=plain lr<2")).toBe(false);
  });

  test("a brush stays where it was dragged, after a reload too, and keeps its values when the axis grows", async () => {
    const trials = [0, 15, 40, 60, 100, 200].map((lr, at) =>
      trial({ params: { lr, kind: "aabbba"[at] }, metrics: { dev: at } }),
    );
    const { page, add } = await open(trials.slice(0, 5));
    const brushes = () =>
      page.locator(".brush:visible").evaluateAll((marks) =>
        marks.map((mark) => {
          const [{ top, bottom }, track] = [mark, mark.parentElement].map((each) => each.getBoundingClientRect());
          return [top, bottom].map((y) => Math.round((20 * (y - track.top)) / track.height) / 20);
        }),
      );
    await brush(page, "lr", 0.2, 0.8);
    await brush(page, "kind", 0.1, 0.6);
    await poll(() => column(page, "lr")).toEqual(["60", "40"]);
    await poll(brushes).toEqual([
      [0.1, 0.6],
      [0.2, 0.8],
    ]);
    await page.reload();
    await poll(brushes).toEqual([
      [0.1, 0.6],
      [0.2, 0.8],
    ]);
    await add(trials);
    await poll(brushes).toEqual([
      [0.1, 0.6],
      [0.6, 0.9],
    ]);
    await page.click('[data-axis="lr"]');
    await poll(() => column(page, "lr")).toEqual(["100", "60", "40"]);
  });

  test("with many parameters and long names, no label of an axis is cut or covers another", async () => {
    const names = Array.from({ length: 20 }, (_, at) => `model.encoder.attention_dropout_probability_${at}`);
    const trials = Array.from({ length: 6 }, (_, at) => {
      const values = [0.001, 0.002, 0.003, 0.5, 1, 1];
      const params = Object.fromEntries(
        names.map((name, index) => [
          name,
          index % 4 ? values[(at + index) % 6] : `sentence-transformers/all-MiniLM-L${at}-v2`,
        ]),
      );
      return trial({ params, metrics: { dev: at } });
    });
    const { page } = await open(trials);
    for (const width of [1400, 380]) {
      await page.setViewportSize({ width, height: 900 });
      const faults = await page.locator("#axes .name, #axes .tick").evaluateAll((labels) => {
        const frame = document.querySelector("#parallel .lines").getBoundingClientRect();
        const boxes = labels.map((label) => label.getBoundingClientRect());
        const overlaps = (a, b) =>
          a !== b && a.left + 1 < b.right && b.left + 1 < a.right && a.top < b.bottom && b.top < a.bottom;
        const isInside = ({ left, right, top, bottom }) =>
          left >= frame.left && right <= frame.right + 1 && top >= frame.top && bottom <= frame.bottom;
        return labels
          .filter(
            (label, at) =>
              label.scrollWidth > label.clientWidth ||
              !isInside(boxes[at]) ||
              boxes.some((box) => overlaps(box, boxes[at])),
          )
          .map(({ textContent }) => textContent);
      });
      expect(faults).toEqual([]);
      expect(await page.locator("#axes .name").allTextContents()).toEqual([...names.sort(), "dev"]);
    }
    const cutShort = await page
      .locator("#importance .role-axis-label text, #scatter .role-axis-label text")
      .allTextContents();
    expect(cutShort.filter((label) => label.includes("…"))).toEqual([]);
  });

  test("the direction of another metric is shown as a guess, and can be changed", async () => {
    const trials = [1, 2, 3].map((lr) => trial({ params: { lr }, metrics: { dev: lr, spread: lr } }));
    const { page } = await open(resultsOf(trials));
    const direction = () => page.textContent("#goal :checked");
    const bestSoFar = async () =>
      new Set((await page.getAttribute("#history .mark-line path", "d"))?.match(/,[\d.]+/g)).size;
    expect(await direction()).toBe("higher is better");
    await page.selectOption("#metric", "spread");
    expect([await direction(), await column(page, "spread")]).toEqual(["higher is better (a guess)", ["3", "2", "1"]]);
    expect(await bestSoFar()).toBe(3);
    await page.selectOption("#goal", "minimize");
    expect([await direction(), await column(page, "spread")]).toEqual(["lower is better", ["1", "2", "3"]]);
    await poll(bestSoFar).toBe(1);
  });
});
