// How much of the variation in each experiment's metric each parameter accounts for.

import { isPopulation } from "../scoring/lineage.js";
import { type Selection, select } from "../scoring/selection.js";
import { studyOf } from "../scoring/study.js";
import { importance } from "../search/importance.js";
import type { SweepResults } from "../store/records.js";

/** By dotted name, the largest first. They add up to 1, unless there are none. */
export type Shares = Record<string, number>;

/** Fitting the forest is slow, and the dashboard draws one ranking again at each width. */
const known = new WeakMap<Selection["ranking"], Shares>();

/**
 * A configuration counts once, with its mean over seeds and folds. A population has no shares, since a member's score
 * comes from its ancestors' parameters and from how long they trained.
 */
export function sharesOf({ experiment, ranking }: Selection): Shares {
  if (!experiment.metric || isPopulation(experiment)) return {};
  const results = ranking.map(({ configuration, score }) => ({ params: configuration.params, value: score as number }));
  if (!known.has(ranking)) known.set(ranking, importance(results, experiment.metric.goal));
  return known.get(ranking) as Shares;
}

export function importanceOf(results: SweepResults): Record<string, Shares> {
  return Object.fromEntries([...studyOf(results)].map(([name, experiment]) => [name, sharesOf(select(experiment))]));
}
