// Times the dashboard and `sweep report` over a large sweep of made-up trials: node dist/bench/dashboard.js [TRIALS]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpus } from "node:os";
import { join } from "node:path";
import { chromium, type Page } from "playwright-core";
import type { TrialRecord } from "../src/store/records.js";
import { withStore } from "../src/store/store.js";
import { sha256 } from "../src/support/hash.js";
import { findProgram } from "../src/support/machine/programs.js";
import { Random } from "../src/support/random.js";
import { CLI, folderWith, median, printHeader, printRow } from "./support.js";

const TRIALS = Number(process.argv[2] ?? 10_000);
/** A larger sweep gets shorter curves and no report, so that it too takes about a minute. */
const IS_LARGE = TRIALS > 20_000;
const STEPS = IS_LARGE ? 2 : 20;
const FILTERS = ["adam lr<0.001", "sgd", "64", "val_loss<0.5 depth>=3", "lion seed=1"].slice(0, IS_LARGE ? 3 : 5);
const SORTS = ["parameter:lr", "parameter:optimizer", "metric:test_loss", "fact:id", "parameter:depth"].slice(
  0,
  FILTERS.length,
);

/** A random search of five parameters, with two seeds a configuration. */
function madeUpTrial(index: number): TrialRecord {
  const draw = new Random("configuration", index >> 1);
  const params = {
    lr: 10 ** (-5 + 4 * draw.uniform()),
    dropout: 0.6 * draw.uniform(),
    depth: 1 + draw.below(6),
    batch: draw.pick([16, 32, 64]),
    optimizer: draw.pick(["adam", "sgd", "lion"]),
  };
  const noise = new Random("trial", index);
  const floor = 0.2 + 0.1 * (Math.log10(params.lr) + 3) ** 2 + (params.dropout - 0.2) ** 2 + 0.2 / params.depth;
  const steps = Array.from({ length: STEPS }, (_, at) => {
    const loss = floor + 1 / (at + 1) + 0.01 * noise.normal();
    return {
      step: at + 1,
      metrics: { val_loss: loss, test_loss: loss + 0.01 * noise.normal(), train_loss: 0.8 * loss },
    };
  });
  return {
    ...{ id: sha256(`${index}`).slice(0, 16), experiment: "default", params, seed: 1 + (index % 2) },
    ...{ state: "completed" as const, attempts: 1, task: { kind: "command", version: 1 }, sources: [], seconds: 30 },
    ...{ metrics: steps[STEPS - 1].metrics, best_step: STEPS, steps, worker: `box-${index % 4}` },
  };
}

async function timed(name: string, work: () => unknown): Promise<void> {
  const start = performance.now();
  await work();
  printRow([name, `${((performance.now() - start) / 1000).toFixed(1)} s`]);
}

async function settled(page: Page): Promise<void> {
  const isSettled = (): boolean =>
    !!document.querySelector("main[aria-busy]") && !document.querySelector("[aria-busy=true]");
  await page.waitForFunction(isSettled, undefined, { polling: 50 });
}

/** From an event to the next painted frame, by the page's clock, which leaves out the time that driving it takes. */
async function responseTo(page: Page, type: string, action: () => Promise<unknown>): Promise<number> {
  const clock = await page.evaluateHandle((type) => {
    const milliseconds = new Promise<number>((done) => {
      const time = ({ timeStamp }: Event): number =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
      addEventListener(type, time, { once: true, capture: true });
    });
    return { milliseconds };
  }, type);
  await action();
  const milliseconds = await clock.evaluate(({ milliseconds }) => milliseconds);
  // The figures that follow from it must not compete with the next action.
  await settled(page);
  await page.waitForTimeout(400);
  return milliseconds;
}

function printResponses(name: string, times: number[]): void {
  const [least, most] = [Math.min(...times), Math.max(...times)].map(Math.round);
  printRow([`${name}, the median of ${times.length}`, `${Math.round(median(times))} ms (${least} to ${most})`]);
}

async function timePage(page: Page, url: string): Promise<void> {
  const opening = page.goto(url);
  await Promise.all([
    timed("first load, the table", () => opening.then(() => page.waitForSelector("#trials td"))),
    timed("first load, every figure", () => opening.then(() => settled(page))),
  ]);
  // Scrolling down to the table is no part of sorting it.
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await page.waitForTimeout(1000);
  const [sorts, filters]: number[][] = [[], []];
  for (const key of SORTS) sorts.push(await responseTo(page, "click", () => page.click(`[data-sort="${key}"]`)));
  printResponses("sorting", sorts);
  for (const text of FILTERS) filters.push(await responseTo(page, "input", () => page.fill("#filter", text)));
  printResponses("filtering", filters);
  await page.click("#clear");
  await settled(page);
  await timed("grouping by configuration", async () => {
    await page.selectOption("#grouping", "configurations");
    await page.waitForSelector('[data-sort="fact:repeats"]');
  });
}

async function timeDashboard(cwd: string, executablePath: string): Promise<void> {
  // The browser starts first, so the server has no head start on its first page.
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
  page.setDefaultTimeout(300_000);
  const server = spawn(process.execPath, [CLI, "ui", "--port", "0"], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  try {
    const [url] = await once(server.stdout, "data");
    await timePage(page, `${url}`.trim());
  } finally {
    await browser.close();
    server.kill();
  }
}

const cwd = folderWith();
const experiments = [{ name: "default", metric: { name: "val_loss", goal: "minimize" as const } }];
const sweep = { name: "large", command: ["sweep", "run", "large.yaml"], version: "0", experiments };
const trials = Array.from({ length: TRIALS }, (_, index) => madeUpTrial(index));
await withStore(join(cwd, ".sweep"), {}, (store) => store.merge({ sweep, trials }));
printHeader([`${TRIALS.toLocaleString("en-US")} trials of ${STEPS} steps`, cpus()[0].model]);

if (!IS_LARGE)
  await timed("sweep report", () => execFileSync(process.execPath, [CLI, "report"], { cwd, stdio: "pipe" }));
const browser = findProgram("chromium", "chromium-browser", "google-chrome");
if (browser) await timeDashboard(cwd, browser);
else console.log("The dashboard was not timed: chromium is not on the PATH.");
