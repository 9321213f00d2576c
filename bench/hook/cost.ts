// What the Python hook adds to a trial and to a logged value, in CPU time. The clients run where there is no network.
// Usage: SWEEP_TEST_PYTHON=… node dist/bench/hook/cost.js [ROUNDS]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { packageRoot } from "../../src/support/machine/package.js";
import { hookSetup } from "../../src/task/command/hook.js";
import type { LaunchRequest, Metric } from "../../src/task/task.js";
import { Readout } from "../../workers/trial/readout.js";
import { folderWith, median, printHeader, printRow } from "../support.js";

const rounds = Number(process.argv[2] ?? 7);
const metric: Metric = { name: "loss", goal: "minimize" };
const folder = folderWith();
const request = { folder, outputFolder: folder, metric } as LaunchRequest;
const hook = hookSetup(["${args}"], { lr: 0.1 }, { WANDB_MODE: "offline" }, request);
for (const [name, text] of Object.entries(hook.files)) writeFileSync(join(folder, name), text);

function python<T>(env: NodeJS.ProcessEnv, ...args: string[]): T {
  const isolated = ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  const options = { cwd: folder, env: { ...process.env, ...env }, stdio: "pipe" as const };
  const printed = execFileSync("unshare", [...isolated, process.env.SWEEP_TEST_PYTHON ?? "python3", ...args], options);
  // wandb prints more as it ends.
  return JSON.parse(printed.toString().split("\n")[0]);
}

/** Each pair is a time without the hook, and one with it that was taken straight afterwards. */
function print(name: string, pairs: number[][]): void {
  const columns: ((pair: number[]) => number)[] = [
    ([without]) => without,
    ([, hooked]) => hooked,
    ([without, hooked]) => hooked - without,
  ];
  printRow([name, ...columns.map((column) => median(pairs.map(column)).toFixed(1))]);
}

printHeader(["a trial's start, in ms", "without", "with the hook", "added"]);
for (const code of [
  "pass",
  "import argparse; argparse.ArgumentParser().parse_known_args()",
  "import wandb; wandb.init()",
]) {
  const start = (env: NodeJS.ProcessEnv): number =>
    python(env, "-c", `${code}; import time; print(time.process_time() * 1000)`);
  const plain = { ...hook.env, PYTHONPATH: "", WANDB_SWEEP_PARAM_PATH: undefined };
  const times = Array.from({ length: rounds }, () => [start(plain), start(hook.env)]);
  print(`\`${code}\``, times);
}

console.log();
printHeader(["a call with one value, in µs", "without", "with the hook", "added"]);
for (const logger of ["wandb", "tensorboardX", "mlflow"]) {
  print(logger, python(hook.env, join(packageRoot, "bench/hook/calls.py"), logger));
}

const VALUES = 100_000;
const hookFile = join(folder, "many.jsonl");
const line = (index: number): string =>
  JSON.stringify({ source: "wandb", rank: 0, commit: true, metrics: { loss: 1 / (index + 1) } });
writeFileSync(hookFile, Array.from({ length: VALUES }, (_, index) => `${line(index)}\n`).join(""));
const claim = { step(): void {}, log(): void {} };
const before = process.cpuUsage();
await new Readout({ metric, lastStep: 0, warn: console.warn, readers: { patterns: [] }, hookFile, claim }).end();
const { user, system } = process.cpuUsage(before);
console.log(`\nThe worker reads a value in ${((user + system) / VALUES).toFixed(1)} µs.`);
