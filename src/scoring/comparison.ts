// The difference between two configurations on the seeds and folds that both have, with its noise.
import { documentNoise } from "./bootstrap.js";
import { meanScore, meansBy, repeatOf, type Score, seedsAgree } from "./scores.js";
import { type Inference, margin, mean, type Noise, seedNoise, tTest, variance } from "./statistics.js";

export interface Comparison extends Partial<Inference> {
  difference: number;
  /** What the interval allows for, or why there is none. */
  noise:
    | "seeds and documents"
    | "seeds, paired"
    | "seeds"
    | "documents only"
    | "unknown: one seed"
    | "unknown: identical seeds"
    | "folds, paired"
    | "unknown: folds differ"
    | "none: all folds agree";
}

/** Both sides' scores on the repeats that they share, with the differences. Sides that share none stay whole. */
interface Sides {
  ours: Score[];
  theirs: Score[];
  differences: Score[];
}

function paired(row: Score[], baseline: Score[]): Sides {
  const named = baseline.filter(({ seed, fold }) => seed !== undefined || fold !== undefined);
  const partners = new Map(named.map((score) => [repeatOf(score), score]));
  const ours = row.filter((score) => partners.has(repeatOf(score)));
  if (ours.length === 0) return pairedByFold(row, baseline);
  const theirs = ours.map((score) => partners.get(repeatOf(score)) as Score);
  const differences = ours.map(({ value, seed, fold }, at) => ({ value: value - theirs[at].value, seed, fold }));
  return { ours, theirs, differences };
}

/** Sides with different seeds may still share folds. */
function pairedByFold(row: Score[], baseline: Score[]): Sides {
  const [own, other] = [meansBy(row, "fold"), meansBy(baseline, "fold")];
  const isShared = ({ fold }: Pick<Score, "fold">): boolean => fold !== undefined && own.has(fold) && other.has(fold);
  const differences = [...own]
    .map(([fold, value]) => ({ fold, value: value - Number(other.get(fold)) }))
    .filter(isShared);
  if (differences.length === 0) return { ours: row, theirs: baseline, differences };
  return { ours: row.filter(isShared), theirs: baseline.filter(isShared), differences };
}

/** What a seed adds on every fold alike, which differences between folds cannot show: a two-way ANOVA's estimate. */
function lastingSeedNoise(scores: Score[]): Noise[] {
  const byFold = meansBy(scores, "fold");
  const centred = scores.map((score) => ({ ...score, value: score.value - Number(byFold.get(score.fold)) }));
  const bySeed = meansBy(centred, "seed");
  if (bySeed.size < 2) return [];
  const residuals = centred.map(({ value, seed }) => value - Number(bySeed.get(seed)));
  const chance = mean(residuals.map((residual) => residual ** 2)) / ((bySeed.size - 1) * (byFold.size - 1));
  const noise = seedNoise([...bySeed.values()]);
  return [{ ...noise, variance: Math.max(0, noise.variance - chance) }];
}

/**
 * Folds share most of their training data, so their differences are correlated, and the plain variance s²/k is too
 * small. Nadeau and Bengio (2003) add the ratio of test to training data, 1/(k − 1), to 1/k.
 */
function foldNoise({ ours, theirs, differences }: Sides): Noise[] | undefined {
  const means = [...meansBy(differences, "fold").values()];
  const k = means.length;
  if (k < 2) return undefined;
  const seeds = differences[0].seed === undefined ? [ours, theirs] : [differences];
  return [{ variance: (1 / k + 1 / (k - 1)) * variance(means), degrees: k - 1 }, ...seeds.flatMap(lastingSeedNoise)];
}

const valuesOf = (scores: Score[]): number[] => scores.map(({ value }) => value);
const hasFolds = ({ ours, theirs }: Sides): boolean => ours[0].fold !== undefined || theirs[0].fold !== undefined;
const hasOneSeed = ({ ours, theirs }: Sides): boolean => ours.length < 2 || theirs.length < 2;
const separateNoise = ({ ours, theirs }: Sides): Noise[] => [ours, theirs].map(valuesOf).map(seedNoise);

/** Undefined without pairs, and where their differences agree but for rounding, which would claim certainty. */
function pairedNoise(sides: Sides): Noise[] | undefined {
  const noise = sides.differences.length > 1 && seedNoise(valuesOf(sides.differences));
  const [ours, theirs] = separateNoise(sides);
  return noise && noise.variance > 1e-12 * (ours.variance + theirs.variance) ? [noise] : undefined;
}

export function differenceOf(row: Score[], baseline: Score[]): number {
  const { ours, theirs } = paired(row, baseline);
  return meanScore(ours) - meanScore(theirs);
}

/** How much worse than `differenceOf` the truth may be, with 95% confidence. Undefined where the noise is unknown. */
export function marginOf(row: Score[], baseline: Score[]): number | undefined {
  const sides = paired(row, baseline);
  if (hasOneSeed(sides)) return undefined;
  const sources = hasFolds(sides) ? foldNoise(sides) : (pairedNoise(sides) ?? separateNoise(sides));
  return sources && margin(sources, 0.95);
}

/** `metrics` are those whose mean the scores are, most often one. Without them, documents are not resampled. */
export function compare(row: Score[], baseline: Score[], metrics: string[] = []): Comparison {
  const sides = paired(row, baseline);
  const difference = meanScore(sides.ours) - meanScore(sides.theirs);
  const tested = (sources: Noise[], noise: Comparison["noise"], otherwise: Comparison["noise"]): Comparison => {
    const inference = tTest(difference, sources);
    return { difference, ...inference, noise: inference ? noise : otherwise };
  };
  if (hasFolds(sides)) {
    const sources = foldNoise(sides);
    return tested(sources ?? [], "folds, paired", sources ? "none: all folds agree" : "unknown: folds differ");
  }

  const documents = metrics.length > 0 ? documentNoise(sides.ours, sides.theirs, metrics) : undefined;
  const unknown = hasOneSeed(sides) ? "unknown: one seed" : "unknown: identical seeds";
  if (hasOneSeed(sides) || seedsAgree(row) || seedsAgree(baseline)) {
    // One seed says nothing of how seeds vary, and a p-value that ignored them would overstate the evidence.
    const { p: _, ...interval } = tested(documents ? [documents] : [], "documents only", unknown);
    return interval;
  }
  // Here the documents are what the two sides are paired over.
  if (documents) return tested([...separateNoise(sides), documents], "seeds and documents", unknown);
  const pairs = pairedNoise(sides);
  return tested(pairs ?? separateNoise(sides), pairs ? "seeds, paired" : "seeds", unknown);
}
