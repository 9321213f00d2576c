// The time that an orchestrator adds to each trial: a whole run's wall time, start-up included, less that of a bare
// loop over the same trivial command, divided by the trials. Each runs a random search, one trial at a time.
//   node dist/bench/fleet/overhead.js [--trials 1000,10000] [--repeats 3] [--optuna-up-to 10000] [--python WITH_OPTUNA]
import { join } from "node:path";
import { parseArgs } from "node:util";
import { packageRoot } from "../../src/support/machine/package.js";
import { launchRedis } from "../redis-server.js";
import { folderWith, median, printHeader, printRow } from "../support.js";
import { outputOf, type Started, start, startSweep, trivialSweep, until } from "./support.js";

const { values: flags } = parseArgs({
  options: {
    trials: { type: "string", default: "1000,10000" },
    "optuna-up-to": { type: "string", default: "10000" },
    python: { type: "string", default: "python" },
    repeats: { type: "string", default: "3" },
  },
});
const python = flags.python;
const DRIVER = join(packageRoot, "bench/fleet/optuna_trials.py");

const redis = await launchRedis();
const workerFlags = ["--redis", redis.url, "--allow-commands", "--device", "cpu"];
const worker = startSweep(["worker", ...workerFlags], folderWith(), { SWEEP_CACHE: folderWith() });
await until("the worker", () => worker.stderr.includes("worker ready"));

const CONTENDERS: Record<string, (folder: string, count: number) => Started> = {
  "bare loop": (folder, count) => start(python, [DRIVER, "bare", `${count}`], folder),
  "Optuna, SQLite": (folder, count) => start(python, [DRIVER, "optuna", `${count}`], folder),
  "sweep, local queue": (folder) => startSweep(["run", "sweep.json", "--workers", "1", "--device", "cpu"], folder),
  "sweep, BullMQ": (folder) => startSweep(["run", "sweep.json", "--workers", "0", "--redis", redis.url], folder),
};

async function millisecondsEach(name: string, count: number): Promise<number> {
  const folder = trivialSweep(count);
  const startedAt = performance.now();
  const printed = await outputOf(CONTENDERS[name](folder, count));
  const each = (performance.now() - startedAt) / count;
  if (name.startsWith("sweep") && !printed.replaceAll(",", "").includes(`${count} completed`)) throw new Error(printed);
  console.error(`${name}, ${count} trials: ${each.toFixed(2)} ms each`);
  return each;
}

const rows: (string | number)[][] = [];
for (const count of flags.trials.split(",").map(Number)) {
  const times = Object.keys(CONTENDERS).map((): number[] => []);
  for (let repeat = 0; repeat < Number(flags.repeats); repeat++) {
    for (const [index, name] of Object.keys(CONTENDERS).entries()) {
      if (name.startsWith("Optuna") && count > Number(flags["optuna-up-to"])) continue;
      times[index].push(await millisecondsEach(name, count));
    }
  }
  const [bare, ...others] = times.map(median);
  rows.push([count, bare.toFixed(1), ...others.map((each) => (each ? `+${(each - bare).toFixed(1)}` : "not run"))]);
}
printHeader(["trials", ...Object.keys(CONTENDERS).map((name) => `${name} (ms a trial)`)]);
rows.forEach(printRow);
worker.child.kill("SIGTERM");
await worker.done;
await redis.stop();
