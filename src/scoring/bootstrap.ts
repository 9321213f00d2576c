// The noise that the choice of test documents puts into a difference: a paired bootstrap over per-document counts.
import { Random } from "../support/random.js";
import type { Tally } from "../task/protocol.js";
import type { Score } from "./scores.js";
import { mean, type Noise, variance } from "./statistics.js";

export const RESAMPLES = 2000;

interface Part {
  tallies: Tally[];
  statistic: string;
}

/** A score as a function of how many times each document was drawn. */
interface Rescorer {
  parts: Part[];
  /** 1 for a fraction, 100 for a percentage. */
  scale: number;
}

function partScore({ tallies, statistic }: Part, draws: Uint32Array): number {
  let found = 0;
  let wanted = 0;
  let right = 0;
  let proposed = 0;
  for (let document = 0; document < tallies.length; document++) {
    const tally = tallies[document];
    found += draws[document] * tally[0];
    wanted += draws[document] * tally[1];
    right += draws[document] * tally[2];
    proposed += draws[document] * tally[3];
  }
  const recall = wanted === 0 ? 0 : found / wanted;
  const precision = proposed === 0 ? 0 : right / proposed;
  if (statistic === "f1") return recall + precision === 0 ? 0 : (2 * recall * precision) / (recall + precision);
  return statistic === "recall" ? recall : precision;
}

function rescore({ parts, scale }: Rescorer, draws: Uint32Array): number {
  return scale * mean(parts.map((part) => partScore(part, draws)));
}

/** Undefined unless the counts give the reported score back, so that no other quantity is resampled in its name. */
function rescorerOf({ value, counts }: Score, metrics: string[]): Rescorer | undefined {
  const parts: Part[] = [];
  for (const metric of metrics) {
    const [, measure, statistic] = /^(.+)_(recall|precision|f1)$/.exec(metric) ?? [];
    const tallies = counts?.[measure];
    if (!Array.isArray(tallies)) return undefined;
    parts.push({ tallies, statistic });
  }
  const eachOnce = new Uint32Array(parts[0].tallies.length).fill(1);
  return [100, 1]
    .map((scale) => ({ parts, scale }))
    .find((rescorer) => Math.abs(rescore(rescorer, eachOnce) - value) <= 1e-4 * rescorer.scale);
}

/** Recall's denominators come from the key alone, so they tell whether two runs saw the same documents. */
function sameDocuments(a: Rescorer, b: Rescorer): boolean {
  return a.parts.every(({ tallies }, index) => {
    const others = b.parts[index].tallies;
    return tallies.length === others.length && tallies.every((tally, at) => Math.abs(tally[1] - others[at][1]) < 1e-9);
  });
}

/**
 * The variance of the difference between two rows' means over seeds, when every run is scored on the same resample of
 * documents. The score is the mean of `metrics`. Undefined without counts of the same two or more documents.
 */
export function documentNoise(row: Score[], baseline: Score[], metrics: string[]): Noise | undefined {
  const runs = [...row, ...baseline].map((score) => rescorerOf(score, metrics));
  if (!runs.every((run) => run !== undefined) || !runs.every((run) => sameDocuments(runs[0], run))) return undefined;
  const documents = runs[0].parts[0].tallies.length;
  if (documents < 2) return undefined;
  // A score of 0 fits either scale, so the run with the highest score speaks for all.
  const values = [...row, ...baseline].map(({ value }) => value);
  const { scale } = runs[values.indexOf(Math.max(...values))];

  const random = new Random("document bootstrap");
  const draws = new Uint32Array(documents);
  const differences = Array.from({ length: RESAMPLES }, () => {
    draws.fill(0);
    for (let drawn = 0; drawn < documents; drawn++) draws[random.below(documents)]++;
    const scores = runs.map(({ parts }) => rescore({ parts, scale }, draws));
    return mean(scores.slice(0, row.length)) - mean(scores.slice(row.length));
  });
  // Resampling n documents understates the variance by (n − 1) / n, which matters for a test set of ten.
  return { variance: (variance(differences) * documents) / (documents - 1), degrees: documents - 1 };
}
