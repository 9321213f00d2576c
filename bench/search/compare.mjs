// Compares samplers on test functions (regret), on tables of real training runs (rank), or on two objectives
// (hypervolume). A sampler is one of ours, or optuna:TPE, optuna:GP or optuna:NSGA-II; `@N` gives it N seeds.
//   node bench/search/compare.mjs functions|tables|fronts SAMPLER[@N]… [--tables DIR] [--only REGEX]
//     [--trials 50] [--seeds 20] [--first-seed 0] [--workers 1]
import { parseArgs } from "node:util";
import { mean } from "../../dist/src/search/statistics.js";
import { median, printHeader, printRow } from "../support.mjs";
import { frontProblems, functionProblems, tableProblems } from "./problems.mjs";
import { searchWith, startOptuna } from "./samplers.mjs";

const geometricMean = (numbers) => Math.exp(mean(numbers.map(Math.log)));
const SUITES = {
  functions: { load: functionProblems, overSeeds: median, overProblems: geometricMean, title: "Median regret" },
  tables: { load: tableProblems, overSeeds: geometricMean, overProblems: geometricMean, title: "Geometric mean rank" },
  fronts: { load: frontProblems, overSeeds: mean, overProblems: mean, title: "Mean share of the best hypervolume" },
};

const defaults = { tables: "", only: "", trials: "50", seeds: "20", "first-seed": "0", workers: "1" };
const options = Object.fromEntries(
  Object.entries(defaults).map(([key, text]) => [key, { type: "string", default: text }]),
);
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [suiteName, ...columns] = positionals;
const suite = SUITES[suiteName];
const [trials, workers, firstSeed] = [values.trials, values.workers, values["first-seed"]].map(Number);
if (!suite || columns.length === 0) throw new Error("Name a suite (functions, tables or fronts) and some samplers.");
if (suiteName === "tables" && !values.tables) throw new Error("Give the folder of the tables with --tables.");
if (trials % workers !== 0) throw new Error("--trials must be a multiple of --workers.");

const optuna = columns.some((column) => column.startsWith("optuna:")) ? await startOptuna() : undefined;

async function scoreOf(column, problem) {
  const [sampler, seeds = values.seeds] = column.split("@");
  const [, theirs] = sampler.split("optuna:");
  const scores = [];
  for (let seed = firstSeed; scores.length < Number(seeds); seed++) {
    const run = { seed, trials, workers };
    scores.push(
      problem.score(theirs ? await optuna.searchWith(theirs, problem, run) : searchWith(sampler, problem, run)),
    );
  }
  return suite.overSeeds(scores);
}

const rounded = (score) => Number(score.toPrecision(3));
console.log(
  `${suite.title} after ${trials} trials, ${workers} at a time${optuna ? `; Optuna ${optuna.version}` : ""}\n`,
);
printHeader(["problem", ...columns]);
const rows = [];
for (const problem of suite.load(values.tables).filter(({ name }) => new RegExp(values.only).test(name))) {
  const row = [];
  for (const column of columns) row.push(await scoreOf(column, problem));
  printRow([problem.name, ...row.map(rounded)]);
  rows.push(row);
}
printRow(["all", ...columns.map((_, at) => rounded(suite.overProblems(rows.map((row) => row[at]))))]);
optuna?.stop();
