// What a large project costs: a run with nothing to do, and the time added to each trial beside Optuna's. The project
// has 20,000 files: 4,000 of code, 15,990 small ones of data, and ten shards of 1 GB, which are sparse to spare the disk.
//   node dist/bench/project.js [--trials 300] [--shard-mb 1024]
import { execFileSync } from "node:child_process";
import { mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { packageRoot } from "../src/support/machine/package.js";
import { pythonWithOptuna } from "./search/samplers.js";
import { CLI, folderWith, median, printHeader, printRow } from "./support.js";

const { values: flags } = parseArgs({
  options: { trials: { type: "string", default: "300" }, "shard-mb": { type: "string", default: "1024" } },
});
const trials = Number(flags.trials);
const python = await pythonWithOptuna();
const folder = folderWith();
const env = { ...process.env, SWEEP_CACHE: folderWith(), REDIS_URL: "" };

function write(name: string, text: string): void {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

function seconds(program: string, args: string[], expected = ""): number {
  const start = performance.now();
  const printed = execFileSync(program, args, { cwd: folder, env, stdio: "pipe" }).toString();
  if (!printed.includes(expected)) throw new Error(`expected "${expected}", and got: ${printed}`);
  return (performance.now() - start) / 1000;
}

function run(file: string, expected: string): number {
  return seconds(process.execPath, [CLI, "run", file, "--workers", "1", "--device", "cpu"], expected);
}

for (let index = 0; index < 10; index++) {
  write(`shards/${index}.bin`, String(index));
  truncateSync(join(folder, `shards/${index}.bin`), Number(flags["shard-mb"]) * 2 ** 20);
}
for (let index = 0; index < 4000; index++) write(`src/${index % 100}/${index}.py`, `VALUE = ${index}\n`.repeat(100));
for (let index = 0; index < 15_990; index++) write(`images/${index % 10}/${index}.txt`, String(index));
const sweep = (script: string, rest: string): string => `command: [sh, ${script}, "\${args}"]\nmetric: loss\n${rest}\n`;
write("trial.sh", `echo "{\\"loss\\": \${1#--x=}}"\n`);
write("all.sh", "head -c 1 shards/* > /dev/null; cat images/*/* src/0/* > /dev/null; . ./trial.sh\n");
write("all.yaml", sweep("all.sh", "parameters: {x: [1]}"));
write("many.yaml", sweep("trial.sh", `method: random\nrun_cap: ${trials}\nparameters: {x: {min: 0.1, max: 1.0}}`));
write(".gitignore", "shards\nimages\n.sweep\nstudy.db\n");
seconds("sh", ["-ec", "git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm first"]);

const first = run("all.yaml", "1 new");
const idle = median([1, 2, 3].map(() => run("all.yaml", "1 reused, 0 new")));
const driver = (mode: string): number =>
  seconds(python, [join(packageRoot, "bench/fleet/optuna_trials.py"), mode, flags.trials]);
const [bare, optuna, ours] = [driver("bare"), driver("optuna"), run("many.yaml", `${trials} new`)];
const added = (total: number): string => ((1000 * (total - bare)) / trials).toFixed(1);

printHeader([
  "first run, one trial reads all data (s)",
  "run with nothing to do (s)",
  "sweep adds (ms a trial)",
  "Optuna adds (ms a trial)",
]);
printRow([first.toFixed(1), idle.toFixed(2), added(ours), added(optuna)]);
