// A task whose `tau` is a list that only scores, and whose `x` may not be negative.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planSweep, readResults, runSweep } from "../../src/index.js";
import { scratch } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { QUEUES } from "./project.js";

const TRAIN = `
const fs = require("node:fs");
const trained = fs.existsSync("trained/deep/model");
console.log(JSON.stringify({ step: 1, loss: 3 }));
fs.mkdirSync(process.env.SWEEP_OUTPUT_DIR + "/deep", { recursive: true });
fs.writeFileSync(process.env.SWEEP_OUTPUT_DIR + "/deep/model", "weights");
console.log(JSON.stringify({ sweep: "result", metrics: { loss: 3, trainings: trained ? 0 : 1 } }));
`;

const TASK = `
export const createTask = () => ({
  listParameters: ["tau"],
  check({ x }) {
    if (x < 0) throw Object.assign(new Error("x must be 0 or more."), { key: "x" });
  },
  prepare: ({ tau, ...training }) => ({ training, scoring: { tau }, inputs: [{ name: "train.cjs", path: "train.cjs" }] }),
});
export const launcher = { launch: () => ({ program: process.execPath, args: ["train.cjs"] }) };
`;

function fileWith(rest: string) {
  const yaml = `name: toy\nmetric: loss\nretries: 0\ntask: ./task.mjs\n${rest}\n`;
  return join(scratch({ "toy.yaml": yaml, "task.mjs": TASK, "train.cjs": TRAIN }), "toy.yaml");
}

test.each(QUEUES)("trials that differ in scoring alone share one training, on the %s queue", async (kind) => {
  const file = fileWith("experiments:\n  a: {parameters: {tau: [0.1, 0.2]}}\n  b: {parameters: {tau: 0.3}}");
  const dir = scratch();
  const redis = kind === "redis" ? (await startRedis()).url : undefined;
  const runWith = async (...set: string[]) => {
    await runSweep(file, { set, dir, redis, workers: 2, device: "cpu" });
    return (await readResults("toy", { dir })).trials;
  };

  const [a, b] = await runWith();
  expect([a, b]).toMatchObject([
    { params: { tau: [0.1, 0.2] }, metrics: { trainings: 1 } },
    { params: { tau: [0.3] }, metrics: { trainings: 0 }, training_id: a.training_id },
  ]);
  expect(b.seconds).toBeGreaterThan(a.seconds);
  expect(await runWith("tau=[0.5]")).toMatchObject([{ metrics: { trainings: 0 } }, { metrics: { trainings: 0 } }]);

  rmSync(join(dir, "models"), { recursive: true });
  expect((await runWith("tau=[0.6]"))[0].metrics.trainings).toBe(1);
});

test("a value that the task refuses is reported where it was set", async () => {
  const file = fileWith("parameters:\n  y: 1\n  x: [1, 2, -3]");
  await expect(planSweep(file)).rejects.toThrow(/toy.yaml:7: x must be 0 or more/);
  await expect(planSweep(file, { set: ["x=-1"] })).rejects.toThrow(/^--set x=-1: x must be 0 or more/);
});
