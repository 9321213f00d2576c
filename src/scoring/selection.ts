// Chooses a row's configuration and variant. It reads the experiment's own metric and no other, so test scores
// cannot move it.

import type { TrialRecord } from "../store/records.js";
import { distinct, own } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { ownVariant, type Variant, variantsOf } from "../task/variants.js";
import { isPopulation, separateLines } from "./lineage.js";
import { meanScore, type Score, type Summary, summarize } from "./scores.js";
import { mean } from "./statistics.js";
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

export type Absence = "not run" | "unfinished" | "failed" | "cancelled" | "pruned" | "no score" | "no metric";

export interface Selection {
  experiment: ExperimentResults;
  /** The configurations that were open to choice. */
  candidates: Configuration[];
  /** Those with a score: the most seeds first, then the best mean. The first is the choice. In a population, a line of descent stands once, at its best generation. */
  ranking: Choice[];
  /** Why there is no choice. */
  absence?: Absence;
}

export function variantAt(trial: TrialRecord, variant: number | undefined): Variant | undefined {
  return variant === undefined ? undefined : variantsOf(trial).find(({ value }) => Math.abs(value - variant) < 1e-9);
}

/** Null where the trial reported a value that was not finite, and undefined where it reported none. */
export function metricAt(trial: TrialRecord, name: string, variant?: number): number | null | undefined {
  const value = own(variantAt(trial, variant)?.metrics, name);
  if (value !== undefined) return value;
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

/** The finite values of a metric over the chosen trials. */
export function scoresOf({ trials, variant }: Choice, metric: string): Score[] {
  return trials.flatMap((trial) => {
    const value = metricAt(trial, metric, variant);
    if (typeof value !== "number" || !Number.isFinite(value)) return [];
    return { value, seed: trial.seed, fold: trial.fold, counts: variantAt(trial, variant)?.counts ?? trial.counts };
  });
}

export function summaryOf(choice: Choice, metric: string): Summary | undefined {
  return summarize(scoresOf(choice, metric));
}

export function meanOf(choice: Choice, metric: string): number | undefined {
  const scores = scoresOf(choice, metric);
  return scores.length > 0 ? meanScore(scores) : undefined;
}

function choicesOf(configuration: Configuration, metric: string | undefined, fixed?: number): Choice[] {
  const completed = configuration.trials.filter(({ state }) => state === "completed");
  const variants = variantValues(completed);
  const open = variants.length === 0 ? [undefined] : fixed === undefined ? variants : [fixed];
  if (metric === undefined) return completed.length === 0 ? [] : [{ configuration, trials: completed }];
  return open.flatMap((variant) => {
    const trials = completed.filter((trial) => Number.isFinite(metricAt(trial, metric, variant)));
    if (trials.length === 0) return [];
    return {
      configuration,
      variant,
      trials,
      score: mean(trials.map((trial) => metricAt(trial, metric, variant) as number)),
    };
  });
}

export function absenceOf(candidates: Configuration[]): Absence {
  const states = new Set(candidates.flatMap(({ trials }) => trials.map(({ state }) => state)));
  if (states.has("queued") || states.has("running")) return "unfinished";
  if (states.has("completed")) return "no score";
  return (["failed", "cancelled", "pruned"] as const).find((state) => states.has(state)) ?? "not run";
}

/** Negative when `a` is the better choice. A lucky mean of few seeds never beats a mean of more. */
export function choiceOrder({ metric }: ExperimentResults): (a: Choice, b: Choice) => number {
  const sign = metric?.goal === "minimize" ? 1 : -1;
  return (a, b) => b.trials.length - a.trials.length || sign * ((a.score ?? 0) - (b.score ?? 0));
}

/** A configuration at its best variant. Sorting is stable, so a tie goes to the lowest. */
export function choiceOf(
  experiment: ExperimentResults,
  configuration: Configuration,
  variant?: number,
): Choice | undefined {
  return choicesOf(configuration, experiment.metric?.name, variant).sort(choiceOrder(experiment))[0];
}

export function select(experiment: ExperimentResults, options: SelectOptions = {}): Selection {
  const wanted = Object.entries(options.where ?? {}).map(([name, value]) => [name, canonicalJson(value)]);
  const candidates = experiment.configurations.filter(
    ({ key, params }) =>
      key === (options.key ?? key) && wanted.every(([name, value]) => canonicalJson(own(params, name)) === value),
  );
  if (!experiment.metric && candidates.length > 1) return { experiment, candidates, ranking: [], absence: "no metric" };

  // A tie goes to the first configuration by key.
  const scored = candidates
    .flatMap((candidate) => choiceOf(experiment, candidate, options.variant) ?? [])
    .sort(choiceOrder(experiment));
  const ranking = isPopulation(experiment) ? separateLines(experiment, scored) : scored;
  return { experiment, candidates, ranking, absence: ranking.length === 0 ? absenceOf(candidates) : undefined };
}
