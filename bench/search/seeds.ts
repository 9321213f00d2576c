// Compares `seeds: {max: 5}` with five seeds for all, and checks what the report says of the winner.
//   node dist/bench/search/seeds.js [RUNS]
// The truth is each configuration's mean in curves.json, after some epochs. A seed adds one of the recorded deviations
// from a mean, drawn from the configurations of the nearest ranks.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assessWinner } from "../../src/scoring/winner.js";
import { mean } from "../../src/search/statistics.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { Random } from "../../src/support/random.js";
import { printHeader, printRow } from "../support.js";
import { replay } from "./replay.js";
import { searchOf } from "./support.js";

const RUNS = Number(process.argv[2] ?? 500);
const SEEDS = [1, 2, 3, 4, 5];
const NEIGHBOURS = 3;
const recorded: { trials: { params: object; curve: number[] }[] } = JSON.parse(
  readFileSync(join(packageRoot, "bench/search/curves.json"), "utf8"),
);

function problemAt(epochs: number): { truth: number; deviations: number[] }[] {
  const groups = new Map<string, number[]>();
  for (const { params, curve } of recorded.trials) {
    groups.set(JSON.stringify(params), [
      ...(groups.get(JSON.stringify(params)) ?? []),
      Math.min(...curve.slice(0, epochs)),
    ]);
  }
  const ranked = [...groups.values()].sort((a, b) => mean(a) - mean(b));
  // Deviations from a sample's own mean are too small by this factor.
  const deviationsOf = (losses: number[]): number[] =>
    losses.map((loss) => (loss - mean(losses)) * Math.sqrt(losses.length / (losses.length - 1)));
  return ranked.map((losses, at) => ({
    truth: mean(losses),
    deviations: ranked.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS + 1).flatMap(deviationsOf),
  }));
}

const percent = (flags: number[]): string => `${(100 * mean(flags)).toFixed(1)}%`;
printHeader([
  "epochs",
  "right with five seeds",
  "with max: 5",
  "its trials",
  "chance that it states",
  "bias of the mean (SD)",
  "of the fair score",
]);
for (const epochs of [3, 9, 18, 27]) {
  const problem = problemAt(epochs);
  const deviation = Math.sqrt(mean(problem[0].deviations.map((one) => one ** 2)));
  const runs = Array.from({ length: RUNS }, (_, run) => {
    const random = new Random(epochs, run);
    const losses = problem.map(({ truth, deviations }) => SEEDS.map(() => truth + random.pick(deviations)));
    const search = searchOf({ parameters: { x: [...problem.keys()] }, seeds: { max: SEEDS.length } });
    const { trials } = replay(search, ({ configuration, seed }) => [losses[configuration][seed - 1]]);
    const scores = problem.map(() => new Map<number, number>());
    for (const { proposal, best } of trials) scores[proposal.configuration].set(proposal.seed, best);
    const { winner = 0, chance = 1, fairScore = 0 } = assessWinner(scores, "minimize") ?? {};
    const means = losses.map(mean);
    const biases = [means[winner], fairScore].map((score) => (score - problem[winner].truth) / deviation);
    return [
      Number(means[0] === Math.min(...means)),
      Number(winner === 0),
      trials.length / losses.flat().length,
      chance,
      ...biases,
    ];
  });
  const columns = runs[0].map((_, at) => runs.map((run) => run[at]));
  printRow([epochs, ...columns.slice(0, 4).map(percent), ...columns.slice(4).map((biases) => mean(biases).toFixed(2))]);
}
