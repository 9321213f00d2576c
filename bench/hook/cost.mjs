// What the Python hook adds to a trial and to a logged value, in CPU time. The clients run where there is no network.
// Usage: SWEEP_TEST_PYTHON=… node bench/hook/cost.mjs [ROUNDS]
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { hookSetup } from "../../dist/src/task/command/hook.js";
import { Readout } from "../../dist/workers/trial/readout.js";
import { folderWith, median, printHeader, printRow } from "../support.mjs";

const rounds = Number(process.argv[2] ?? 25);
const metric = { name: "loss", goal: "minimize" };
const folder = folderWith();
const hook = hookSetup({ lr: 0.1 }, { WANDB_MODE: "offline" }, { folder, outputFolder: folder, metric });
for (const [name, text] of Object.entries(hook.files)) writeFileSync(join(folder, name), text);

function python(env, ...args) {
  const isolated = ["-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  const options = { cwd: folder, env: { ...process.env, ...env }, stdio: "pipe" };
  const printed = execFileSync("unshare", [...isolated, process.env.SWEEP_TEST_PYTHON ?? "python3", ...args], options);
  // wandb prints more as it ends.
  return JSON.parse(printed.toString().split("\n")[0]);
}

/** Each pair is a time without the hook, and one with it that was taken straight afterwards. */
function print(name, pairs) {
  const columns = [([without]) => without, ([, hooked]) => hooked, ([without, hooked]) => hooked - without];
  printRow([name, ...columns.map((column) => median(pairs.map(column)).toFixed(1))]);
}

printHeader(["a trial's start, in ms", "without", "with the hook", "added"]);
for (const code of ["pass", "import wandb; wandb.init()"]) {
  const start = (env) => python(env, "-c", `${code}; import time; print(time.process_time() * 1000)`);
  const plain = { ...hook.env, PYTHONPATH: "", WANDB_SWEEP_PARAM_PATH: undefined };
  const times = Array.from({ length: rounds }, () => [start(plain), start(hook.env)]);
  print(`\`${code}\``, times);
}

console.log();
printHeader(["a call with one value, in µs", "without", "with the hook", "added"]);
for (const logger of ["wandb", "tensorboardX", "mlflow"]) {
  print(logger, python(hook.env, fileURLToPath(new URL("calls.py", import.meta.url)), logger));
}

const VALUES = 100_000;
const hookFile = join(folder, "many.jsonl");
const line = (index) => JSON.stringify({ source: "wandb", rank: 0, commit: true, metrics: { loss: 1 / (index + 1) } });
writeFileSync(hookFile, Array.from({ length: VALUES }, (_, index) => `${line(index)}\n`).join(""));
const claim = { step() {}, log() {} };
const before = process.cpuUsage();
await new Readout({ metric, lastStep: 0, warn: console.warn, readers: { patterns: [] }, hookFile, claim }).end();
const { user, system } = process.cpuUsage(before);
console.log(`\nThe worker reads a value in ${((user + system) / VALUES).toFixed(1)} µs.`);
