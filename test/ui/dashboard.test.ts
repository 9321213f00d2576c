// What the dashboard shows, in a browser.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { population, resultsOf, seeds, trial, twoObjectives } from "../report/samples.js";
import { scratch, sweep } from "../support/cli.js";
import { useChromium } from "../support/programs.js";
import { brush, column, manyTrials, openSettled, poll, SCRIPT, serve, tips } from "./serving.js";

const chromium = useChromium();

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("10,000 trials can be paged, sorted, filtered, brushed and drawn", async () => {
    const trials = manyTrials(10_000);
    const { url } = await serve(trials);
    const { page, errors, requests } = await openSettled(chromium, url);
    const shown = () => page.textContent("#shown");
    const firstLr = async () => (await column(page, "lr"))[0];

    expect(await shown()).toBe("1–50 of 10,000 trials");
    expect(await page.textContent("#workers tbody")).toContain("box-110,000");
    expect(await page.textContent("#importance")).toMatch(/lr.*kind/);
    expect(await firstLr()).toBe("9999");
    await page.click("#next");
    expect(await firstLr()).toBe("9949");
    await page.click('[data-sort="parameter:lr"]');
    expect(await firstLr()).toBe("0");

    await page.fill("#filter", "lr >= 100 lr<120 PLAIN");
    expect(await shown()).toBe("10 trials, filtered from 10,000");
    await poll(() => tips(page, "scatter")).toHaveLength(10);
    await page.check(`[data-tick="${trials[105].id}"]`);
    await poll(() => page.locator("#curves .role-legend-label").allTextContents()).toEqual([
      trials[105].id.slice(0, 8),
    ]);

    await page.click("#clear");
    await brush(page, "kind", 0, 0.5);
    await poll(shown).toBe("1–50 of 5,000 trials, filtered from 10,000");
    expect(await firstLr()).toBe("1");

    expect(errors).toEqual([]);
    expect(requests.filter((address) => !address.startsWith(url))).toEqual([]);
  });

  test("seeds are grouped into a best configuration, rows with a spread, and curves with a band", async () => {
    const trials = [
      ...seeds("default", { lr: 1, seed: 0 }, [9, 1], [1, 1]),
      ...seeds("default", { lr: 2, seed: 0 }, [6, 4], [7, 6]),
      ...seeds("default", { lr: 3, seed: 0 }, [8, 8]),
    ];
    for (const each of trials) {
      each.params = { ...each.params, seed: each.seed };
      each.steps = [1, 2].map((step) => ({ step, metrics: { dev: Number(each.metrics.dev) - 2 + step } }));
    }
    const results = resultsOf(trials);
    results.sweep.experiments[0].seed_parameter = "seed";
    const { url, dir } = await serve(results);
    const { page, errors } = await openSettled(chromium, url);
    expect(await page.textContent("#best .outcome")).toMatch(
      /^dev 6\.500 ± 0\.707.*2 seeds.*lr 2.*by 1\.5, which is within the noise of the seeds/,
    );
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.click("text=Copy");
    await poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(
      "sweep run toy.yaml --dir DIR --set lr=2 --set 'seed=[1,2]' --set seed_parameter=seed --set confirm=null --name toy-again".replace(
        "DIR",
        dir,
      ),
    );

    await page.selectOption("#grouping", "configurations");
    await poll(() => column(page, "dev")).toEqual(["6.500 ± 0.707", "5.000 ± 5.657", "8.000"]);
    expect(await column(page, "repeats")).toEqual(["2 seeds", "2 seeds", "1 seed"]);
    await poll(() => page.locator("#curves .role-legend-label").count()).toBe(3);
    expect(await tips(page, "curves")).toContainEqual(expect.stringMatching(/lr=2\nstep: 2\ndev: 6.5$/));
    expect(await page.locator("#curves .mark-area path").count()).toBe(3);
    expect(errors).toEqual([]);
  });

  test("ticked trials stand side by side, and a dot opens its trial", async () => {
    const trials = manyTrials(4);
    const { page, errors } = await openSettled(chromium, (await serve(trials)).url);
    for (const at of [1, 3]) await page.check(`[data-tick="${trials[at].id}"]`);
    await page.click("text=Compare 2");
    expect(await page.locator("#comparison .differs").allTextContents()).toEqual(["lr13", "dev26 (+4)", "size13 (+2)"]);
    expect(await page.textContent("#comparison")).toContain("kindplainplain");
    await poll(() => page.locator("#comparison .mark-line path").count()).toBe(2);
    await page.keyboard.press("Escape");

    await page.selectOption("#against", "time");
    await poll(() => page.textContent("#history")).toContain("compute time (seconds)");
    await page.selectOption("#x", "metric:size");
    await poll(() => page.locator("#scatter .role-axis-title").allTextContents()).toEqual(["size", "dev"]);
    const dot = page.locator(`#scatter [aria-label^="${trials[2].id}"]`);
    await dot.hover();
    expect(await page.innerText("#tip")).toContain("lr: 2");
    await dot.click();
    expect(await page.innerText("#trial h2")).toContain(trials[2].id);
    expect(errors).toEqual([]);
  });

  test("several objectives show their front", async () => {
    const { page } = await openSettled(chromium, (await serve(twoObjectives())).url);
    expect(await page.locator("#best .settings").allTextContents()).toEqual(["width 4", "width 2", "width 1"]);
    expect(await page.textContent("#pareto")).toContain("size (lower is better)");
    expect(await tips(page, "pareto")).toHaveLength(5 + 3);
  });

  test("a population shows its ancestry, and no importances", async () => {
    const results = population();
    const { page, errors } = await openSettled(chromium, (await serve(results)).url);
    expect(await page.textContent("#best")).toContain("member 0 in generation 2");
    expect([await page.isVisible("#lineage svg"), await page.isVisible("#importance")]).toEqual([true, false]);
    expect(
      (await tips(page, "curves")).filter((tip) => tip?.startsWith(results.trials[6].id.slice(0, 8))),
    ).toHaveLength(6);
    await page.click("#best [data-id]");
    const ancestors = [2, 5].map((at) => results.trials[at].id.slice(0, 8));
    expect(await page.locator("#ancestry button").allTextContents()).toEqual(ancestors);
    expect(errors).toEqual([]);
  });

  test("folds are grouped, and the best has a fair estimate beside it", async () => {
    const trials = [
      [9, 1, 1],
      [2, 3, 4],
    ].flatMap((scores, lr) => scores.map((dev, fold) => trial({ params: { lr }, fold, metrics: { dev } })));
    const { page } = await openSettled(chromium, `${(await serve(trials)).url}?rows=configurations`);
    expect(await column(page, "repeats")).toEqual(["3 folds", "3 folds"]);
    expect(await page.textContent("#best .outcome")).toMatch(/^dev 3\.667.*a fair dev of 1\.333/);
  });

  test("the dashboard and the report follow a dark theme, figures included, and fit a phone", async () => {
    const { url } = await serve(manyTrials(4));
    const { page } = await openSettled(chromium, url);
    const brightness = (selector: string, property: string) =>
      page.evaluate(
        ([query, name]) => Number(getComputedStyle(document.querySelector(query))[name].match(/\d+/)[0]),
        [selector, property],
      );
    await page.setViewportSize({ width: 380, height: 800 });
    for (const path of ["", "report"]) {
      if (path) await page.goto(url + path);
      for (const colorScheme of ["light", "dark"] as const) {
        await page.emulateMedia({ colorScheme });
        const [paper, ink] = [await brightness("body", "backgroundColor"), await brightness("svg text", "fill")];
        expect(colorScheme === "dark" ? ink - paper : paper - ink).toBeGreaterThan(150);
      }
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);
    }
  });

  test("names and logs stay text, and the report is one click away", async () => {
    const trials = manyTrials(2).map((each) => ({ ...each, experiment: SCRIPT, worker: SCRIPT }));
    const { url, cwd } = await serve(trials);
    mkdirSync(join(cwd, ".sweep/logs"), { recursive: true });
    writeFileSync(join(cwd, `.sweep/logs/${trials[0].id}.log`), SCRIPT);
    const { page, errors } = await chromium.open(url);

    await page.click(`#trials [data-id="${trials[0].id}"]`);
    await poll(() => page.textContent("#log")).toBe(SCRIPT);
    await poll(() => page.textContent("#trial .facts")).toContain(SCRIPT);
    expect(await page.locator("img").count()).toBe(0);
    await page.click("#trial .close");

    const [report] = await Promise.all([page.waitForEvent("popup"), page.click("#report")]);
    expect(await report.textContent("#best figcaption")).toContain("2 configurations, by dev");
    expect(errors).toEqual([]);
  });

  test("a page that is opened first follows a sweep as it runs", async () => {
    const gate = join(scratch(), "gate");
    const { url, cwd } = await serve([], {
      "live.yaml": "name: live\nmethod: grid\nmetric: {name: loss}\ncommand: [node, train.js]\nparameters: {x: 1}\n",
      "train.js": `for (const step of [1, 2]) console.log(JSON.stringify({ step, loss: 1 / step }));
        console.error("half way");
        setInterval(() => require("fs").existsSync(${JSON.stringify(gate)}) && process.exit(), 50);`,
    });
    const { page, errors } = await chromium.open(url);
    await poll(() => page.textContent("#absent")).toContain("No sweep yet");

    const run = sweep(["run", "live.yaml", "--workers", "1"], { cwd });
    await poll(() => page.textContent("#workers")).toMatch(/cpu.*step 2, 0\.5/i);
    await poll(() => page.locator("#curves .mark-line path").count()).toBe(1);
    await page.click("#workers [data-id]");
    await poll(() => page.textContent("#log")).toContain("half way");

    writeFileSync(gate, "");
    expect((await run).status).toBe(0);
    await poll(() => page.textContent("#headline")).toBe("finished: 1 of 1 trial ended");
    await poll(() => page.textContent("#trials .state")).toBe("completed");
    expect(errors).toEqual([]);
  });
});
