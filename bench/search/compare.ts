// Compares samplers on test functions (regret), on tables of real training runs (rank), or on two objectives
// (hypervolume). A sampler is one of ours, or optuna:TPE, optuna:GP or optuna:NSGA-II; `@N` gives it N seeds.
//   node dist/bench/search/compare.js functions|tables|fronts SAMPLER[@N]… [--tables DIR] [--only REGEX]
//     [--trials 50] [--seeds 20] [--first-seed 0] [--workers 1]
import { parseArgs } from "node:util";
import { mean } from "../../src/search/statistics.js";
import { median, printHeader, printRow } from "../support.js";
import { frontProblems, functionProblems, type Problem, tableProblems } from "./problems.js";
import { searchWith, startOptuna } from "./samplers.js";
import { geometricMean } from "./support.js";

interface Suite {
  load(folder: string): Problem[];
  overSeeds(scores: number[]): number;
  overProblems(scores: number[]): number;
  title: string;
}

const SUITES: Record<string, Suite> = {
  functions: { load: functionProblems, overSeeds: median, overProblems: geometricMean, title: "Median regret" },
  tables: { load: tableProblems, overSeeds: geometricMean, overProblems: geometricMean, title: "Geometric mean rank" },
  fronts: { load: frontProblems, overSeeds: mean, overProblems: mean, title: "Mean share of the best hypervolume" },
};

const defaults = { tables: "", only: "", trials: "50", seeds: "20", "first-seed": "0", workers: "1" };
const options = Object.fromEntries(
  Object.entries(defaults).map(([key, text]) => [key, { type: "string", default: text }] as const),
);
const { values: given, positionals } = parseArgs({ options, allowPositionals: true });
const values = given as typeof defaults;
const [suiteName, ...columns] = positionals;
const suite = SUITES[suiteName];
const [trials, workers, firstSeed] = [values.trials, values.workers, values["first-seed"]].map(Number);
if (!suite || columns.length === 0) throw new Error("Name a suite (functions, tables or fronts) and some samplers.");
if (suiteName === "tables" && !values.tables) throw new Error("Give the folder of the tables with --tables.");
if (trials % workers !== 0) throw new Error("--trials must be a multiple of --workers.");

const optuna = columns.some((column) => column.startsWith("optuna:")) ? await startOptuna() : undefined;

async function scoreOf(column: string, problem: Problem): Promise<number> {
  const [sampler, seeds = values.seeds] = column.split("@");
  const [, theirs] = sampler.split("optuna:");
  const scores: number[] = [];
  for (let seed = firstSeed; scores.length < Number(seeds); seed++) {
    const run = { seed, trials, workers };
    scores.push(
      problem.score(
        theirs && optuna ? await optuna.searchWith(theirs, problem, run) : searchWith(sampler, problem, run),
      ),
    );
  }
  return suite.overSeeds(scores);
}

const rounded = (score: number): number => Number(score.toPrecision(3));
console.log(
  `${suite.title} after ${trials} trials, ${workers} at a time${optuna ? `; Optuna ${optuna.version}` : ""}\n`,
);
printHeader(["problem", ...columns]);
const rows: number[][] = [];
for (const problem of suite.load(values.tables).filter(({ name }) => new RegExp(values.only).test(name))) {
  const row: number[] = [];
  for (const column of columns) row.push(await scoreOf(column, problem));
  printRow([problem.name, ...row.map(rounded)]);
  rows.push(row);
}
printRow(["all", ...columns.map((_, at) => rounded(suite.overProblems(rows.map((row) => row[at]))))]);
optuna?.stop();
