// Replays tables of real learning curves through our search, and through the other tools of peers.py.
//   node dist/bench/search/curves.js FOLDER METHOD[@SEEDS]… [--tuning] [--trainings 5,10,20] [--seeds 20] [--workers 1]
// A search's score is the rank of the best loss that it saw. Every step counts, a repeated one too.
import { parseArgs } from "node:util";
import { likelyGain } from "../../src/search/gain.js";
import { mean } from "../../src/search/statistics.js";
import { Random } from "../../src/support/random.js";
import type { Params } from "../../src/task/task.js";
import { printHeader, printRow } from "../support.js";
import { bestOf, type CurveTable, nearestRows, peerLosses, readCurveTables } from "./curve-tables.js";
import { type ReplayedTrial, replay } from "./replay.js";
import { geometricMean, searchOf } from "./support.js";

interface Method {
  keys?: object;
  checkpoints?: boolean;
  /** What `learn_from` gets of a search on each other tuning table, given its configurations with the best first. */
  history?(ranked: number[][], table: CurveTable, random: Random): number[][];
}

const OURS: Record<string, Method> = {
  ours: {},
  "no-checkpoints": { checkpoints: false },
  "random-draws": { keys: { method: "random" } },
  related: { history: (ranked) => ranked },
  shuffled: { history: (ranked, _, random) => random.shuffled(ranked) },
  unrelated: { history: ({ length }, { configurations }, random) => random.shuffled(configurations).slice(0, length) },
  // Each value moves to the other end of its range, so the history points away from what is good.
  mirrored: {
    history: (ranked, { parameters }) =>
      ranked.map((row) => Object.values(parameters).map(([low, high], at) => (low * high) / row[at])),
  },
};
/** The tables that constants were chosen on. The others are held out, and are run only to report. */
const TUNING = /LSTM128_embed128|IRNN64|VRNN128|(zh|ja|ru|so)-en/;
const EARLIER = { trainings: 10, seeds: 5 };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    tuning: { type: "boolean" },
    trainings: { type: "string", default: "5,10,20" },
    seeds: { type: "string", default: "20" },
    workers: { type: "string", default: "1" },
  },
});
const [folder, ...methods] = positionals;
if (methods.length === 0) throw new Error("Give the folder of the tables, and some methods.");
const all = readCurveTables(folder);
const tuning = all.filter(({ name }) => TUNING.test(name));
const tables = values.tuning ? tuning : all.filter((table) => !tuning.includes(table));
const budgets = values.trainings.split(",").map(Number);
const earlierSweeps = new Map<string, number[][]>();

function earlierSweep(table: CurveTable, forSeed: number): number[][] {
  const seed = 5000 + (forSeed % EARLIER.seeds);
  const key = `${table.name} ${seed}`;
  const ranked =
    earlierSweeps.get(key) ?? search(table, {}, EARLIER.trainings, seed).map(({ row }) => table.configurations[row]);
  earlierSweeps.set(key, ranked);
  return ranked;
}

/** The trials, the best first. */
function search(
  table: CurveTable,
  method: Method,
  trainings: number,
  seed: number,
): (ReplayedTrial & { row: number })[] {
  const { history, checkpoints } = method;
  const ranges = Object.entries(table.parameters);
  const keys = {
    parameters: Object.fromEntries(
      ranges.map(([name, [min, max]]) => [name, { distribution: "log_uniform_values", min, max }]),
    ),
    early_terminate: true,
    budget: { steps: trainings * table.length },
    run_cap: table.curves.length,
    sampler_seed: seed,
    ...method.keys,
  };
  const learnFrom =
    history &&
    tuning
      .filter((other) => other !== table)
      .map((other) =>
        history(earlierSweep(other, seed), other, new Random(seed, other.name)).map(
          (row): Params => Object.fromEntries(Object.keys(other.parameters).map((name, at) => [name, row[at]])),
        ),
      );
  const rowOf = nearestRows(table);
  const options = { workers: Number(values.workers), checkpoints };
  const { trials } = replay(
    searchOf(keys, [], { learnFrom: () => learnFrom ?? [] }),
    (proposal) => table.curves[rowOf(proposal)],
    options,
  );
  return trials.map((trial) => ({ ...trial, row: rowOf(trial.proposal) })).sort((a, b) => a.best - b.best || 0);
}

/** By seed: the best loss, and for ours whether its trial ran to the end and what more budget was said to gain. */
function outcomes(
  column: string,
  table: CurveTable,
  trainings: number,
): { loss: number; finished?: boolean; gain?: number }[] {
  const [name, seeds = values.seeds] = column.split("@");
  if (!Object.hasOwn(OURS, name)) {
    // A peer does not know its budget, so its longest run gives the shorter ones too.
    return peerLosses(name, table, Math.max(...budgets), Number(seeds)).map((losses) => ({
      loss: bestOf(losses.slice(0, trainings * table.length)),
    }));
  }
  return Array.from({ length: Number(seeds) }, (_, seed) => {
    const trials = search(table, OURS[name], trainings, seed + (values.tuning ? 1000 : 0));
    const gain = likelyGain(
      trials.map(({ best }) => best),
      "minimize",
    )?.gain;
    return { loss: trials[0].best, finished: trials[0].state === "completed", gain };
  });
}

console.log(`Geometric mean rank over, and in brackets on each of, ${tables.map(({ name }) => name).join(", ")}\n`);
printHeader([
  "method",
  ...budgets.map((trainings) => `${trainings} trainings`),
  "best was finished",
  "gain of doubling: said / seen",
]);
for (const column of methods) {
  const results = budgets.map((trainings) => tables.map((table) => outcomes(column, table, trainings)));
  const cells = results.map((byTable) => {
    const ranks = byTable.map((runs, at) => geometricMean(runs.map(({ loss }) => tables[at].rankOf(loss))));
    return `${geometricMean(ranks).toPrecision(3)} (${ranks.map((rank) => rank.toFixed(1)).join(" ")})`;
  });
  const gains = budgets.flatMap((trainings, at) => {
    const [runs, doubled] = [results[at].flat(), results[budgets.indexOf(2 * trainings)]?.flat()];
    const seen = doubled && mean(runs.map(({ loss }, run) => loss - doubled[run].loss));
    return doubled ? `${mean(runs.map(({ gain = 0 }) => gain)).toPrecision(2)} / ${seen.toPrecision(2)}` : [];
  });
  const finished = `${Math.round(100 * mean(results.flat(2).map((run) => Number(run.finished))))}%`;
  printRow([column, ...cells, ...(results[0][0][0].finished === undefined ? ["", ""] : [finished, gains.join(", ")])]);
}
