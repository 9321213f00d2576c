// How much of the variation in each experiment's metric each parameter accounts for.
import { importance } from "../search/importance.js";
import type { SweepResults } from "../store/records.js";
import { select } from "./selection.js";
import { type ExperimentResults, studyOf } from "./study.js";

/** By dotted name, the largest first. They add up to 1, unless there are none. */
export type Shares = Record<string, number>;

/** A configuration counts once, with its mean over seeds and folds. */
export function sharesOf(experiment: ExperimentResults): Shares {
  if (!experiment.metric) return {};
  const results = select(experiment).ranking.map(({ configuration, score }) => {
    return { params: configuration.params, value: score as number };
  });
  return importance(results, experiment.metric.goal);
}

export function importanceOf(results: SweepResults): Record<string, Shares> {
  return Object.fromEntries([...studyOf(results)].map(([name, experiment]) => [name, sharesOf(experiment)]));
}
