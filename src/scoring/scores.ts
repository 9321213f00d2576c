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
  /** The number of trials, where identical seeds count as one. */
  n: number;
  /** Several seeds gave one result. */
  identical: boolean;
}

export function repeatOf({ seed, fold }: Pick<Score, "seed" | "fold">): string {
  return `${seed}/${fold}`;
}

/** Whether there are several seeds and all gave one result, as when a program sets its own seed. */
export function seedsAgree(scores: Score[]): boolean {
  if (scores.length < 2) return false;
  const folds = [...groupBy(scores, ({ fold }) => fold).values()];
  return folds.length < scores.length && folds.every((seeds) => seeds.every(({ value }) => value === seeds[0].value));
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
  const identical = seedsAgree(scores);
  const counted = identical ? [...groupBy(scores, ({ fold }) => fold).values()].map(([first]) => first) : scores;
  return {
    mean: meanScore(scores),
    sd: deviation(unitsOf(counted)),
    range: extentOf(scores.map(({ value }) => value)),
    n: counted.length,
    identical,
  };
}
