// How much of the variation in each experiment's metric each parameter accounts for.

import { isPopulation } from "../scoring/lineage.js";
import { lengthOf, meanOf, type Selection, select, wasStopped } from "../scoring/selection.js";
import { studyOf } from "../scoring/study.js";
import { importance, type Result } from "../search/importance.js";
import type { SweepResults } from "../store/records.js";
import { distinct } from "../support/collections.js";

/** By dotted name, the largest first. They add up to 1, unless there are none. */
export type Shares = Record<string, number>;

/** Fitting the forest is slow, and the dashboard draws one ranking again at each width. */
const known = new WeakMap<Selection["ranking"], Shares>();

/** One for each configuration with a score. Those that were stopped early count too, or what stopped them would not show. */
export function evidenceOf({ experiment: { metric }, candidates, ranking }: Selection): Result[] {
  if (!metric) return [];
  const scores = new Map(ranking.map(({ configuration, score }) => [configuration, score]));
  return distinct([...scores.keys(), ...candidates]).flatMap((configuration) => {
    const stopped = { configuration, trials: configuration.trials.filter(wasStopped) };
    const value = stopped.trials.length > 0 ? meanOf(stopped, metric.name) : undefined;
    if (value !== undefined) return { params: configuration.params, value, stoppedAt: lengthOf(stopped)?.[1] ?? 0 };
    return scores.has(configuration)
      ? { params: configuration.params, value: scores.get(configuration) as number }
      : [];
  });
}

/** A population has no shares, since a member's score comes from its ancestors' parameters and how long they trained. */
export function sharesOf(selection: Selection): Shares {
  const { experiment, ranking } = selection;
  if (!experiment.metric || isPopulation(experiment)) return {};
  if (!known.has(ranking)) known.set(ranking, importance(evidenceOf(selection), experiment.metric.goal));
  return known.get(ranking) as Shares;
}

export function importanceOf(results: SweepResults): Record<string, Shares> {
  return Object.fromEntries([...studyOf(results)].map(([name, experiment]) => [name, sharesOf(select(experiment))]));
}
