import { readdirSync } from "node:fs";
import { request } from "node:http";
import { expect, test } from "vitest";
import { trial } from "../report/samples.js";
import { sweep } from "../support/cli.js";
import { manyTrials, serve } from "./serving.js";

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

test("the released routes keep their answers, and follow the store", async () => {
  const steps = [{ dev: 1 }, { rare: 1 }, { dev: 2 }].map((metrics, step) => ({ step, metrics }));
  const runtime = { backend: "b", device: "cpu", versions: {} };
  const first = trial({ params: { opt: { lr: 1 } }, steps, metrics: { dev: 2 }, worker: "w", seconds: 3, runtime });
  const { url, add } = await serve([first]);
  const list = async () => (await fetch(`${url}api/trials?sweep=toy`)).json();
  const { id, experiment, params, seed, state, attempts, metrics, worker, seconds } = first;
  expect(await list()).toMatchObject({
    goals: [{ name: "dev", goal: "maximize" }],
    stepMetrics: ["dev", "rare"],
    trials: [{ id, experiment, params, seed, state, attempts, metrics, worker, seconds, device: "cpu" }],
  });
  const curves = async (metric: string) =>
    (await fetch(`${url}api/curves?metric=${metric}&trial=${id.slice(0, 6)}`)).text();
  expect(await curves("dev")).toMatch(new RegExp(`^<svg.*${id.slice(0, 8)}`));
  expect(await curves("none")).toBe("");

  await add([trial({ seed: 2, steps: [{ step: 1, metrics: { late: 1 } }] })]);
  expect(await list()).toMatchObject({ stepMetrics: ["dev", "late", "rare"], trials: { length: 2 } });
});
