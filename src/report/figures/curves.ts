// A learning curve over several trials. Its mean is of the same trials at every step, or it would jump where one ends.

import { ancestryOf, parentsIn } from "../../scoring/lineage.js";
import { repeatOf } from "../../scoring/scores.js";
import type { Choice } from "../../scoring/selection.js";
import { mean } from "../../scoring/statistics.js";
import type { ExperimentResults } from "../../scoring/study.js";
import type { TrialRecord } from "../../store/records.js";
import { distinct, extentOf, groupBy } from "../../support/collections.js";
import { isDrawable, type Point, runsOf, type Trace, thinCurve } from "./points.js";

const MOST_GAP_MARKS = 60;
const MOST_TAILS = 10;

/** Rising steps with their values, which are NaN where they cannot be drawn. */
type Curve = [step: number, value: number][];

function curveOf(trials: TrialRecord[], metric: string): Curve {
  const steps = trials
    .flatMap(({ steps }) => steps)
    .filter(({ step, metrics }) => isDrawable(step) && Object.hasOwn(metrics, metric));
  const values = new Map(
    steps.map(({ step, metrics }) => [step, isDrawable(metrics[metric]) ? metrics[metric] : Number.NaN]),
  );
  return [...values].sort(([a], [b]) => a - b);
}

/** Its values at rising steps within its range. Trials need not log at the same steps, so it is read between its own. */
function valuesAt(curve: Curve, steps: number[]): number[] {
  let at = 0;
  return steps.map((step) => {
    while (curve[at][0] < step) at++;
    const [[next, value], [previous, before]] = [curve[at], curve[at - 1] ?? curve[at]];
    return next === step ? value : before + ((value - before) * (step - previous)) / (next - previous);
  });
}

/** A step at which any curve has no value starts a new `part`, which is not joined to the last. */
function meanLine(curves: Curve[], steps: number[]): Point[] {
  let part = 0;
  const columns = curves.map((curve) => valuesAt(curve, steps));
  const points = steps.flatMap((step, at) => {
    const values = columns.map((column) => column[at]);
    const [y, [low, high]] = [mean(values), extentOf(values)];
    if (isDrawable(y)) return { x: step, y, low, high, part };
    part++;
    return [];
  });
  return thinCurve(points);
}

export function overSteps(trials: TrialRecord[], metric: string): Trace {
  const curves = [...groupBy(trials, repeatOf).values()]
    .map((own) => curveOf(own, metric))
    .filter(({ length }) => length > 0);
  const start = extentOf(curves.map((curve) => curve[0][0]))[1];
  const end = extentOf(curves.map((curve) => curve[curve.length - 1][0]))[0];
  const stepsOf = (some: Curve[], keeps: (step: number, value: number) => boolean): number[] =>
    distinct(some.flatMap((curve) => curve.filter(([step, value]) => keeps(step, value)).map(([step]) => step))).sort(
      (a, b) => a - b,
    );

  const points = meanLine(
    curves,
    stepsOf(curves, (step) => step >= start && step <= end),
  );
  const tails = curves
    .filter((curve) => curve[curve.length - 1][0] > end)
    .slice(0, MOST_TAILS)
    .map((curve) =>
      meanLine(
        [curve],
        stepsOf([curve], (step) => step >= end),
      ),
    );
  const gaps = runsOf(
    stepsOf(curves, (_, value) => Number.isNaN(value)),
    MOST_GAP_MARKS,
  ).map(([step]) => step);
  return { form: points.length > 1 || tails.length > 0 ? "line" : "dots", points, tails, gaps };
}

/** What a reader must be told of such curves. */
export function curveNotes(traces: Trace[]): string[] {
  return [
    traces.some(({ tails }) => tails?.length) &&
      "A mean ends with its shortest trial, and longer trials go on as thin lines.",
    traces.some(({ gaps }) => gaps?.length) && "A cross at the top marks steps whose value was not finite.",
  ].filter((note) => note !== false);
}

/** A member of a population has its ancestors' steps before its own. */
export function withAncestors(experiment: ExperimentResults, { configuration, trials }: Choice): TrialRecord[] {
  if (!configuration.lineage) return trials;
  const ancestors = ancestryOf(configuration, parentsIn(experiment)).slice(0, -1);
  return [...ancestors.flatMap((ancestor) => ancestor.trials), ...trials];
}
