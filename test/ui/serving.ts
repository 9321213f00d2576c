import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { SweepResults, TrialRecord } from "../../src/store/records.js";
import { withStore } from "../../src/store/store.js";
import { serveDashboard } from "../../src/ui/server.js";
import { resultsOf, trial } from "../report/samples.js";
import { scratch, startSweep } from "../support/cli.js";

export const SCRIPT = "<img src=x onerror=document.title='ran'>";
export const poll = <T>(read: () => T) => expect.poll(read, { timeout: 30_000 });

export function manyTrials(n: number) {
  return Array.from({ length: n }, (_, at) => {
    const steps = [1, 2].map((step) => ({ step, metrics: { dev: at * step, size: at % 7 } }));
    const params = { lr: at, kind: at % 2 ? "plain" : SCRIPT };
    return trial({ params, steps, metrics: steps[1].metrics, worker: "box-1", seconds: 1 });
  });
}

/** Serves a folder that holds `stored`. `add` stores more, and `stop` ends the server. */
export async function serve(stored: TrialRecord[] | SweepResults, files = {}) {
  const cwd = scratch(files);
  const dir = join(cwd, ".sweep");
  const results = Array.isArray(stored) ? resultsOf(stored) : stored;
  const add = (trials: TrialRecord[], name = results.sweep.name) =>
    withStore(dir, {}, (store) => store.merge({ sweep: { ...results.sweep, name }, trials }));
  if (results.trials.length > 0) await add(results.trials);
  const { url, server } = await serveDashboard({ dir, fleet: {} }, 0);
  const stop = () => server.close().closeAllConnections();
  onTestFinished(stop);
  return { cwd, dir, url, add, stop };
}

/** Starts `sweep ui`, and gives the address that it prints. */
export async function startUi(args: string[], options) {
  const { output } = startSweep(["ui", ...args, "--port", "0"], options);
  await poll(() => output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  return output.stdout.trim();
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

/** Waits until the page has drawn everything, so that nothing moves any more. */
export async function settled(page: Page) {
  await page.waitForFunction(
    () => document.querySelector("main[aria-busy]") && !document.querySelector("[aria-busy=true]"),
  );
}

export async function openSettled(chromium, url: string) {
  const opened = await chromium.open(url);
  opened.page.setDefaultTimeout(30_000);
  await settled(opened.page);
  return opened as { page: Page; errors: string[]; requests: string[] };
}

export const texts = (page: Page, selector: string) => page.locator(selector).allTextContents();

/** The texts of those elements that cover another of them. */
export function overlapping(page: Page, selector: string) {
  return page.locator(selector).evaluateAll((labels) => {
    const boxes = labels.map((label) => label.getBoundingClientRect());
    const overlaps = (a, b) =>
      a !== b && a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
    return labels
      .filter((_, at) => boxes.some((box) => overlaps(box, boxes[at])))
      .map(({ textContent }) => textContent);
  });
}

/** The labels that one axis of a figure shows. */
export function axisLabels(page: Page, figure: string, title: string) {
  const axis = page.locator(`#${figure} .role-axis`, {
    has: page.locator(`.role-axis-title text:text-is("${title}")`),
  });
  return axis
    .locator('.role-axis-label text:not([opacity="0"])')
    .allTextContents()
    .then((labels) => labels.filter(Boolean));
}
