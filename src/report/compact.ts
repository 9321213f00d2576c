// Cuts results down to what their report reads, so that they are small enough to commit beside it.

import { experimentOf } from "../scoring/study.js";
import { isModule } from "../spec/report.js";
import type { SweepResults, TrialRecord } from "../store/records.js";
import type { Metrics } from "../task/task.js";
import { ownVariant, variantFields, variantsOf } from "../task/variants.js";
import { contextOf } from "./context.js";
import { choiceFor } from "./figures/lines.js";
import { layoutOf } from "./layout.js";
import { selectRows } from "./tables/rows.js";

/**
 * Each trial keeps its flat metrics, and all its scores at its own variant and at any that a row takes. Its steps
 * and its other variants keep the experiment's metric and what a figure draws.
 */
export function compactResults(results: SweepResults): SweepResults {
  const context = contextOf(results);
  const { study, spec } = context;
  const { tables, figures } = layoutOf(context);
  // Nothing tells what a module of the user's own reads.
  if ([...tables, ...figures].some(({ kind }) => isModule(kind))) return results;
  const drawn = (isCurve: boolean): (string | undefined)[] =>
    figures.filter(({ kind }) => (kind === "steps") === isCurve).flatMap(({ x, y }) => [x, y]);
  const overSteps = drawn(true);
  const objectives = [...study.values()].flatMap(({ objectives = [] }) => objectives.map(({ name }) => name));
  const overVariants = [...drawn(false), ...objectives, ...Object.keys(spec.alerts ?? {})];

  const taken = new Map<TrialRecord, Set<number | undefined>>();
  const choices = [
    ...tables.flatMap((table) => selectRows(context, table).rows.map(({ choice }) => choice)),
    ...figures.flatMap((figure) =>
      figure.kind === "family" ? figure.lines.map((line) => choiceFor(context, figure, line)) : [],
    ),
  ];
  for (const { trials, variant } of choices.flatMap((choice) => choice?.folds ?? choice ?? [])) {
    for (const trial of trials) taken.set(trial, (taken.get(trial) ?? new Set()).add(variant));
  }

  const trials = results.trials.map((trial): TrialRecord => {
    const metric = experimentOf(study, trial.experiment).metric?.name;
    const only = (metrics: Metrics, names: (string | undefined)[]): Metrics =>
      Object.fromEntries(Object.entries(metrics).filter(([name]) => name === metric || names.includes(name)));
    return {
      ...trial,
      steps: trial.steps.map(({ step, metrics }) => ({ step, metrics: only(metrics, overSteps) })),
      ...variantFields(
        trial,
        variantsOf(trial).map((each) => {
          const isWhole = each.value === ownVariant(trial) || taken.get(trial)?.has(each.value);
          return isWhole ? each : { value: each.value, metrics: only(each.metrics, overVariants) };
        }),
      ),
    };
  });
  return { ...results, trials };
}
