// A configuration's values of one metric, and their mean and spread over seeds or folds.
import { extentOf, groupBy } from "../support/collections.js";
import type { DocumentCounts } from "../task/protocol.js";
import { deviation, mean } from "./statistics.js";

/** One trial's reported value, and the counts that it came from. */
export interface Score {
  value: number;
  seed?: number;
  fold?: number;
  counts?: DocumentCounts;
}

export interface Summary {
  mean: number;
  /** Over seeds or, with folds, over the folds' means. Undefined for one value. */
  sd?: number;
  /** The lowest and the highest trial. */
  range: [number, number];
  /** The number of trials. */
  n: number;
}

export function meansBy(scores: Score[], part: "seed" | "fold"): Map<number | undefined, number> {
  const groups = groupBy(scores, (score) => score[part]);
  return new Map([...groups].map(([key, group]) => [key, mean(group.map(({ value }) => value))]));
}

/** Every fold weighs the same, however many of its seeds there are. */
function unitsOf(scores: Score[]): number[] {
  return scores[0].fold === undefined ? scores.map(({ value }) => value) : [...meansBy(scores, "fold").values()];
}

/** Of one or more scores. */
export function meanScore(scores: Score[]): number {
  return mean(unitsOf(scores));
}

export function summarize(scores: Score[]): Summary | undefined {
  if (scores.length === 0) return undefined;
  const values = unitsOf(scores);
  return {
    mean: mean(values),
    sd: deviation(values),
    range: extentOf(scores.map(({ value }) => value)),
    n: scores.length,
  };
}
