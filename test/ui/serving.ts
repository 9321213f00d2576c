import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import type { SweepResults, TrialRecord } from "../../src/store/records.js";
import { withStore } from "../../src/store/store.js";
import { resultsOf, trial } from "../report/samples.js";
import { scratch, startSweep } from "../support/cli.js";

export const SCRIPT = "<img src=x onerror=document.title='ran'>";
export const poll = <T>(read: () => T) => expect.poll(read, { timeout: 60_000 });

export function manyTrials(n: number) {
  return Array.from({ length: n }, (_, at) => {
    const steps = [1, 2].map((step) => ({ step, metrics: { dev: at * step, size: at % 7 } }));
    const params = { lr: at, kind: at % 2 ? "plain" : SCRIPT };
    return trial({ params, steps, metrics: steps[1].metrics, worker: "box-1", seconds: 1 });
  });
}

/** Starts `sweep ui` in a folder that holds `stored`. `add` stores more. */
export async function serve(stored: TrialRecord[] | SweepResults, files = {}) {
  const cwd = scratch(files);
  const results = Array.isArray(stored) ? resultsOf(stored) : stored;
  const add = (trials: TrialRecord[]) =>
    withStore(join(cwd, ".sweep"), {}, (store) => store.merge({ ...results, trials }));
  if (results.trials.length > 0) await add(results.trials);
  const { output, child } = startSweep(["ui", "--port", "0"], { cwd });
  await poll(() => output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  return { cwd, url: output.stdout.trim(), child, add };
}

/** The table's cells under one heading. */
export function column(page: Page, name: string) {
  return page.evaluate((wanted) => {
    const at = [...document.querySelectorAll("#trials th")].findIndex(({ textContent }) => textContent === wanted);
    return [...document.querySelectorAll("#trials tbody tr")].map(({ children }) => children[at]?.textContent);
  }, name);
}

/** The tooltips of a figure's dots. */
export function tips(page: Page, figure: string) {
  return page.locator(`#${figure} .mark-symbol [aria-label]`).evaluateAll((dots) => dots.map((dot) => dot.ariaLabel));
}

/** Drags along an axis between two shares of its height, from the top. */
export async function brush(page: Page, name: string, from: number, to: number) {
  await page.waitForSelector(`[data-axis="${name}"]`);
  const { x, y, height } = await page.evaluate((axis) => {
    const track = document.querySelector(`[data-axis="${axis}"]`).parentElement;
    track.scrollIntoView({ block: "center" });
    return track.getBoundingClientRect().toJSON();
  }, name);
  await page.mouse.move(x, y + from * height);
  await page.mouse.down();
  await page.mouse.move(x, y + to * height);
  await page.mouse.up();
}

/** Opens a page and waits until it has drawn everything, so that nothing moves any more. */
export async function openSettled(chromium, url: string) {
  const opened = await chromium.open(url);
  opened.page.setDefaultTimeout(60_000);
  await poll(() => opened.requests.join()).toContain("/api/step-metrics");
  return opened as { page: Page; errors: string[]; requests: string[] };
}
