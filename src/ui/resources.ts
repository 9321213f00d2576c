// What trials used, in a few numbers each.

import type { Store } from "../store/store.js";
import { extentOf } from "../support/collections.js";
import type { AttemptUsage } from "../task/usage.js";
import type { Resource, TrialUse } from "./api.js";

/** Each sample stands for the time since the one before. */
function meanOf(attempts: AttemptUsage[], resource: Resource): number | undefined {
  let [sum, seconds] = [0, 0];
  for (const { samples } of attempts) {
    for (const [at, { t, [resource]: value }] of samples.entries()) {
      if (value === undefined) continue;
      const stretch = t - (samples[at - 1]?.t ?? 0);
      sum += value * stretch;
      seconds += stretch;
    }
  }
  return seconds > 0 ? sum / seconds : undefined;
}

function peakOf(attempts: AttemptUsage[], resource: Resource): number | undefined {
  const values = attempts.flatMap(({ samples }) => samples.flatMap((sample) => sample[resource] ?? []));
  return values.length > 0 ? extentOf(values)[1] : undefined;
}

export function useOf(store: Store, trial: string): TrialUse {
  const attempts = store.usage.of(trial);
  return {
    trial,
    cpu: meanOf(attempts, "cpu"),
    memory: peakOf(attempts, "memory"),
    cardBusy: meanOf(attempts, "cardBusy"),
    cardMemory: peakOf(attempts, "cardMemory"),
  };
}
