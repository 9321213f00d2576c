// Whether an axis is logarithmic, and its ticks if so.
import { extentOf } from "../support/collections.js";

/**
 * Whether an axis reads better in logarithms: its values are positive, span `ratio` or more, and crowd at the low end.
 * A uniform sample that happens to come near 0 spans a large ratio too, but its median lies in the middle.
 * So may that of a search that closed in on a high value, but then many of its first tries would all read as 0.
 */
export function suitsLogScale(values: number[], ratio: number): boolean {
  const sorted = Float64Array.from(values)
    .sort()
    .filter((value, at, all) => value !== all[at - 1]);
  const [least, median, most] = [sorted[0], sorted[(sorted.length - 1) >> 1], sorted[sorted.length - 1]];
  const nearZero = sorted.filter((value) => value < most / 25).length;
  return least > 0 && most / least >= ratio && (median < most / 4 || nearZero >= Math.max(4, sorted.length / 8));
}

/**
 * For values that suit logarithms but for a 0, as in a grid of 0, 1e-5 … 0.1: the `c` of an axis in log(1 + value / c),
 * which puts 0 one power of ten before the least other value.
 */
export function zeroLogConstant(values: number[], ratio: number): number | undefined {
  const others = values.filter((value) => value !== 0);
  return others.length < values.length && suitsLogScale(others, ratio) ? extentOf(others)[0] / 9 : undefined;
}

/** Round numbers along a logarithmic axis, about `count` at most. */
export function logTicks([least, most]: [number, number], count: number): number[] {
  const [first, last] = [Math.floor(Math.log10(least)), Math.floor(Math.log10(most))];
  const powers = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const ticksAt = (digits: number[]): number[] =>
    powers
      .flatMap((power) => digits.map((digit) => Number(`${digit}e${power}`)))
      .filter((tick) => tick >= least && tick <= most);
  const ticks =
    [
      [1, 2, 5],
      [1, 3],
    ]
      .map(ticksAt)
      .find(({ length }) => length <= count) ?? ticksAt([1]);
  return ticks.filter((_, at) => at % Math.ceil(ticks.length / count) === 0);
}
