// What won in each experiment, as the report's tables choose it.

import type { SweepResults, TrialRecord } from "../store/records.js";
import { distinct } from "../support/collections.js";
import type { Params } from "../task/task.js";
import { front } from "./ranking.js";
import {
  type Choice,
  entryOf,
  lostTrials,
  meanOf,
  metricAt,
  type Selection,
  select,
  variantSetting,
} from "./selection.js";
import { type ExperimentResults, studyOf } from "./study.js";

export interface Best {
  experiment: string;
  params: Params;
  /** The variant that was chosen, under its setting's name. */
  [variant: string]: unknown;
  /** Means over `trials`. */
  metrics: Record<string, number>;
  /** The ids of the configuration's completed trials, by seed and fold. */
  trials: string[];
  /** The ids of its trials that have no score, if there are any. */
  lost?: string[];
}

/** The report's choice or, with several objectives, the Pareto front. */
export function winners(experiment: ExperimentResults, ranking: Choice[] = select(experiment).ranking): Choice[] {
  return experiment.objectives ? front(ranking, experiment.objectives, entryOf) : ranking.slice(0, 1);
}

export function bestAmong({ experiment, ranking }: Selection): Best[] {
  return winners(experiment, ranking).map((choice) => {
    const { configuration, trials } = choice;
    const means = distinct(trials.flatMap(({ metrics }) => Object.keys(metrics))).map((name) => [
      name,
      meanOf(choice, name),
    ]);
    const lost = lostTrials(choice).map(({ id }) => id);
    return {
      experiment: experiment.name,
      params: configuration.params,
      ...variantSetting(experiment, choice),
      metrics: Object.fromEntries(means.filter(([, value]) => value !== undefined)),
      trials: trials.map(({ id }) => id),
      ...(lost.length > 0 && { lost }),
    };
  });
}

/** An experiment without a choice has no entry. */
export function bestOf(results: SweepResults): Best[] {
  return [...studyOf(results).values()].flatMap((experiment) => bestAmong(select(experiment)));
}

/** Of the chosen configuration's trials, the one with the best score. `results` holds the trials of one experiment. */
export function bestTrial(results: SweepResults): TrialRecord | undefined {
  const experiment = studyOf(results).get(results.trials[0].experiment) as ExperimentResults;
  const [choice] = winners(experiment);
  const { metric } = experiment;
  if (!choice || !metric) return choice?.trials[0];
  const loss = (trial: TrialRecord): number =>
    (metric.goal === "minimize" ? 1 : -1) * Number(metricAt(trial, metric.name, choice.variant));
  return choice.trials.toSorted((a, b) => loss(a) - loss(b))[0];
}

/** The ids of the trials of each experiment's best `count` configurations, and of all its winners. */
export function leadingTrials(results: SweepResults, count: number): Set<string> {
  const leaders = [...studyOf(results).values()].flatMap((experiment) => {
    const { ranking } = select(experiment);
    // One that lost trials may yet win when they are run again.
    const sign = experiment.metric?.goal === "minimize" ? 1 : -1;
    const passedOver = ranking.filter(
      (choice) => lostTrials(choice).length > 0 && sign * Number(choice.score) < sign * Number(ranking[0].score),
    );
    return [...ranking.slice(0, count), ...passedOver, ...winners(experiment, ranking)];
  });
  return new Set(leaders.flatMap(({ configuration }) => configuration.trials.map(({ id }) => id)));
}
