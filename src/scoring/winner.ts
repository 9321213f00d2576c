// How sure the choice of a winner is, and its score without the luck that helped to choose it. The configurations near
// the best are taken as draws from one normal distribution of unknown spread, each measured with the seeds' noise
// (Gelman et al., Bayesian Data Analysis, 5.4). A posterior is not biased by selection, nor by when the seeds stopped.
import jStat from "jstat";
import type { Metric } from "../task/task.js";
import { mean, type Noise, variance } from "./statistics.js";

/** The noise is taken from so many of the best, since bad configurations are often less stable. */
const NOISE_FROM = 8;
/** The rivals lie within this many standard deviations of one seed. */
const REACH = 4;
const MAX_RIVALS = 100;
/** The spreads that are weighed, in the same unit, and the points at which a normal variable is taken. */
const SPREADS = Array.from({ length: 12 }, (_, at) => ((at + 0.5) * REACH) / 12);
const POINTS = Array.from({ length: 40 }, (_, at) => jStat.normal.inv((at + 0.5) / 40, 0, 1));

/** The variance of one seed's score, from configurations' scores by seed, the best first. */
export function seedNoiseAmong(ranked: readonly number[][]): Noise | undefined {
  const repeated = ranked.filter(({ length }) => length > 1).slice(0, NOISE_FROM);
  const degrees = repeated.reduce((sum, { length }) => sum + length - 1, 0);
  const squares = repeated.reduce((sum, scores) => sum + (scores.length - 1) * variance(scores), 0);
  return degrees > 0 ? { variance: squares / degrees, degrees } : undefined;
}

interface Estimate {
  centre: number;
  variance: number;
}

/** The rivals' true losses given one spread, and that spread's likelihood. */
function posterior(measured: Estimate[], spread: number): { estimates: Estimate[]; logWeight: number } {
  const weights = measured.map(({ variance }) => 1 / (variance + spread ** 2));
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const level = measured.reduce((sum, { centre }, at) => sum + weights[at] * centre, 0) / total;
  const misfit = measured.reduce(
    (sum, { centre }, at) => sum + weights[at] * (centre - level) ** 2 - Math.log(weights[at]),
    0,
  );
  const estimates = measured.map(({ centre, variance }, at) => {
    const pull = variance * weights[at];
    return { centre: centre + pull * (level - centre), variance: (1 - pull) * variance };
  });
  return { estimates, logWeight: -(misfit + Math.log(total)) / 2 };
}

function chanceOfFirst([first, ...others]: Estimate[]): number {
  const beats = (loss: number): number =>
    others.reduce(
      (chance, { centre, variance }) => chance * (1 - jStat.normal.cdf(loss, centre, Math.sqrt(variance))),
      1,
    );
  return mean(POINTS.map((point) => beats(first.centre + point * Math.sqrt(first.variance))));
}

/**
 * `scores` has each configuration's score by seed. The winner has the best mean among those with the most seeds, and
 * `chance` is that it is truly the best. Undefined without two configurations, or where the seeds show no noise.
 */
export function assessWinner(
  scores: readonly ReadonlyMap<number, number>[],
  goal: Metric["goal"],
): { winner: number; chance: number; fairScore: number } | undefined {
  const sign = goal === "maximize" ? -1 : 1;
  const ranked = scores
    .map((bySeed, index) => ({ index, losses: [...bySeed.values()].map((score) => sign * score) }))
    .filter(({ losses }) => Number.isFinite(mean(losses)))
    .sort((a, b) => mean(a.losses) - mean(b.losses));
  const deviation = Math.sqrt(seedNoiseAmong(ranked.map(({ losses }) => losses))?.variance ?? 0);
  if (ranked.length < 2 || !(deviation > 0 && deviation < Infinity)) return undefined;
  const winner = ranked.reduce((best, other) => (other.losses.length > best.losses.length ? other : best));
  const own = mean(winner.losses);
  const measured = [winner, ...ranked.filter((other) => other !== winner)]
    .map(({ losses }) => ({ centre: (mean(losses) - own) / deviation, variance: 1 / losses.length }))
    .filter(({ centre }) => centre < REACH)
    .slice(0, MAX_RIVALS);
  const cases = SPREADS.map((spread) => posterior(measured, spread));
  const likeliest = Math.max(...cases.map(({ logWeight }) => logWeight));
  const weights = cases.map(({ logWeight }) => Math.exp(logWeight - likeliest));
  const expected = (of: (estimates: Estimate[]) => number): number =>
    mean(cases.map(({ estimates }, at) => weights[at] * of(estimates))) / mean(weights);
  return {
    winner: winner.index,
    chance: expected(chanceOfFirst),
    fairScore: sign * (own + deviation * expected(([{ centre }]) => centre)),
  };
}
