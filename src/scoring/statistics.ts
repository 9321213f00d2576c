// Means, the t-test of a difference that has several sources of noise, and Holm's correction.
import jStat from "jstat";

export function mean(values: readonly number[]): number {
  const total = values.reduce((sum, value) => sum + value, 0);
  // A diverged run may report the largest number there is, and two of those add up to infinity.
  if (Math.abs(total) === Infinity) return values.reduce((sum, value) => sum + value / values.length, 0);
  return total / values.length;
}

/** The sample variance, over n − 1. Equal values give exactly 0, whatever their mean rounds to. */
export function variance(values: readonly number[]): number {
  const shifted = values.map((value) => value - values[0]);
  const centre = mean(shifted);
  return shifted.reduce((sum, value) => sum + (value - centre) ** 2, 0) / (values.length - 1);
}

/** The sample standard deviation, of two or more values however large. */
export function deviation(values: readonly number[]): number | undefined {
  if (values.length < 2) return undefined;
  const plain = Math.sqrt(variance(values));
  return Number.isFinite(plain) ? plain : 1e200 * Math.sqrt(variance(values.map((value) => value / 1e200)));
}

/** One independent source's share of an estimate's variance, with the degrees of freedom behind it. */
export interface Noise {
  variance: number;
  degrees: number;
}

/** The noise in a mean over two or more seeds. */
export function seedNoise(scores: readonly number[]): Noise {
  return { variance: variance(scores) / scores.length, degrees: scores.length - 1 };
}

export interface Inference {
  low: number;
  high: number;
  p: number;
}

/** The variances add, and Satterthwaite's formula gives the degrees of freedom. Undefined where nothing varies. */
function pooled(sources: Noise[]): { error: number; degrees: number } | undefined {
  const total = sources.reduce((sum, source) => sum + source.variance, 0);
  if (!(total > 0 && Number.isFinite(total))) return undefined;
  const degrees = 1 / sources.reduce((sum, source) => sum + (source.variance / total) ** 2 / source.degrees, 0);
  return { error: Math.sqrt(total), degrees };
}

/** The library finds a quantile by iteration, and a ranking asks for the same few thousands of times. */
const quantiles = new Map<string, number>();

function tQuantile(probability: number, degrees: number): number {
  if (!Number.isInteger(degrees)) return jStat.studentt.inv(probability, degrees);
  const key = `${probability} ${degrees}`;
  if (!quantiles.has(key)) quantiles.set(key, jStat.studentt.inv(probability, degrees));
  return quantiles.get(key) as number;
}

/** The error that an estimate stays below with this probability. */
export function margin(sources: Noise[], probability: number): number {
  const noise = pooled(sources);
  if (!noise) return sources.some((source) => source.variance !== 0) ? Infinity : 0;
  return tQuantile(probability, noise.degrees) * noise.error;
}

/** A 95% interval and a two-sided p-value. Two rows' seeds alone make Welch's test. Undefined where nothing varies. */
export function tTest(difference: number, sources: Noise[]): Inference | undefined {
  const noise = pooled(sources);
  if (!noise) return undefined;
  const half = margin(sources, 0.975);
  // Far beyond this, the library squares t into infinity.
  const t = Math.min(Math.abs(difference) / noise.error, 1e100);
  return { low: difference - half, high: difference + half, p: Math.min(1, 2 * jStat.studentt.cdf(-t, noise.degrees)) };
}

/** Holm's (1979) step-down adjustment, which bounds the chance of any false finding under any dependence. */
export function holm(pValues: readonly number[]): number[] {
  const order = pValues.map((_, index) => index).sort((a, b) => pValues[a] - pValues[b]);
  const adjusted = [...pValues];
  let floor = 0;
  for (const [rank, index] of order.entries()) {
    floor = Math.max(floor, Math.min(1, (order.length - rank) * pValues[index]));
    adjusted[index] = floor;
  }
  return adjusted;
}
