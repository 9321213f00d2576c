// Times `sweep report` and the dashboard over a large sweep of made-up trials: node bench/report.mjs [TRIALS]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpus } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { withStore } from "../dist/src/store/store.js";
import { sha256 } from "../dist/src/support/hash.js";
import { packageRoot } from "../dist/src/support/machine/package.js";
import { findProgram } from "../dist/src/support/machine/programs.js";
import { Random } from "../dist/src/support/random.js";
import { folderWith } from "./support.mjs";

const MAIN = join(packageRoot, "dist/src/cli/main.js");
const TRIALS = Number(process.argv[2] ?? 10_000);
const STEPS = 20;

/** A random search of five parameters, with two seeds a configuration. */
function madeUpTrial(index) {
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
    ...{ state: "completed", attempts: 1, task: { kind: "command", version: 1 }, sources: [], seconds: 30 },
    ...{ metrics: steps.at(-1).metrics, best_step: STEPS, steps, worker: `box-${index % 4}` },
  };
}

async function timed(name, work) {
  const start = performance.now();
  await work();
  console.log(`${name}: ${((performance.now() - start) / 1000).toFixed(2)} s`);
}

/** From an event to the next painted frame, by the page's clock, which leaves out the time that driving it takes. */
async function respond(page, name, type, action) {
  await page.evaluate((type) => {
    globalThis.response = new Promise((done) => {
      const time = ({ timeStamp }) =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
      addEventListener(type, time, { once: true, capture: true });
    });
  }, type);
  await action();
  console.log(`dashboard, ${name}: ${Math.round(await page.evaluate(() => globalThis.response))} ms`);
  // The figures that follow from it must not compete with the next action.
  await page.waitForTimeout(1500);
}

async function timeDashboard(cwd, executablePath) {
  // The browser starts first, so the server has no head start on its first page.
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
  const server = spawn(process.execPath, [MAIN, "ui", "--port", "0"], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(server.stdout, "data");
  try {
    const painted = () => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const act = (name, action) => timed(`dashboard, ${name}`, () => action().then(painted));
    // The page asks for the names of the step metrics last, when every figure has been drawn.
    const complete = page.waitForRequest(/step-metrics/, { timeout: 0 });
    const opening = page.goto(`${url}`.trim());
    await Promise.all([
      act("first load, the table", () => opening.then(() => page.waitForSelector("#trials td"))),
      act("first load, with every figure", () => complete),
    ]);
    await page.waitForLoadState("networkidle");
    // Scrolling down to the table is no part of sorting it.
    await page.hover('[data-sort="parameter:lr"]').then(painted);
    await respond(page, "sort", "click", () => page.click('[data-sort="parameter:lr"]'));
    await respond(page, "next page", "click", () => page.click("#next"));
    await respond(page, "filter", "input", () => page.fill("#filter", "adam lr<0.001"));
    await act("group by configuration", () =>
      page.selectOption("#rows", "configurations").then(() => page.waitForSelector("[data-configuration]")),
    );
  } finally {
    await browser.close();
    server.kill();
  }
}

const cwd = folderWith();
const experiments = [{ name: "default", metric: { name: "val_loss", goal: "minimize" } }];
const sweep = { name: "large", command: ["sweep", "run", "large.yaml"], version: "0", experiments };
const trials = Array.from({ length: TRIALS }, (_, index) => madeUpTrial(index));
await withStore(join(cwd, ".sweep"), {}, (store) => store.merge({ sweep, trials }));
console.log(`${TRIALS} trials of ${STEPS} steps, on ${cpus()[0].model}`);

const report = (...flags) => execFileSync(process.execPath, [MAIN, "report", ...flags], { cwd, stdio: "pipe" });
await timed("report from the database", () => report());
await timed("report from an export", () => report("--from", "reports/large/results.json", "--out", "again"));
const browser = findProgram("chromium", "chromium-browser", "google-chrome");
if (browser) await timeDashboard(cwd, browser);
else console.log("The dashboard was not timed: chromium is not on the PATH.");
