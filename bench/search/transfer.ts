// What `learn_from` gains where every trial runs to its end. A search on each held-out table of problems.ts learns from
// searches of 50 trials on the tuning tables that have the same parameters.
//   node dist/bench/search/transfer.js FOLDER [SEEDS]
import { plain } from "../../src/search/axis.js";
import { Random } from "../../src/support/random.js";
import type { Params } from "../../src/task/task.js";
import { printHeader, printRow } from "../support.js";
import { type Problem, tableProblems } from "./problems.js";
import { type ReplayedTrial, replay } from "./replay.js";
import { geometricMean, searchOf } from "./support.js";

const TUNING = /car|phoneme|naval|nasbench/;
const TRIALS = [10, 25, 50];
const EARLIER_SEEDS = 3;
const [folder, seeds = "10"] = process.argv.slice(2);
const problems = tableProblems(folder);

function search({ parameters, losses }: Problem, seed: number, earlier: Params[][] = []): ReplayedTrial[] {
  const keys = { parameters, method: "bayes", run_cap: Math.max(...TRIALS), sampler_seed: seed };
  return replay(searchOf(keys, [], { learnFrom: () => earlier }), ({ params }) => losses(plain(params) as Params))
    .trials;
}

printHeader(["table", "history", ...TRIALS.map((count) => `rank after ${count} trials`)]);
for (const problem of problems.filter(({ name }) => !TUNING.test(name))) {
  const names = ({ parameters }: Problem): string => Object.keys(parameters).join();
  const related = problems.filter((other) => TUNING.test(other.name) && names(other) === names(problem));
  const histories = Array.from({ length: EARLIER_SEEDS }, (_, seed) =>
    related.map((other) =>
      search(other, 5000 + seed)
        .sort((a, b) => a.best - b.best)
        .map(({ proposal }) => proposal.params),
    ),
  );
  for (const kind of ["related", "none", "shuffled"]) {
    const runs = Array.from({ length: Number(seeds) }, (_, seed) => {
      const earlier = kind === "none" ? [] : histories[seed % EARLIER_SEEDS];
      return search(
        problem,
        seed,
        kind === "shuffled" ? earlier.map((ranked) => new Random(seed).shuffled(ranked)) : earlier,
      );
    });
    const rankAfter = (count: number): number =>
      geometricMean(runs.map((trials) => problem.score(trials.slice(0, count).map(({ best }) => [best]))));
    printRow([problem.name, kind, ...TRIALS.map((count) => rankAfter(count).toPrecision(3))]);
  }
}
