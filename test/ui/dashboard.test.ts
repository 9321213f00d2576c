import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { TrialRecord } from "../../src/store/records.js";
import { withStore } from "../../src/store/store.js";
import { resultsOf, trial } from "../report/samples.js";
import { scratch, startSweep, sweep } from "../support/cli.js";
import { useChromium } from "../support/programs.js";

const SCRIPT = "<img src=x onerror=document.title='ran'>";
const poll = <T>(read: () => T) => expect.poll(read, { timeout: 60_000 });

function manyTrials(n: number) {
  return Array.from({ length: n }, (_, at) => {
    const steps = [1, 2].map((step) => ({ step, metrics: { dev: at * step } }));
    const params = { lr: at, kind: at % 2 ? "plain" : SCRIPT };
    return trial({ params, steps, metrics: steps[1].metrics, worker: "box-1", seconds: 1 });
  });
}

async function serve(trials: TrialRecord[], files = {}) {
  const cwd = scratch(files);
  if (trials.length > 0) await withStore(join(cwd, ".sweep"), {}, (store) => store.merge(resultsOf(trials)));
  const { output } = startSweep(["ui", "--port", "0"], { cwd });
  await poll(() => output.stdout).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  return { cwd, url: output.stdout.trim() };
}

function statusOf(url: string, options = {}) {
  return new Promise((resolve, reject) => {
    request(url, options, (response) => resolve(response.resume().statusCode))
      .on("error", reject)
      .end();
  });
}

test("the server answers to loopback names alone, and only reads", async () => {
  const { url, cwd } = await serve([]);
  expect(await statusOf(url, { headers: { host: "localhost:9000" } })).toBe(200);
  for (const host of ["other.test", "localhost.other.test", "127.0.0.1.other.test:80"]) {
    expect(await statusOf(`${url}api/overview`, { headers: { host } })).toBe(403);
  }
  expect(await statusOf(`${url}api/overview`, { method: "POST" })).toBe(405);
  expect(await statusOf(url, { path: "/js/../../package.json" })).toBe(404);
  expect(await statusOf(`${url}api/log?trial=../results`)).toBe(404);
  expect(await (await fetch(`${url}api/overview`)).json()).toEqual({ sweeps: [], status: null });
  expect(readdirSync(cwd)).toEqual([]);

  const second = await sweep(["ui", "--port", new URL(url).port], { cwd });
  expect(second).toMatchObject({ status: 2, stderr: expect.stringContaining("cannot be used") });
});

test("a long log is cut to its end, without colour codes", async () => {
  const trials = manyTrials(1);
  const log = `${"early\n".repeat(100_000)}\u001b[31mlate\u001b[0m\n`;
  const { url } = await serve(trials, { [`.sweep/logs/${trials[0].id}.log`]: log });
  const text = await (await fetch(`${url}api/log?trial=${trials[0].id}`)).text();
  expect(text).toMatch(/^\[The end of the log.*early\nlate\n$/s);
  expect(text.length).toBeLessThan(140_000);
});

const chromium = useChromium();

describe.skipIf(chromium.absent)("in Chromium", () => {
  test("10,000 trials can be paged, sorted, filtered, brushed and drawn", async () => {
    const trials = manyTrials(10_000);
    const { url } = await serve(trials);
    const { page, errors, requests } = await chromium.open(url);
    const shown = () => page.textContent("#shown");
    const firstLr = () => page.textContent("#trials tbody tr:first-child td:nth-child(6)");

    await poll(shown).toBe("1–50 of 10,000 trials");
    expect(await page.textContent("#workers tbody")).toContain("box-110,000");
    expect(await firstLr()).toBe("9999");
    await page.click("#next");
    expect(await firstLr()).toBe("9949");
    await page.click('[data-sort="parameter:lr"]');
    expect(await firstLr()).toBe("0");

    await page.fill("#filter", "lr >= 100 lr<120 PLAIN");
    expect(await shown()).toBe("10 trials, filtered from 10,000");
    await page.check(`[data-tick="${trials[105].id}"]`);
    await poll(() => page.locator("#curves .role-legend-label").allTextContents()).toEqual([
      trials[105].id.slice(0, 8),
    ]);

    await page.click("#clear");
    const axis = await page.locator('[data-axis="kind"]').evaluate((grip) => grip.getBoundingClientRect().toJSON());
    await page.mouse.move(axis.x + 14, axis.y + 5);
    await page.mouse.down();
    await page.mouse.move(axis.x + 14, axis.y + 120);
    await page.mouse.up();
    await poll(shown).toBe("1–50 of 5,000 trials, filtered from 10,000");
    expect(await firstLr()).toBe("1");

    expect(errors).toEqual([]);
    expect(requests.filter((address) => !address.startsWith(url))).toEqual([]);
  });

  test("names and logs stay text, and the report is one click away", async () => {
    const trials = manyTrials(2).map((each) => ({ ...each, experiment: SCRIPT, worker: SCRIPT }));
    const { url, cwd } = await serve(trials);
    mkdirSync(join(cwd, ".sweep/logs"), { recursive: true });
    writeFileSync(join(cwd, `.sweep/logs/${trials[0].id}.log`), SCRIPT);
    const { page, errors } = await chromium.open(url);

    await page.click(`[data-trial="${trials[0].id}"]`);
    await poll(() => page.textContent("#log")).toBe(SCRIPT);
    await poll(() => page.textContent("#curves")).toContain(SCRIPT);
    expect(await page.locator("img").count()).toBe(0);
    await page.click("#close");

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
    await poll(() => page.textContent("#headline")).toContain("No sweep yet");

    const run = sweep(["run", "live.yaml", "--workers", "1"], { cwd });
    await poll(() => page.textContent("#workers")).toMatch(/cpu.*step 2, 0\.5/i);
    await poll(() => page.locator("#curves .mark-line path").count()).toBe(1);
    await page.click("#workers [data-trial]");
    await poll(() => page.textContent("#log")).toContain("half way");

    writeFileSync(gate, "");
    expect((await run).status).toBe(0);
    await poll(() => page.textContent("#headline")).toBe("finished: 1 of 1 trial ended");
    await poll(() => page.textContent("#trials .state")).toBe("completed");
    expect(errors).toEqual([]);
  });
});
