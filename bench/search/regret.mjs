// Median regret of random search, Sobol, our TPE and Optuna's default sampler on standard test functions.
//   node bench/search/regret.mjs [--trials 100] [--seeds 20] [--workers 1]
import { parseArgs } from "node:util";
import { median, printHeader, printRow } from "../support.mjs";
import { FUNCTIONS } from "./functions.mjs";
import { ourRegret, startOptuna } from "./samplers.mjs";

const option = (value) => ({ type: "string", default: value });
const { values } = parseArgs({ options: { trials: option("100"), seeds: option("20"), workers: option("1") } });
const [trials, seeds, workers] = [values.trials, values.seeds, values.workers].map(Number);
if (trials % workers !== 0) throw new Error("--trials must be a multiple of --workers");
const runs = Array.from({ length: seeds }, (_, seed) => ({ seed, trials, workers }));

/** The chance that a run of ours beats a run of theirs, over all pairs. */
function winRate(ours, theirs) {
  return ours.flatMap((one) => theirs.filter((other) => one < other)).length / (ours.length * theirs.length);
}

const optuna = await startOptuna();
console.log(`Median regret over ${seeds} seeds; ${trials} trials, ${workers} at a time\n`);
printHeader(["function", "random", "sobol", "bayes", `Optuna ${optuna.version}`, "bayes wins"]);
for (const [name, problem] of Object.entries(FUNCTIONS)) {
  const ours = ["random", "sobol", "bayes"].map((method) => runs.map((run) => ourRegret(method, problem, run)));
  const theirs = [];
  for (const run of runs) theirs.push(await optuna.regret(problem, run));
  const medians = [...ours, theirs].map((regrets) => Number(median(regrets).toPrecision(3)));
  printRow([name, ...medians, `${Math.round(100 * winRate(ours[2], theirs))}%`]);
}
optuna.stop();
