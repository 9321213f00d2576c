// A command dressed as a built-in task: `tau` is a list that only scores, and `x` may not be negative.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fitToTasks } from "../../src/coordinator/planning/experiments.js";
import { checkSweep } from "../../src/coordinator/planning/planning.js";
import { Coordinator } from "../../src/coordinator/running/coordinator.js";
import { openQueue } from "../../src/queue/open.js";
import { ParameterError } from "../../src/task/task.js";
import { openLocalWorkers } from "../../workers/local.js";
import { storeAt } from "../store/samples.js";
import { scratch } from "../support/cli.js";
import { startRedis } from "../support/redis.js";
import { QUEUES, sweepFile } from "./project.js";

const TRAIN = `
const fs = require("node:fs");
const trained = fs.existsSync("trained/deep/model");
console.log(JSON.stringify({ step: 1, loss: 3 }));
fs.mkdirSync(process.env.SWEEP_OUTPUT_DIR + "/deep", { recursive: true });
fs.writeFileSync(process.env.SWEEP_OUTPUT_DIR + "/deep/model", "weights");
console.log(JSON.stringify({ sweep: "result", metrics: { loss: 3, trainings: trained ? 0 : 1 } }));
`;

async function scoringSweep(file: string, set: string[] = []) {
  const sweep = await checkSweep(file, { set });
  const [command] = sweep.tasks.values();
  const task = {
    ...command,
    listParameters: ["tau"],
    check({ x }) {
      if (x < 0) throw new ParameterError("x", "x must be 0 or more.");
    },
    async prepare({ tau, ...params }) {
      const prepared = await command.prepare(params);
      // Without a folder of its own to start in, a command starts among its inputs.
      return { ...prepared, scoring: { tau }, payload: { ...prepared.payload, directory: join(file, "none") } };
    },
  };
  const tasks = new Map([...sweep.tasks.keys()].map((experiment) => [experiment, task]));
  return { ...sweep, tasks, spec: fitToTasks(sweep.spec, tasks) };
}

function fileWith(rest: string) {
  return join(scratch({ "toy.yaml": sweepFile(rest), "train.cjs": TRAIN }), "toy.yaml");
}

test.each(QUEUES)("trials that differ in scoring alone share one training, on the %s queue", async (kind) => {
  const file = fileWith("experiments:\n  a: {parameters: {tau: [0.1, 0.2]}}\n  b: {parameters: {tau: 0.3}}");
  const store = storeAt();
  const redis = kind === "redis" ? (await startRedis()).url : undefined;
  const runWith = async (...set: string[]) => {
    const sweep = await scoringSweep(file, set);
    const settings = { databaseId: store.id, dir: store.dir, device: "cpu", trialsPerGpu: 1, notify() {} };
    const queue = await openQueue({ ...settings, redis });
    const pool = await openLocalWorkers(queue, { ...settings, slots: 2 });
    const run = store.runs.begin("toy", ["a", "b"], kind);
    await new Coordinator(sweep, store, queue, run, { redis }, { local: 2, pool }).coordinate();
    await pool.close();
    await queue.close();
    store.runs.end(run);
    return store.results().trials;
  };

  const [a, b] = await runWith();
  expect([a, b]).toMatchObject([
    { params: { tau: [0.1, 0.2] }, metrics: { trainings: 1 } },
    { params: { tau: [0.3] }, metrics: { trainings: 0 }, training_id: a.training_id },
  ]);
  expect(b.seconds).toBeGreaterThan(a.seconds);
  expect(await runWith("tau=[0.5]")).toMatchObject([{ metrics: { trainings: 0 } }, { metrics: { trainings: 0 } }]);

  rmSync(join(store.dir, "models"), { recursive: true });
  expect((await runWith("tau=[0.6]"))[0].metrics.trainings).toBe(1);
});

test("a value that the task refuses is reported where it was set", async () => {
  const file = fileWith("parameters:\n  y: 1\n  x: [1, 2, -3]");
  await expect(scoringSweep(file)).rejects.toThrow(/toy.yaml:7: x must be 0 or more/);
  await expect(scoringSweep(file, ["x=-1"])).rejects.toThrow(/^--set x=-1: x must be 0 or more/);
});
