// What the reader has chosen stays in sight, and comes back. Each is tried in a browser.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withStore } from "../../src/store/store.js";
import { seeds, trial } from "../report/samples.js";
import { sweep } from "../support/cli.js";
import { useChromium } from "../support/programs.js";
import { brush, column, manyTrials, openSettled, poll, serve, settled, startUi, texts } from "./serving.js";

const chromium = useChromium();

async function open(stored: Parameters<typeof serve>[0], query = "", files = {}) {
  const server = await serve(stored, files);
  return { ...server, ...(await openSettled(chromium, server.url + query)) };
}

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("Back, a reload and a pasted link restore the scroll, and the headings stay in sight", async () => {
    const { page, errors } = await open(manyTrials(300));
    const place = (shown = page) =>
      shown.evaluate(() => [
        Math.round(document.querySelector("#parallel")?.getBoundingClientRect().top),
        document.querySelector("#rows .scroll")?.scrollTop,
      ]);
    await page.evaluate(() => {
      scrollBy(0, document.querySelector("#parallel").getBoundingClientRect().top + 40);
      document.querySelector("#rows .scroll").scrollTop = 300;
    });
    await poll(() => decodeURIComponent(page.url())).toMatch(/scroll=parallel,40&scroll=table,0,300$/);
    const [heading, box] = await Promise.all(
      ["#trials th >> nth=1", "#rows .scroll"].map((each) => page.locator(each).boundingBox()),
    );
    expect(Math.abs(heading.y - box.y)).toBeLessThan(1);

    const pasted = await chromium.open("about:blank");
    await pasted.page.setViewportSize({ width: 700, height: 800 });
    await pasted.page.goto(page.url());
    await settled(pasted.page);
    expect(await place(pasted.page)).toEqual([-40, 300]);
    await page.reload();
    await settled(page);
    expect(await place()).toEqual([-40, 300]);
    await page.click("nav >> text=Resources");
    await page.waitForSelector("#hours");
    await page.goBack();
    await poll(place).toEqual([-40, 300]);
    expect(errors).toEqual([]);
  });

  test("a brush is named beside the filter, and goes with its axis", async () => {
    const { page } = await open(manyTrials(11));
    await brush(page, "dev", 0, 0.45);
    await poll(() => page.textContent("#shown")).toBe("5 trials, filtered from 11");
    expect(await texts(page, ".chip")).toEqual([expect.stringMatching(/^dev: 11 to 20/)]);
    const brushed = page.url();
    await page.selectOption("#metric", "size");
    expect([await page.textContent("#shown"), await texts(page, ".chip")]).toEqual(["11 trials", []]);
    await page.goto(`${brushed}&metric=size`);
    await poll(() => page.textContent("#shown")).toBe("11 trials");
  });

  test("a metric that only steps have is drawn as curves, and the rest of the page stays", async () => {
    const trials = manyTrials(3).map((each) => ({
      ...each,
      steps: [1, 2].map((step) => ({ step, metrics: { grad: step } })),
    }));
    const { page } = await open(trials, "?metric=grad");
    expect([await page.inputValue("#metric"), await page.inputValue("#curve")]).toEqual(["dev", "grad"]);
    expect(await page.locator("#curves .mark-line path").count()).toBe(3);
    expect(await column(page, "dev")).toEqual(["4", "2", "0"]);
    expect([await page.isVisible("#history svg"), await page.isVisible("#scatter svg")]).toEqual([true, true]);
  });

  test("a configuration, a trial and Compare each close to what was under them", async () => {
    const trials = [...seeds("default", { lr: 1 }, [1], [2]), ...seeds("default", { lr: 2 }, [3], [4])];
    const { page, errors } = await open(trials, "?rows=configurations");
    const dialogs = () => page.locator("dialog").evaluateAll((all) => all.map(({ id }) => id));
    await page.click("#trials [data-id]");
    await poll(() => texts(page, "#configuration .differs")).toEqual(["dev34 (+1)", "seed12"]);
    await page.goBack();
    await poll(dialogs).toEqual([]);
    expect(await column(page, "lr")).toEqual(["2", "1"]);

    for (const box of await page.locator("[data-tick]").all()) await box.check();
    await page.click("#compare");
    await page.click("#comparison [data-id]");
    await page.click("#configuration [data-id]");
    await page.reload();
    await poll(dialogs).toEqual(["comparison", "configuration", "trial"]);
    await page.click("#trial .close");
    expect(await dialogs()).toEqual(["comparison", "configuration"]);
    await page.keyboard.press("Escape");
    await poll(dialogs).toEqual(["comparison"]);
    expect(errors).toEqual([]);
  });

  test("ticks go with their trials, and a deleted sweep's address leads to the others", async () => {
    const trials = manyTrials(4);
    const { page, dir, add, cwd } = await open(
      trials,
      `?${trials
        .slice(1)
        .map(({ id }) => `ticks=${id}`)
        .join("&")}`,
    );
    expect(await page.textContent("#compare")).toBe("Compare 3");
    await withStore(dir, {}, (store) => store.database.write(() => store.sweeps.clear("toy", "default")));
    await add(trials.slice(0, 1));
    await poll(() => page.textContent("#shown")).toBe("1 trial");
    expect(await page.textContent("#compare")).toBe("Tick rows to compare");
    await poll(() => page.locator("#curves .mark-line path").count()).toBe(1);

    await add(trials, "other");
    expect((await sweep(["delete", "toy", "--yes"], { cwd })).status).toBe(0);
    await poll(() => page.textContent("#absent")).toContain('There is no sweep named "toy"');
    await page.click("#absent >> text=other");
    await poll(() => page.textContent("#shown")).toBe("4 trials");
  });

  test("a progress bar shows its last state, and no line of a log is wider than the window", async () => {
    const [only] = manyTrials(1);
    const bar = Array.from({ length: 500 }, (_, at) => `\r${at + 1}/500 [${"#".repeat(at / 10)}]`).join("");
    const log = `start\r\n${bar}\r\nETA 9s\b\b\b\b\b\b\rETA 0s\n${"long".repeat(2000)}\n`;
    const { page } = await open([only], `?trial=${only.id}`, { [join(".sweep/logs", `${only.id}.log`)]: log });
    await poll(() => page.textContent("#log")).toMatch(/^start\n500\/500 \[#+\]\nETA 0s\nlong/);
    expect(await page.locator("#log").evaluate((pane) => pane.scrollWidth - pane.clientWidth)).toBe(0);
  });

  test("the first click puts the best first, and numbers, and names that two things share, filter as meant", async () => {
    const trials = [16, 64, 640].map((batch, at) =>
      trial({
        id: `a64${at}`.padEnd(16, "0"),
        worker: "box-64",
        params: { batch },
        metrics: { dev: -at, accuracy: at, error: at / 4 },
      }),
    );
    const failed = trial({ params: { batch: 2 }, state: "failed", error: "killed with 137" });
    const { page } = await open([...trials, failed]);
    await page.click('[data-sort="metric:accuracy"]');
    expect(await column(page, "accuracy")).toEqual(["2", "1", "0", ""]);
    await page.click('[data-sort="metric:error"]');
    expect(await column(page, "batch")).toEqual(["16", "64", "640", "2"]);
    const kept = async (filter: string) => {
      await page.fill("#filter", filter);
      return column(page, "batch");
    };
    expect(await kept("64")).toEqual(["64"]);
    expect(await kept("0.25")).toEqual(["64"]);
    expect(await kept("137")).toEqual(["2"]);
    expect(await kept("a64200")).toEqual(["640"]);
    expect(await kept("error>0.3")).toEqual(["640"]);
    expect(await kept('error="killed with 137"')).toEqual(["2"]);
  });

  test("the address that `sweep ui NAME` prints shows that sweep, and so do the routes under it", async () => {
    const { cwd, add } = await serve(manyTrials(2));
    await add(manyTrials(3), "a & b.");
    await add(manyTrials(4), "latest");
    const url = await startUi(["a & b."], { cwd });
    const { page } = await openSettled(chromium, url);
    expect([await page.inputValue("#sweep"), await page.textContent("#shown")]).toEqual(["a & b.", "3 trials"]);
    expect((await (await fetch(`${url}api/trials`)).json()).trials).toHaveLength(3);
    await page.selectOption("#sweep", "toy");
    await poll(() => page.textContent("#shown")).toBe("2 trials");
    await page.goBack();
    await poll(() => page.textContent("#shown")).toBe("3 trials");
  });
});
