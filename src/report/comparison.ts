// The difference between a row and its baseline, with the noise of seeds and, where trials counted them, documents.
import { type CountedScore, documentNoise } from "./bootstrap.js";
import { type Inference, mean, seedNoise, tTest } from "./statistics.js";

export interface Comparison extends Partial<Inference> {
  difference: number;
  /** What the interval allows for, or why there is none. */
  noise: "seeds and documents" | "seeds" | "documents only" | "unknown: one seed" | "none: all seeds agree";
}

/** `metrics` are those whose mean the scores are: most often, one. */
export function compare(row: CountedScore[], baseline: CountedScore[], metrics: string[]): Comparison {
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
