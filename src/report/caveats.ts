// What a reader must know of a row or a line before trusting it: lost seeds, rivals passed over, and alerts.

import { foldsOf, isTestMetric } from "../scoring/folds.js";
import { parameterAt } from "../scoring/parameters.js";
import { seedsAgree } from "../scoring/scores.js";
import {
  absenceOf,
  type Choice,
  lostTrials,
  metricAt,
  type Selection,
  scoresOf,
  variantValues,
} from "../scoring/selection.js";
import type { Configuration } from "../scoring/study.js";
import { isUnfinished, type TrialRecord } from "../store/records.js";
import { groupBy } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import { count, formatSetting } from "./wording.js";

const MOST_SEEDS_NAMED = 10;
const MOST_VALUES_NAMED = 5;

export function nameSeeds(trials: TrialRecord[]): string {
  if (trials.length > MOST_SEEDS_NAMED) return countRepeats(trials);
  const names = trials.map(({ seed, fold }) => (fold === undefined ? seed : `${seed} on fold ${fold}`));
  return `${trials.length === 1 ? "seed" : "seeds"} ${names.join(", ")}`;
}

/** "3 seeds", "5 folds" or "5 folds × 3 seeds". */
export function countRepeats(trials: TrialRecord[]): string {
  const [folds, seeds] = [foldsOf(trials).length, new Set(trials.map(({ seed }) => seed)).size];
  if (folds === 0) return count(trials.length, "seed");
  if (folds * seeds !== trials.length) return `${count(trials.length, "trial")} on ${count(folds, "fold")}`;
  return seeds === 1 ? count(folds, "fold") : `${count(folds, "fold")} × ${count(seeds, "seed")}`;
}

function lostSeeds(choice: Choice, metric = "score"): string[] {
  const causeOf = (trial: TrialRecord): string => {
    if (isUnfinished(trial)) return "unfinished";
    return trial.state === "completed" ? `gave no finite ${metric}` : trial.state;
  };
  return [...groupBy(lostTrials(choice), causeOf)].map(([cause, group]) => `${nameSeeds(group)} ${cause}`);
}

function rivals({ experiment: { metric }, candidates, ranking: [choice] }: Selection): string[] {
  const others = candidates.filter((candidate) => candidate !== choice.configuration);
  const isBroken = (trial: TrialRecord): boolean =>
    trial.state === "failed" ||
    (trial.state === "completed" && metric !== undefined && !Number.isFinite(metricAt(trial, metric.name)));
  const broken = others.filter(({ trials }) => trials.some(isBroken)).length;
  const waiting = others.filter(({ trials }) => trials.some(isUnfinished)).length;
  return [
    ...(broken > 0 ? [`${count(broken, "other configuration")} had a seed that failed or gave no finite score`] : []),
    ...(waiting > 0 ? [`${count(waiting, "other configuration")} unfinished, so the choice may change`] : []),
  ];
}

/** By the metric and every test score. Times and the like differ even between identical runs. */
export function hasIdenticalSeeds({ experiment: { metric } }: Selection, choice: Choice): boolean {
  const tests = Object.keys(choice.trials[0].metrics).filter((name) => isTestMetric(name) && !/time|sec/i.test(name));
  return metric !== undefined && [metric.name, ...tests].every((name) => seedsAgree(scoresOf(choice, name)));
}

export function caveatsOf(selection: Selection, choice: Choice | undefined = selection.ranking[0]): string[] {
  if (!choice) return [];
  const metric = selection.experiment.metric?.name;
  const identical = hasIdenticalSeeds(selection, choice)
    ? [`its seeds gave the same ${metric}, so they count as one`]
    : [];
  return [...lostSeeds(choice, metric), ...identical, ...rivals(selection)];
}

/** For a figure against a parameter: the values whose best configuration lost trials, and those with no point at all. */
export function lossesAlong({ candidates, ranking }: Selection, parameter: string): string[] {
  const keyOf = ({ params }: Configuration): string => canonicalJson(parameterAt(params, parameter) ?? null);
  const best = groupBy(ranking, ({ configuration }) => keyOf(configuration));
  const causes = groupBy([...groupBy(candidates, keyOf)], ([key, all]) => {
    const [choice] = best.get(key) ?? [];
    return choice ? lostTrials(choice).length > 0 && "the mean lacks some trials" : `no point (${absenceOf(all)})`;
  });
  return [...causes].flatMap(([cause, values]) => {
    const named = values.slice(0, MOST_VALUES_NAMED).map(([key]) => formatSetting(JSON.parse(key)));
    const more = values.length > named.length ? ` and ${count(values.length - named.length, "other value")}` : "";
    return cause ? `${cause} at ${named.join(", ")}${more}` : [];
  });
}

/** `alerts` maps metrics that should be 0 to what each counts. */
export function alertsOf({ trials, variant }: Choice, alerts: Record<string, string> = {}): string[] {
  return Object.entries(alerts).flatMap(([metric, meaning]) => {
    const raised = trials.map((trial) => metricAt(trial, metric, variant) ?? 0).filter((value) => value !== 0);
    if (raised.length === 0) return [];
    const most = formatSetting(Math.max(...raised));
    return `${meaning}: ${raised.length > 1 ? `up to ${most}` : most} (${raised.length} of ${countRepeats(trials)})`;
  });
}

/** The same for a line that passes through every variant. */
export function alertsOverVariants({ trials }: Choice, name: string, alerts: Record<string, string> = {}): string[] {
  return Object.entries(alerts).flatMap(([metric, meaning]) => {
    const raised = variantValues(trials).filter((variant) => trials.some((trial) => metricAt(trial, metric, variant)));
    if (raised.length === 0) return [];
    return `${meaning}: some at ${name}=${raised[0]}${raised.length > 1 ? ` to ${raised.at(-1)}` : ""}`;
  });
}

/** Why a selection has no choice, where one word does not say enough. */
export function explainAbsence({ absence, experiment, candidates }: Selection, variant?: number): string | undefined {
  if (absence === "no metric") return "the sweep file names no metric to choose a configuration by";
  if (absence === "no score") {
    return `no completed trial has a finite ${experiment.metric?.name}${variant === undefined ? "" : ` at ${experiment.variant}=${variant}`}`;
  }
  if (absence === "not run" && experiment.configurations.length > 0)
    return "no configuration has the values that the report asks for";
  if (absence !== "failed") return undefined;
  const failed = candidates.flatMap(({ trials }) => trials).filter(({ state }) => state === "failed");
  return `${count(failed.length, "trial")} failed; see sweep logs ${failed[0].id.slice(0, 12)}`;
}
