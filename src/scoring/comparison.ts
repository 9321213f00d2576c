// The difference between a row and its baseline, with the noise of seeds and of documents or folds.
import { documentNoise } from "./bootstrap.js";
import { meansBy, type Score } from "./scores.js";
import { type Inference, mean, type Noise, seedNoise, tTest, variance } from "./statistics.js";

export interface Comparison extends Partial<Inference> {
  difference: number;
  /** What the interval allows for, or why there is none. */
  noise:
    | "seeds and documents"
    | "seeds"
    | "documents only"
    | "unknown: one seed"
    | "none: all seeds agree"
    | "folds, paired"
    | "unknown: folds differ"
    | "none: all folds agree";
}

/** What a seed adds on every fold alike, which differences between folds cannot show: a two-way ANOVA's estimate. */
function lastingSeedNoise(scores: Score[]): Noise[] {
  const [bySeed, byFold] = [meansBy(scores, "seed"), meansBy(scores, "fold")];
  if (bySeed.size < 2) return [];
  const overall = mean([...byFold.values()]);
  const residuals = scores.map(
    ({ value, seed, fold }) => value - Number(bySeed.get(seed)) - Number(byFold.get(fold)) + overall,
  );
  const chance = mean(residuals.map((residual) => residual ** 2)) / ((bySeed.size - 1) * (byFold.size - 1));
  const noise = seedNoise([...bySeed.values()]);
  return [{ ...noise, variance: Math.max(0, noise.variance - chance) }];
}

/**
 * A paired t-test over folds. Folds share most of their training data, so their differences are correlated, and the
 * plain variance s²/k is too small. Nadeau and Bengio (2003) add the ratio of test to training data, 1/(k − 1), to 1/k.
 */
function compareFolds(row: Score[], baseline: Score[]): Comparison {
  const [ours, theirs] = [meansBy(row, "fold"), meansBy(baseline, "fold")];
  const difference = mean([...ours.values()]) - mean([...theirs.values()]);
  const k = ours.size;
  if (k < 2 || theirs.size !== k || [...ours.keys()].some((fold) => !theirs.has(fold))) {
    return { difference, noise: "unknown: folds differ" };
  }
  const differences = [...ours].map(([fold, value]) => value - Number(theirs.get(fold)));
  const folds = { variance: (1 / k + 1 / (k - 1)) * variance(differences), degrees: k - 1 };
  const inference = tTest(difference, [folds, ...[row, baseline].flatMap(lastingSeedNoise)]);
  return inference
    ? { difference, ...inference, noise: "folds, paired" }
    : { difference, noise: "none: all folds agree" };
}

/** `metrics` are those whose mean the scores are: most often, one. */
export function compare(row: Score[], baseline: Score[], metrics: string[]): Comparison {
  if (row[0].fold !== undefined || baseline[0].fold !== undefined) return compareFolds(row, baseline);
  const sides = [row, baseline].map((scores) => scores.map(({ value }) => value));
  const difference = mean(sides[0]) - mean(sides[1]);
  const documents = documentNoise(row, baseline, metrics);

  if (sides.some((scores) => scores.length < 2)) {
    // One seed says nothing of how seeds vary, and a p-value that ignored them would overstate the evidence.
    const interval = documents && tTest(difference, [documents]);
    if (!interval) return { difference, noise: "unknown: one seed" };
    return { difference, low: interval.low, high: interval.high, noise: "documents only" };
  }
  const inference = tTest(difference, [...sides.map(seedNoise), ...(documents ? [documents] : [])]);
  if (!inference) return { difference, noise: "none: all seeds agree" };
  return { difference, ...inference, noise: documents ? "seeds and documents" : "seeds" };
}
