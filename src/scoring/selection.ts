// Chooses a row's configuration and variant. It reads the experiment's own metric and no other, so test scores
// cannot move it.

import { isUnfinished, type TrialRecord } from "../store/records.js";
import { distinct, extentOf, groupBy, own } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { ownVariant, type Variant, variantsOf } from "../task/variants.js";
import { isPopulation, separateLines } from "./lineage.js";
import { parameterAt } from "./parameters.js";
import { type Entry, rank } from "./ranking.js";
import { meanScore, repeatOf, type Score, type Summary, summarize } from "./scores.js";
import type { Configuration, ExperimentResults } from "./study.js";

export interface Choice {
  configuration: Configuration;
  /** One variant for all seeds; undefined for a model without variants. */
  variant?: number;
  /** The seeds that completed with a finite score. */
  trials: TrialRecord[];
  /** Their mean of the experiment's metric. */
  score?: number;
  /** In a cross-validated choice: what was chosen for each fold, with that fold's trials. */
  folds?: Choice[];
}

export interface SelectOptions {
  /** Choose only among configurations with these values. */
  where?: Params;
  /** Choose only the configuration with this key. */
  key?: string;
  /** A fixed variant. */
  variant?: number;
}

export type Absence =
  "not run" | "unfinished" | "failed" | "cancelled" | "pruned" | "paused" | "no score" | "no metric";

export interface Selection {
  experiment: ExperimentResults;
  /** The configurations that were open to choice. */
  candidates: Configuration[];
  /** Those with a score, the choice first. In a population, a line of descent stands once, at its best generation. */
  ranking: Choice[];
  /** Why there is no choice. */
  absence?: Absence;
}

export function variantAt(trial: TrialRecord, variant: number | undefined): Variant | undefined {
  return variant === undefined ? undefined : variantsOf(trial).find(({ value }) => Math.abs(value - variant) < 1e-9);
}

/** Such a trial, a baseline with one step for example, has no other model than its last. */
function isScoredAtEnd({ steps, best_step }: TrialRecord): boolean {
  return steps.length > 0 && steps.at(-1)?.step === best_step;
}

/** Null where the trial reported a value that was not finite, and undefined where it reported none. */
export function metricAt(trial: TrialRecord, name: string, variant?: number): number | null | undefined {
  const value = own(variantAt(trial, variant)?.metrics, name);
  if (value !== undefined) return value;
  if (name.startsWith("last.") && !Object.hasOwn(trial.metrics, name) && isScoredAtEnd(trial))
    return metricAt(trial, name.slice("last.".length), variant);
  const varies = variant !== undefined && variantsOf(trial).some(({ metrics }) => Object.hasOwn(metrics, name));
  // The flat metrics of such a trial are those of one variant, and must not pass for another's.
  return varies && ownVariant(trial) !== variant ? undefined : own(trial.metrics, name);
}

export function variantValues(trials: TrialRecord[]): number[] {
  return distinct(trials.flatMap(variantsOf).map(({ value }) => value)).sort((a, b) => a - b);
}

/** A choice's variant, under its setting's name. */
export function variantSetting({ variant: name }: ExperimentResults, { variant }: Pick<Choice, "variant">): Params {
  return name === undefined || variant === undefined ? {} : { [name]: variant };
}

/** A score logged once, at the end, stands as `last.NAME`, and as NAME only in a trial whose last step was its best. */
export function nameInAll(trials: TrialRecord[], metric: string): string {
  const last = `last.${metric}`;
  return trials.some(({ metrics }) => !Object.hasOwn(metrics, metric) && Object.hasOwn(metrics, last)) ? last : metric;
}

/** The finite values of a metric over the chosen trials. */
export function scoresOf({ configuration, trials, variant }: Choice, metric: string): Score[] {
  if (nameInAll(trials, metric) !== metric) return [];
  const scores: Score[] = [];
  for (const trial of trials) {
    const value = metricAt(trial, metric, variant);
    if (typeof value !== "number" || !Number.isFinite(value)) continue;
    scores.push({
      value,
      ...(configuration.seedsAreFolds ? { seed: 1, fold: trial.seed } : { seed: trial.seed, fold: trial.fold }),
      counts: variantAt(trial, variant)?.counts ?? trial.counts,
    });
  }
  return scores;
}

export function hasFolds({ configuration, trials }: Choice): boolean {
  return trials[0].fold !== undefined || configuration.seedsAreFolds === true;
}

export function summaryOf(choice: Choice, metric: string): Summary | undefined {
  return summarize(scoresOf(choice, metric));
}

export function meanOf(choice: Choice, metric: string): number | undefined {
  const scores = scoresOf(choice, metric);
  return scores.length > 0 ? meanScore(scores) : undefined;
}

function choicesOf(experiment: ExperimentResults, configuration: Configuration, fixed?: number): Choice[] {
  const metric = experiment.metric?.name;
  const completed = configuration.trials.filter(({ state }) => state === "completed");
  const variants = experiment.variant === undefined ? [] : variantValues(completed);
  const open = variants.length === 0 ? [undefined] : fixed === undefined ? variants : [fixed];
  if (metric === undefined) return completed.length === 0 ? [] : [{ configuration, trials: completed }];
  return open.flatMap((variant) => {
    const trials = completed.filter((trial) => Number.isFinite(metricAt(trial, metric, variant)));
    if (trials.length === 0) return [];
    const choice: Choice = { configuration, variant, trials };
    choice.score = meanOf(choice, metric);
    return choice;
  });
}

export function absenceOf(candidates: Configuration[]): Absence {
  const trials = candidates.flatMap((candidate) => candidate.trials);
  const states = new Set(trials.map(({ state }) => state));
  if (trials.some((trial) => isUnfinished(trial) && !wasStopped(trial))) return "unfinished";
  if (states.has("completed")) return "no score";
  return (["failed", "cancelled", "pruned", "paused"] as const).find((state) => states.has(state)) ?? "not run";
}

/** The configuration's trials that gave the choice no score, finished or not. */
export function lostTrials({ configuration, trials }: Choice): TrialRecord[] {
  if (trials.length === configuration.trials.length) return [];
  const scored = new Set(trials.map(({ id }) => id));
  return configuration.trials.filter(({ id }) => !scored.has(id));
}

/** By early stopping, for good or for now. */
export function wasStopped({ state }: TrialRecord): boolean {
  return ["pruned", "paused"].includes(state);
}

/** Of a trial without a score. A crash may be the machine's doing, but a score that is not finite is the configuration's. */
export function hasDiverged({ state, steps }: TrialRecord, metric: string): boolean {
  if (state !== "failed") return state === "completed";
  return steps.findLast(({ metrics }) => Object.hasOwn(metrics, metric))?.metrics[metric] === null;
}

/** A search may try a configuration twice on one seed and fold, which makes one score and not two. */
export function entryOf(choice: Choice, metric: string): Entry {
  const all = scoresOf(choice, metric);
  const isOnce = ({ seed, fold }: Score, at: number): boolean =>
    seed !== all[at - 1]?.seed || fold !== all[at - 1]?.fold;
  if (all.length === choice.configuration.trials.length && all.every(isOnce))
    return { scores: all, planned: all.length };
  const repeats = groupBy(all, repeatOf);
  const scores = [...repeats.values()].map((same) => ({ ...same[0], value: meanScore(same) }));
  const lost = lostTrials(choice).filter((trial) => !repeats.has(repeatOf(trial)));
  const planned = new Set(choice.configuration.trials.map(repeatOf)).size;
  const mostlyFailed = 2 * lost.filter(({ state }) => state === "failed").length >= planned;
  return {
    scores,
    planned,
    unfit: mostlyFailed || lost.some((trial) => wasStopped(trial) || hasDiverged(trial, metric)),
  };
}

/** The best first, and of equals the earlier. */
export function rankChoices({ metric }: ExperimentResults, choices: Choice[]): Choice[] {
  if (!metric || choices.length < 2) return choices;
  const entries = choices.map((choice) => ({ choice, ...entryOf(choice, metric.name) }));
  return rank(entries, metric.goal).map(({ choice }) => choice);
}

/** The last step, with `metric` if one is named, of the shortest and of the longest trial. It needs their curves. */
export function lengthOf({ trials }: Pick<Choice, "trials">, metric?: string): [number, number] | undefined {
  const ends = trials.flatMap(
    ({ steps }) => (steps.findLast(({ metrics }) => Object.hasOwn(metrics, metric ?? "")) ?? steps.at(-1))?.step ?? [],
  );
  return ends.length > 0 ? extentOf(ends) : undefined;
}

/** A configuration at its best variant. A tie goes to the lowest. */
export function choiceOf(
  experiment: ExperimentResults,
  configuration: Configuration,
  variant?: number,
): Choice | undefined {
  return rankChoices(experiment, choicesOf(experiment, configuration, variant))[0];
}

export function select(experiment: ExperimentResults, options: SelectOptions = {}): Selection {
  const wanted = Object.entries(options.where ?? {}).map(([name, value]) => [name, canonicalJson(value)]);
  const candidates = experiment.configurations.filter(
    ({ key, params }) =>
      key === (options.key ?? key) &&
      wanted.every(([name, value]) => canonicalJson(parameterAt(params, name)) === value),
  );
  if (!experiment.metric && candidates.length > 1) return { experiment, candidates, ranking: [], absence: "no metric" };

  // A tie goes to the first configuration by key.
  const choices = candidates.flatMap((candidate) => choiceOf(experiment, candidate, options.variant) ?? []);
  const scored = rankChoices(experiment, choices);
  const ranking = isPopulation(experiment) ? separateLines(experiment, scored) : scored;
  return { experiment, candidates, ranking, absence: ranking.length === 0 ? absenceOf(candidates) : undefined };
}
