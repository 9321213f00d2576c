// The points of one line, for each kind of figure.
import type { FigureSpec } from "../../spec/report.js";
import type { TrialRecord } from "../../store/records.js";
import { canonicalJson, type Json } from "../../support/json.js";
import { type Choice, choiceOrder, metricAt, type Selection, thresholdsOf } from "../selection.js";
import { mean } from "../statistics.js";
import { groupBy, own } from "../study.js";
import { compareText, distinct, formatSetting } from "../wording.js";

/** More than a figure of this size can show. */
const MOST_POINTS = 300;
const MOST_CATEGORIES = 20;

/** A mean over seeds, with the lowest and the highest seed. */
export interface Point {
  x: number | string;
  y: number;
  low: number;
  high: number;
}

export interface Trace {
  /** A level is a model that does not depend on x; dots are not joined. */
  form: "line" | "level" | "dots";
  points: Point[];
}

const isScore = (value: unknown): value is number => Number.isFinite(value);

function pointOf(x: number | string, values: unknown[]): Point[] {
  const finite = values.filter(isScore);
  if (finite.length === 0 || (typeof x === "number" && !isScore(x))) return [];
  return [{ x, y: mean(finite), low: Math.min(...finite), high: Math.max(...finite) }];
}

function valuesOf({ trials, tau }: Pick<Choice, "trials" | "tau">, metric: string): unknown[] {
  return trials.map((trial) => metricAt(trial, metric, tau));
}

function lineOf(points: Point[]): Trace {
  return { form: points.length > 1 ? "line" : "dots", points };
}

/** Cuts `items` into at most MOST_POINTS runs of neighbours, and keeps one of each. */
function thin<T>(items: T[], keep: (run: T[]) => T): T[] {
  const size = Math.ceil(items.length / MOST_POINTS);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) =>
    keep(items.slice(at * size, (at + 1) * size)),
  );
}

function overThresholds(choice: Choice, y: string, x: string | undefined): Trace {
  const { trials } = choice;
  const thresholds = thresholdsOf(trials);
  if (x === undefined && thresholds.length === 0) return { form: "level", points: pointOf(0, valuesOf(choice, y)) };
  const pointAt = (tau?: number): Point[] => {
    const position = x === undefined ? Number(tau) : mean(valuesOf({ trials, tau }, x).filter(isScore));
    return pointOf(position, valuesOf({ trials, tau }, y));
  };
  return lineOf(thresholds.length === 0 ? pointAt() : thresholds.flatMap(pointAt));
}

function overFamily(choice: Choice, pattern: string): Trace {
  const [prefix, suffix] = pattern.split("*");
  const points = distinct(choice.trials.flatMap(({ metrics }) => Object.keys(metrics)))
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix) && name.length >= pattern.length)
    .flatMap((name) => pointOf(Number(name.slice(prefix.length, name.length - suffix.length)), valuesOf(choice, name)));
  return lineOf(points.sort((a, b) => Number(a.x) - Number(b.x)));
}

export function overSteps(trials: TrialRecord[], y: string): Trace {
  const steps = trials.flatMap((trial) => trial.steps).filter(({ metrics }) => isScore(metrics[y]));
  const inOrder = [...groupBy(steps, ({ step }) => step)].sort(([a], [b]) => a - b);
  const kept = thin(inOrder, (run) => run[run.length - 1]);
  return lineOf(
    kept.flatMap(([step, seeds]) =>
      pointOf(
        step,
        seeds.map(({ metrics }) => metrics[y]),
      ),
    ),
  );
}

/** At each value of the parameter, the choice that would be made were it fixed there. */
function overParameter({ experiment, ranking }: Selection, y: string, parameter: string): Trace {
  const settingOf = ({ configuration }: Choice): Json => own(configuration.params, parameter) ?? null;
  const having = ranking.filter(({ configuration }) => Object.hasOwn(configuration.params, parameter));
  if (having.length === 0) return { form: "level", points: pointOf(0, valuesOf(ranking[0], y)) };
  const best = [...groupBy(having, (choice) => canonicalJson(settingOf(choice))).values()].map(([first]) => first);

  if (!best.every((choice) => typeof settingOf(choice) === "number")) {
    const points = best
      .slice(0, MOST_CATEGORIES)
      .flatMap((choice) => pointOf(formatSetting(settingOf(choice)), valuesOf(choice, y)));
    return { form: "dots", points: points.sort((a, b) => compareText(`${a.x}`, `${b.x}`)) };
  }
  best.sort((a, b) => Number(settingOf(a)) - Number(settingOf(b)));
  const points = thin(best, (run) => run.sort(choiceOrder(experiment))[0]).flatMap((choice) =>
    pointOf(Number(settingOf(choice)), valuesOf(choice, y)),
  );
  // The values of a random search differ in every other parameter too, so a line through them would mean nothing.
  const isSlice = best.length < having.length || experiment.searched.length <= 1;
  return isSlice && points.length <= MOST_CATEGORIES ? lineOf(points) : { form: "dots", points };
}

/** `selection` must have a choice. */
export function traceOf({ kind, x }: FigureSpec, y: string, selection: Selection): Trace {
  const [choice] = selection.ranking;
  switch (kind) {
    case "thresholds":
      return overThresholds(choice, y, x);
    case "family":
      return overFamily(choice, y);
    case "steps":
      return overSteps(choice.trials, y);
    case "parameter":
      return overParameter(selection, y, x ?? "");
  }
}
