// Whether an axis is logarithmic.

/**
 * Whether an axis reads better in logarithms: its values are positive, span `ratio` or more, and crowd at the low end.
 * A uniform sample that happens to come near 0 spans a large ratio too, but its median lies in the middle.
 */
export function suitsLogScale(values: number[], ratio: number): boolean {
  const sorted = Float64Array.from(values)
    .sort()
    .filter((value, at, all) => value !== all[at - 1]);
  const [least, median, most] = [sorted[0], sorted[(sorted.length - 1) >> 1], sorted[sorted.length - 1]];
  return least > 0 && most / least >= ratio && median < most / 4;
}
