// The result of a trial that ended well and printed no "result" line.
import { closest } from "fastest-levenshtein";
import type { TrialJob } from "../../src/queue/queue.js";
import { TrialFailure } from "../../src/task/failures.js";
import { goalOf } from "../../src/task/goals.js";
import { bestStep, type Step, type TrialResult } from "../../src/task/protocol.js";
import type { Metric, Metrics, Summary } from "../../src/task/task.js";
import type { Curve } from "./curve.js";

const MOST_NAMES_SHOWN = 30;

/** What wandb's `define_metric` can make of a metric's values. */
const AGGREGATES: Record<string, (values: number[]) => number> = {
  min: (values) => values.reduce((least, value) => Math.min(least, value)),
  max: (values) => values.reduce((most, value) => Math.max(most, value)),
  mean: (values) => values.reduce((sum, value) => sum + value) / values.length,
  first: (values) => values[0],
  last: (values) => values[values.length - 1],
};

export interface Evidence {
  /** The trial's curve over all its attempts, in rising order. */
  steps: Step[];
  /** The last attempt's curves, the leading one first. */
  curves: Curve[];
  /** Whether the curve came as JSON lines, whose steps are whole as they stand. */
  isPlain: boolean;
  /** How such a curve is scored if neither the sweep file nor the program says. */
  usual: Summary;
  /** The kinds of aggregate that the program asked wandb for, by a name or a pattern. */
  aggregates: Map<string, string[]>;
  /** The sweep's metric, if it came as text. */
  quoted?: string;
  fault?: string;
}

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

function lastValues(steps: Step[]): Entry[] {
  return [...stepsByName(steps)].map(([name, series]) => [name, series[series.length - 1].metrics[name]]);
}

/** The mean of each name that came with every value of the metric. One that was ever not finite has none. */
function means(scored: Step[]): Entry[] {
  return [...stepsByName(scored)].flatMap(([name, series]): Entry[] => {
    const values = series.map(({ metrics }) => metrics[name]);
    if (series.length < scored.length || name === "epoch") return [];
    return [[name, values.includes(null) ? null : AGGREGATES.mean(values as number[])]];
  });
}

/** What `define_metric` said of a name: itself, or else the longest pattern. Only a final `*` is a wildcard. */
function kindsFor(name: string, aggregates: Evidence["aggregates"]): string[] {
  const patterns = [...aggregates.keys()].filter((key) => key.endsWith("*") && name.startsWith(key.slice(0, -1)));
  const kinds = aggregates.get(name) ?? aggregates.get(patterns.sort((a, b) => b.length - a.length)[0]) ?? [];
  return kinds;
}

/** Each as `NAME.KIND`, and under the plain name if it is the only kind. */
function aggregated({ steps, aggregates }: Evidence, scoredName?: string): Entry[] {
  return [...stepsByName(aggregates.size > 0 ? steps : [])].flatMap(([name, series]) => {
    const values = series.flatMap(({ metrics }) => metrics[name] ?? []);
    const kinds = kindsFor(name, aggregates).filter((kind) => values.length > 0 && Object.hasOwn(AGGREGATES, kind));
    const entries = kinds.map((kind): Entry => [`${name}.${kind}`, AGGREGATES[kind](values)]);
    return kinds.length === 1 && name !== scoredName ? [...entries, [name, entries[0][1]] as Entry] : entries;
  });
}

function missingMetric({ name }: Metric, summary: Summary, { steps, curves, quoted }: Evidence): TrialFailure {
  const names = [...new Set([...stepsByName(steps).keys(), ...curves.flatMap((curve) => curve.names())])];
  if (names.includes(name)) {
    const hasNumber = steps.some(({ metrics }) => typeof metrics[name] === "number");
    const where = !hasNumber ? "every step" : summary === "mean" ? "some step" : "its last step, which is its score";
    return new TrialFailure(`"${name}" was NaN, infinite or null at ${where}`);
  }
  if (quoted !== undefined) {
    return new TrialFailure(
      `the trial gave "${name}" as the text ${JSON.stringify(quoted)}, in quotes. Give it as a number, as with float(…).`,
    );
  }
  const more = names.length > MOST_NAMES_SHOWN ? ` and ${names.length - MOST_NAMES_SHOWN} more` : "";
  const advice =
    names.length > 0
      ? `It reported ${names.slice(0, MOST_NAMES_SHOWN).join(", ")}${more}. Did you mean "${closest(name, names)}"?`
      : `It reported no metrics. Log it to wandb, TensorBoard, MLflow or a CSV file, add "patterns" to the sweep file, or print lines such as {"step": 1, "${name}": 0.5} on standard output.`;
  return new TrialFailure(`the trial never printed its metric "${name}" as a number. ${advice}`);
}

/** A made-up value that a program logs until it has a real one: -1 among others that are positive, or an error of 0. */
function placeholderIn(scored: Step[], { name }: Metric): number | undefined {
  const values = scored.map(({ metrics }) => metrics[name] ?? Number.POSITIVE_INFINITY);
  const [first, second] = values;
  const real = values.filter((value) => value !== first);
  if (real.length === 0 || real.some((value) => value <= 0)) return undefined;
  const [isError, isLoss] = [goalOf(name) === "minimize", /loss/i.test(name)];
  // A reward may come back to -1 and an error to 0, and an error that starts at 0 may only grow.
  const recurs = values.lastIndexOf(first) > values.indexOf(real[0]);
  if (first === -1) return isError || !recurs ? first : undefined;
  const falls = real[real.length - 1] <= real[0];
  return first === 0 && (isLoss ? falls || second === 0 : isError && falls && !recurs) ? first : undefined;
}

/** The steps that may decide the score. */
function candidates({ steps, curves }: Evidence, metric: Metric): Step[] {
  const all = steps.filter(({ metrics }) => Object.hasOwn(metrics, metric.name));
  const scored = curves[0]?.closingScores.without(all, metric.name) ?? all;
  const placeholder = placeholderIn(scored, metric);
  return scored.filter(({ metrics }) => metrics[metric.name] !== placeholder);
}

/** The values that were logged once, when the training was over. */
function closingValues({ steps, curves, isPlain }: Evidence, { name: scoredName }: Metric): Entry[] {
  const sources = curves.length > 0 ? curves : [undefined];
  return sources.toReversed().flatMap((curve): Entry[] => {
    const leads = curve === sources[0];
    const series = [...stepsByName(leads || !curve ? steps : curve.steps.values())];
    const once = series.filter(
      ([name, { length }]) => length === 1 && name !== scoredName && (!leads || curve?.isClosing(name)),
    );
    const values = once.map(([name, [step]]): Entry => [name, step.metrics[name]]);
    return isPlain && !leads ? [] : [...values, ...(curve?.summary ?? [])];
  });
}

function isScoreOfModel(name: string): boolean {
  return (
    !/best|runtime|latency|throughput|cost/i.test(name) && (/test|holdout/i.test(name) || goalOf(name) !== undefined)
  );
}

/**
 * A score that was logged once, at the end, is the last model's. It stands as `last.NAME` beside that model's own value
 * of the metric, and under its plain name only if that model is also the best.
 */
function setLastModelApart(metrics: Metrics, closing: Entry[], last: Step, name: string): Metrics {
  const scores = closing.filter(([other]) => other !== name && isScoreOfModel(other));
  if (scores.length === 0) return metrics;
  const isBest = metrics[name] === last.metrics[name];
  const kept = Object.entries(metrics).filter(([other]) => isBest || !scores.some(([score]) => score === other));
  const apart = [[name, last.metrics[name]], ...scores].map(([other, value]) => [`last.${other}`, value]);
  return Object.fromEntries([...kept, ...apart]);
}

/** The rule for the sweep's metric. A program's own `define_metric` may also turn the goal round, or ask for the first. */
function ruleFor(metric: Metric, { aggregates, usual }: Evidence): Metric & { summary: Summary; isFirst?: boolean } {
  if (metric.summary) return { ...metric, summary: metric.summary };
  const [, base, suffix] = /^(.*)\.(min|max|mean|last)$/.exec(metric.name) ?? [];
  const isAggregate = base !== undefined && kindsFor(base, aggregates).includes(suffix);
  const name = isAggregate ? base : metric.name;
  const kinds = isAggregate ? [suffix] : kindsFor(name, aggregates);
  const kind = kinds.length > 1 ? kinds.find((one) => metric.goal.startsWith(one)) : kinds[0];
  if (kind === "min" || kind === "max") return { name, goal: `${kind}imize`, summary: "best" };
  return {
    name,
    goal: metric.goal,
    summary: kind === "mean" || kind === "best" ? kind : usual,
    isFirst: kind === "first",
  };
}

/** The values of every curve that go with `chosen`, or without it their last ones. */
function gather({ steps, curves, isPlain }: Evidence, scored: Step[], chosen: Step | undefined): Entry[] {
  if (isPlain || curves.length === 0) return chosen ? Object.entries(chosen.metrics) : lastValues(steps);
  return curves.toReversed().flatMap((curve) => {
    const leads = curve === curves[0];
    const own = leads ? steps : [...curve.steps.values()].sort((a, b) => a.step - b.step);
    return [
      ...(chosen ? companions(own, scored, chosen, leads ? curve : undefined) : lastValues(own)),
      ...curve.summary,
    ];
  });
}

/** A segment's result is its last step whatever the rule, since that is what its checkpoint holds. */
export function resultOf(evidence: Evidence, { metric, segment }: Pick<TrialJob, "metric" | "segment">): TrialResult {
  const { steps, curves, isPlain, fault } = evidence;
  if (fault) throw new TrialFailure(fault);
  if (!metric) {
    const metrics = Object.fromEntries([...gather(evidence, steps, undefined), ...aggregated(evidence)]);
    return { metrics, best_step: steps.at(-1)?.step };
  }
  const rule = ruleFor(segment ? { ...metric, summary: "last" } : metric, evidence);
  const { name, summary } = rule;
  const scored = candidates(evidence, rule);
  const last = scored.at(-1);
  const chosen = summary === "best" ? bestStep(scored, rule) : scored.at(rule.isFirst ? 0 : -1);
  const closing = closingValues(evidence, rule);
  // The program's own word on its metric stands, unless the sweep file asks for a rule that its steps can answer.
  const stated = metric.summary && last ? undefined : curves[0]?.summary.get(metric.name);
  const overall = summary === "mean" ? means(scored) : [];
  const score = stated ?? (summary === "mean" ? new Map(overall).get(name) : chosen?.metrics[name]);
  if (typeof score !== "number") throw missingMetric(rule, summary, evidence);
  let metrics: Metrics = Object.fromEntries([
    ...gather(evidence, scored, summary === "best" || isPlain || segment ? chosen : undefined),
    ...closing,
    ...overall,
    ...aggregated(evidence, name),
    [metric.name, score],
  ]);
  const isAtStep = summary !== "mean" && chosen?.metrics[name] === score;
  if (summary === "best" && isAtStep && last && scored.length > 1) {
    // A closing line may state the metric of the model that it tested.
    const stating = steps.findLast(
      ({ metrics }) => Object.hasOwn(metrics, name) && closing.some(([other]) => Object.hasOwn(metrics, other)),
    );
    metrics = setLastModelApart(
      { ...metrics, [name]: score },
      closing,
      stating && stating.step > last.step ? stating : last,
      name,
    );
  }
  return { metrics, best_step: isAtStep ? chosen?.step : undefined, ...(summary !== "best" && { summary }) };
}
