// A choice's values of one metric, and their mean and spread over seeds or folds.
import type { DocumentCounts } from "../task/protocol.js";
import { groupBy } from "./collections.js";
import { extentOf } from "./scale.js";
import { type Choice, metricAt, resultAt } from "./selection.js";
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

/** The finite values of a metric over the chosen trials. */
export function scoresOf({ trials, tau }: Choice, metric: string): Score[] {
  return trials.flatMap((trial) => {
    const value = metricAt(trial, metric, tau);
    if (typeof value !== "number" || !Number.isFinite(value)) return [];
    return { value, seed: trial.seed, fold: trial.fold, counts: resultAt(trial, tau)?.counts ?? trial.counts };
  });
}

export function meansBy(scores: Score[], part: "seed" | "fold"): Map<number | undefined, number> {
  const groups = groupBy(scores, (score) => score[part]);
  return new Map([...groups].map(([key, group]) => [key, mean(group.map(({ value }) => value))]));
}

export function summaryOf(choice: Choice, metric: string): Summary | undefined {
  const scores = scoresOf(choice, metric);
  if (scores.length === 0) return undefined;
  const values =
    scores[0].fold === undefined ? scores.map(({ value }) => value) : [...meansBy(scores, "fold").values()];
  return {
    mean: mean(values),
    sd: deviation(values),
    range: extentOf(scores.map(({ value }) => value)),
    n: scores.length,
  };
}
