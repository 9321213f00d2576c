/** Counts that can be summed over documents before dividing. */
export type Tally = [
  recallNumerator: number,
  recallDenominator: number,
  precisionNumerator: number,
  precisionDenominator: number,
];

/** Each from 0 to 100. */
export interface Score {
  recall: number;
  precision: number;
  f1: number;
}

export function sumTallies(tallies: readonly Tally[]): Tally {
  const sum: Tally = [0, 0, 0, 0];
  for (const tally of tallies) for (let at = 0; at < sum.length; at++) sum[at] += tally[at];
  return sum;
}

function ratio(numerator: number, denominator: number): number {
  return denominator === 0 ? 0 : numerator / denominator;
}

/** A zero denominator gives 0, as in the reference scorer. */
export function scoreTally(tally: Tally): Score {
  const recall = 100 * ratio(tally[0], tally[1]);
  const precision = 100 * ratio(tally[2], tally[3]);
  return { recall, precision, f1: ratio(2 * recall * precision, recall + precision) };
}
