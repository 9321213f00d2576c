// Small statistics that several parts of the search share.
import jStat from "jstat";

export function mean(numbers: readonly number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
}

export function median(numbers: readonly number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** How many of the rising `numbers` are below `limit`. */
export function countBelow(numbers: readonly number[], limit: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (numbers[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function normalPdf(z: number): number {
  return Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
}

/** Far in the lower tail, where jStat's rounds to 0, it is Laplace's continued fraction. */
export function normalCdf(z: number): number {
  if (z > -4) return z > 8 ? 1 : jStat.normal.cdf(z, 0, 1);
  let denominator = -z;
  for (let term = 12; term > 0; term--) denominator = -z + term / denominator;
  return normalPdf(z) / denominator;
}
