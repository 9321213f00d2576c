// Cuts results down to what their report reads, so that they are small enough to commit beside it.
import type { SweepResults, TrialRecord } from "../store/records.js";
import type { Metrics } from "../task/task.js";
import { contextOf } from "./context.js";
import { layoutOf } from "./layout.js";
import { select } from "./selection.js";
import { experimentOf } from "./study.js";

/**
 * Each trial keeps its flat metrics, and all its scores at its own threshold and at any that a row takes. Its steps
 * and its other thresholds keep the experiment's metric and what a figure draws.
 */
export function compactResults(results: SweepResults): SweepResults {
  const context = contextOf(results);
  const { study, spec } = context;
  const { tables, figures } = layoutOf(context);
  const drawn = (...kinds: string[]): (string | undefined)[] =>
    figures.filter(({ kind }) => kinds.includes(kind)).flatMap(({ x, y }) => [x, y]);
  const overSteps = drawn("steps");
  const overThresholds = [...drawn("thresholds", "parameter"), ...Object.keys(spec.alerts ?? {})];

  const taken = new Map<TrialRecord, Set<number | undefined>>();
  const picks = [
    ...tables.flatMap(({ rows, tau }) => rows.map((row) => ({ ...row, tau }))),
    ...figures.flatMap(({ kind, lines, tau }) => (kind === "family" ? lines.map((line) => ({ ...line, tau })) : [])),
  ];
  for (const { experiment, where, tau } of picks) {
    const [choice] = select(experimentOf(study, experiment), { where, tau }).ranking;
    for (const trial of choice?.trials ?? []) taken.set(trial, (taken.get(trial) ?? new Set()).add(choice.tau));
  }

  const trials = results.trials.map((trial): TrialRecord => {
    const metric = experimentOf(study, trial.experiment).metric?.name;
    const only = (metrics: Metrics, names: (string | undefined)[]): Metrics =>
      Object.fromEntries(Object.entries(metrics).filter(([name]) => name === metric || names.includes(name)));
    return {
      ...trial,
      steps: trial.steps.map(({ step, metrics }) => ({ step, metrics: only(metrics, overSteps) })),
      by_tau: trial.by_tau?.map((result) => {
        const isWhole = result.tau === trial.tau || taken.get(trial)?.has(result.tau);
        return isWhole ? result : { tau: result.tau, metrics: only(result.metrics, overThresholds) };
      }),
    };
  });
  return { ...results, trials };
}
