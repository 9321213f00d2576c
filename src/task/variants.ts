// Variants cost no training: one trained model, scored at several values of a setting such as a decoding threshold.
// A result lists them under `by_NAME`, each with its value under NAME, and has under NAME the value of its own metrics.
import type { DocumentCounts, TrialResult } from "./protocol.js";
import type { Metrics } from "./task.js";

export interface Variant {
  value: number;
  metrics: Metrics;
  counts?: DocumentCounts;
}

/** These mean something else in a trial's record. */
const TAKEN = /^(id|experiment|params|seed|fold|lineage|state|attempts|best_step|steps|seconds|worker|error|git)$/;

const fieldOf = (holder: object, name: string): unknown => (holder as Record<string, unknown>)[name];

/** The setting in which a result's variants differ. */
export function variantName(result: object): string | undefined {
  for (const key in result) {
    const name = key.startsWith("by_") && key.slice(3);
    if (name && !TAKEN.test(name) && typeof fieldOf(result, name) === "number") return name;
  }
  return undefined;
}

/** The variant that the result's own metrics are of. */
export function ownVariant(result: TrialResult): number | undefined {
  const name = variantName(result);
  return name === undefined ? undefined : (fieldOf(result, name) as number);
}

export function variantsOf(result: TrialResult): Variant[] {
  const name = variantName(result);
  const listed = (name && result[`by_${name}`]) || [];
  return listed.map((each) => ({
    value: fieldOf(each, `${name}`) as number,
    metrics: each.metrics,
    counts: each.counts,
  }));
}

/** The fields of a result that hold its variants, or others in their place. */
export function variantFields(result: TrialResult, variants = variantsOf(result), own = ownVariant(result)): object {
  const name = variantName(result);
  if (name === undefined) return {};
  return { [name]: own, [`by_${name}`]: variants.map(({ value, ...scores }) => ({ [name]: value, ...scores })) };
}
