// The result of a trial that ended well and printed no "result" line.
import { closest } from "fastest-levenshtein";
import type { TrialJob } from "../../src/queue/queue.js";
import { TrialFailure } from "../../src/task/failures.js";
import { bestStep, type Step, type TrialResult } from "../../src/task/protocol.js";
import type { Metric } from "../../src/task/task.js";
import type { Curve } from "./curve.js";

const MOST_NAMES_SHOWN = 30;

type Entry = [name: string, value: number | null];

function stepsByName(steps: Iterable<Step>): Map<string, Step[]> {
  const series = new Map<string, Step[]>();
  for (const step of steps) {
    for (const name of Object.keys(step.metrics)) series.get(name)?.push(step) ?? series.set(name, [step]);
  }
  return series;
}

/**
 * The values that go with the best step. Loggers scatter one epoch over several steps, or count batches for one metric
 * and epochs for another, so a metric's value is the first of: the one logged together with the best; the one at the
 * same place, if it was logged as often; its only one; the last before the best.
 */
function companions(steps: Step[], scored: Step[], best: Step, curve?: Curve): Entry[] {
  const place = scored.indexOf(best);
  return [...stepsByName(steps)].flatMap(([name, series]): Entry[] => {
    const then = curve?.valueAt(best.step, name);
    if (then?.together) return [[name, then.value]];
    if (curve && !curve.isBest(best.step) && series.includes(best)) return [[name, best.metrics[name]]];
    if (series.length === scored.length) return [[name, series[place].metrics[name]]];
    if (series.length === 1) return [[name, series[0].metrics[name]]];
    return then ? [[name, then.value]] : [];
  });
}

function missingMetric({ name }: Metric, names: string[]): TrialFailure {
  if (names.includes(name)) return new TrialFailure(`"${name}" was NaN, infinite or null at every step`);
  const more = names.length > MOST_NAMES_SHOWN ? ` and ${names.length - MOST_NAMES_SHOWN} more` : "";
  const advice =
    names.length > 0
      ? `It reported ${names.slice(0, MOST_NAMES_SHOWN).join(", ")}${more}. Did you mean "${closest(name, names)}"?`
      : `It reported no metrics. Log it to wandb, TensorBoard or MLflow, add "patterns" to the sweep file, or print lines such as {"step": 1, "${name}": 0.5} on standard output.`;
  return new TrialFailure(`the trial never printed its metric "${name}" as a number. ${advice}`);
}

export interface Evidence {
  /** The trial's curve over all its attempts, in rising order. */
  steps: Step[];
  /** The last attempt's curves, the leading one first. */
  curves: Curve[];
  /** Whether the curve came as JSON lines, whose steps are whole as they stand. */
  isPlain: boolean;
}

/** The best step by the metric or, without one, the last. A segment's is its last too, which its checkpoint holds. */
export function resultOf(
  { steps, curves, isPlain }: Evidence,
  { metric, segment }: Pick<TrialJob, "metric" | "segment">,
): TrialResult {
  const scored = metric ? steps.filter(({ metrics }) => Object.hasOwn(metrics, metric.name)) : steps;
  const best = segment ? scored.at(-1) : bestStep(scored, metric);
  const entries: Entry[] = [];
  for (const curve of isPlain ? [] : curves.toReversed()) {
    const leads = curve === curves[0];
    const own = leads ? steps : [...curve.steps.values()];
    const found = metric && best ? companions(own, scored, best, leads ? curve : undefined) : lastValues(own);
    entries.push(...found, ...curve.summary);
  }
  const metrics = isPlain || curves.length === 0 ? { ...best?.metrics } : Object.fromEntries(entries);
  if (!metric) return { metrics, best_step: best?.step };
  if (typeof metrics[metric.name] !== "number") {
    const names = new Set([...stepsByName(steps).keys(), ...curves.flatMap((curve) => curve.names())]);
    throw missingMetric(metric, [...names]);
  }
  return { metrics, best_step: best?.metrics[metric.name] === metrics[metric.name] ? best.step : undefined };
}

function lastValues(steps: Step[]): Entry[] {
  return [...stepsByName(steps)].map(([name, series]) => [name, series[series.length - 1].metrics[name]]);
}
