// What the coordinator and the store cost for each trial, and how fast `sweep status` answers afterwards. The queue
// here starts no process: it answers each job at once with a start, a step and an outcome, so the rest is all ours.
//   node bench/coordinator.mjs [TRIALS...]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { checkSweep } from "../dist/src/coordinator/planning/planning.js";
import { Coordinator } from "../dist/src/coordinator/running/coordinator.js";
import { withStore } from "../dist/src/store/store.js";
import { folderWith, median } from "./support.mjs";

const MAIN = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));

/** Each event comes in a turn of the event loop of its own, so the coordinator wakes for every one. */
function instantQueue() {
  const held = new Set();
  const turn = () => new Promise(setImmediate);
  let closed = false;
  return {
    async enqueue(jobs) {
      for (const { id } of jobs) held.add(id);
    },
    async consume(handle) {
      const step = { step: 1, metrics: { loss: 1 } };
      const outcome = {
        state: "completed",
        attempts: 1,
        steps: [step],
        result: { metrics: step.metrics },
        worker: "w",
        seconds: 0,
      };
      const events = [
        { type: "started", worker: "w", attempt: 1 },
        { type: "step", step },
        { type: "finished", outcome },
      ];
      while (!closed) {
        for (const trial of held) {
          for (const event of events) await turn().then(() => handle([{ ...event, trial }]));
          held.delete(trial);
        }
        await turn();
      }
    },
    holding: async (trials) => new Set(trials.filter((trial) => held.has(trial))),
    workers: async () => [],
    windDown: () => [],
    close() {
      closed = true;
    },
  };
}

function medianMilliseconds(args) {
  const times = Array.from({ length: 7 }, () => {
    const start = performance.now();
    execFileSync(process.execPath, [MAIN, ...args]);
    return performance.now() - start;
  });
  return Math.round(median(times));
}

async function coordinate(folder, trials) {
  const [file, dir] = [join(folder, "sweep.yaml"), join(folder, `db-${trials}`)];
  const parameters = { x: { min: 1, max: trials } };
  writeFileSync(
    file,
    JSON.stringify({ metric: { name: "loss", goal: "minimize" }, command: ["true", "${args}"], parameters }),
  );
  const [start, cpuStart] = [performance.now(), process.cpuUsage()];
  const options = { notify() {}, onStatus() {} };
  const sweep = await checkSweep(file, options);
  const completed = await withStore(dir, {}, async (store) => {
    const queue = instantQueue();
    const run = store.runs.begin(sweep.spec.name, ["default"], "local");
    await new Coordinator(sweep, store, queue, run, options, 1).coordinate().finally(queue.close);
    store.runs.end(run);
    return store.status().trials.completed;
  });
  const { user, system } = process.cpuUsage(cpuStart);
  const each = (milliseconds) => +(milliseconds / completed).toFixed(3);
  return {
    dir,
    completed,
    "ms a trial": each(performance.now() - start),
    "CPU ms a trial": each((user + system) / 1000),
  };
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1000, 10_000];
const folder = folderWith();
// So that the first size does not pay for compiling.
await coordinate(folder, 499);
const rows = [];
for (const size of sizes) {
  const { dir, ...cost } = await coordinate(folder, size);
  rows.push({
    ...cost,
    "status ms": medianMilliseconds(["status", "--dir", dir]),
    "--help ms": medianMilliseconds(["--help"]),
  });
}
console.table(rows);
