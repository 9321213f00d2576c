// What more budget is likely to gain, from the gaps between the best results. Where the best of n draws lies in an
// exponential tail of scale s, the best of 2n lies s × ln 2 further on, and the i-th gap estimates s / i.
import type { Metric } from "../task/task.js";

const LEAST_RESULTS = 10;
const GAPS = 3;
/** Scores have a floor, and paused runners-up have not caught up, so real searches gain about half of that. */
const SHARE = 0.5;

/**
 * How far twice the budget is likely to improve the best score, in the metric's unit. `scores` has each configuration's
 * best value so far, whether it has ended or not. Undefined while there are too few.
 */
export function likelyGain(scores: readonly number[], goal: Metric["goal"]): { gain: number } | undefined {
  const losses = scores.filter(Number.isFinite).map((score) => (goal === "maximize" ? -score : score));
  if (losses.length < LEAST_RESULTS) return undefined;
  const best = losses.sort((a, b) => a - b).slice(0, GAPS + 1);
  const scale = best.slice(1).reduce((sum, loss, at) => sum + (at + 1) * (loss - best[at]), 0) / GAPS;
  return { gain: SHARE * scale * Math.LN2 };
}
