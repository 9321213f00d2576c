// Cross-validation. Settings that were chosen on all folds have seen every fold's scores, which flatters them. So a
// table chooses again for each fold, without the scores that it then reports.

import type { TrialRecord } from "../store/records.js";
import { distinct } from "../support/collections.js";
import { variantFields } from "../task/variants.js";
import { type Choice, metricAt, type Selection, select, variantAt } from "./selection.js";
import type { Configuration, ExperimentResults } from "./study.js";

/**
 * `same-fold` is for trials that choose on a dev split and report a test split. Another fold's dev split may hold this
 * fold's test data, so only its own is read. `other-folds` is for trials that have nothing but the held-out fold.
 */
export type FoldRule = "same-fold" | "other-folds";

export const isTestMetric = (name: string): boolean => /(^|[^a-z])test([^a-z]|$)/i.test(name);

/** `test_loss` for `val_loss` or `loss`, and `test/f1` for `dev/f1`. */
export function testTwin(metric: string): string {
  const twin = metric.replace(/(?<![a-z])(dev|val|valid|validation|eval)(?![a-z])/i, "test");
  return twin === metric ? `test_${metric}` : twin;
}

export function ruleFor({ metric }: ExperimentResults, reported: string[]): FoldRule {
  return reported.some(isTestMetric) && !isTestMetric(metric?.name ?? "") ? "same-fold" : "other-folds";
}

export function foldsOf(trials: TrialRecord[]): number[] {
  return distinct(trials.flatMap(({ fold }) => fold ?? [])).sort((a, b) => a - b);
}

/** `confirm` gives more seeds to what did best on all folds, so those seeds must not count in a fold's choice. */
function hasCommonSeed(scored: Configuration[]): (trial: TrialRecord) => boolean {
  const [first, ...others] = scored.map(({ trials }) => trials.map(({ seed }) => seed));
  const common = first.filter((seed) => others.every((seeds) => seeds.includes(seed)));
  return ({ seed }) => common.length === 0 || common.includes(seed);
}

/** The trial with its scores at `variant` in place of those at its own variant. */
function scoredAt(trial: TrialRecord, variant: number | undefined): TrialRecord {
  const result = variantAt(trial, variant);
  if (!result) return trial;
  const flat = Object.entries(trial.metrics).filter(([name]) => metricAt(trial, name, variant) !== undefined);
  const metrics = { ...Object.fromEntries(flat), ...result.metrics };
  return { ...trial, ...variantFields(trial, undefined, variant), metrics, counts: result.counts ?? trial.counts };
}

/** The selection's choice as it is made and scored fold by fold. Without folds, simply its choice. */
export function crossValidated(selection: Selection, rule: FoldRule, variant?: number): Choice | undefined {
  const { experiment, candidates, ranking } = selection;
  const [overall] = ranking;
  const { metric } = experiment;
  if (!overall || !metric || overall.trials[0].fold === undefined) return overall;

  const isCommon = hasCommonSeed(ranking.map(({ configuration }) => configuration));
  const folds = foldsOf(candidates.flatMap(({ trials }) => trials)).flatMap((fold): Choice[] => {
    const isEvidence = (trial: TrialRecord): boolean =>
      isCommon(trial) && (trial.fold === fold) === (rule === "same-fold");
    const configurations = candidates.map((each) => ({ ...each, trials: each.trials.filter(isEvidence) }));
    const [chosen] = select({ ...experiment, configurations }, { variant }).ranking;
    if (!chosen) return [];
    const whole = candidates[configurations.indexOf(chosen.configuration)];
    const planned = whole.trials.filter((trial) => trial.fold === fold);
    const trials = planned.filter(
      (trial) => trial.state === "completed" && Number.isFinite(metricAt(trial, metric.name, chosen.variant)),
    );
    return [{ ...chosen, configuration: { ...whole, trials: planned }, trials }];
  });
  const trials = folds.flatMap((choice) => choice.trials.map((trial) => scoredAt(trial, choice.variant)));
  if (trials.length === 0) return undefined;
  const key = JSON.stringify(folds.map((choice) => [choice.configuration.key, choice.variant]));
  const planned = folds.flatMap(({ configuration }) => configuration.trials);
  // A fold for which nothing could be chosen is still one that the row lacks.
  const covered = foldsOf(planned);
  const lacking = overall.configuration.trials.filter(({ fold }) => !covered.includes(fold as number));
  return { configuration: { ...overall.configuration, key, trials: [...planned, ...lacking] }, trials, folds };
}
