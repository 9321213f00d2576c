// The points of one line, for each kind of figure.

import { ancestryOf, parentsIn } from "../../scoring/lineage.js";
import { parameterAt } from "../../scoring/parameters.js";
import { type Choice, metricAt, rankChoices, type Selection, variantValues } from "../../scoring/selection.js";
import { mean } from "../../scoring/statistics.js";
import type { ExperimentResults } from "../../scoring/study.js";
import type { LineKind } from "../../spec/report.js";
import type { TrialRecord } from "../../store/records.js";
import { compareText, distinct, extentOf, groupBy } from "../../support/collections.js";
import { canonicalJson, type Json } from "../../support/json.js";
import { settingFormatter } from "../wording.js";
import { distinctLabels } from "./style.js";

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

/** Beyond this size, or below its inverse, the arithmetic of an axis overflows. */
const LARGEST = 1e150;

export function isDrawable(value: unknown): value is number {
  return typeof value === "number" && (value === 0 || (Math.abs(value) < LARGEST && Math.abs(value) > 1 / LARGEST));
}

function pointOf(x: number | string, values: unknown[]): Point[] {
  const finite = values.filter(isDrawable);
  if (finite.length === 0 || (typeof x === "number" && !isDrawable(x))) return [];
  const [low, high] = extentOf(finite);
  return [{ x, y: mean(finite), low, high }];
}

function valuesOf({ trials, variant }: Pick<Choice, "trials" | "variant">, metric: string): unknown[] {
  return trials.map((trial) => metricAt(trial, metric, variant));
}

function lineOf(points: Point[]): Trace {
  return { form: points.length > 1 ? "line" : "dots", points };
}

/** Cuts `items` into at most `most` runs of neighbours. */
function runsOf<T>(items: T[], most: number): T[][] {
  const size = Math.ceil(items.length / most);
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

/** Fewer points with the same outline: the ends stay, and the extremes of the line and its band in each stretch. */
export function thinCurve<T extends Omit<Point, "x">>(points: T[]): T[] {
  if (points.length <= MOST_POINTS) return points;
  const heights = [({ y }: T) => y, ({ y }: T) => -y, ({ high }: T) => high, ({ low }: T) => -low];
  const extremes = runsOf(points, MOST_POINTS / 2).flatMap((run) =>
    heights.map((height) => run.reduce((top, point) => (height(point) > height(top) ? point : top))),
  );
  const kept = new Set([points[0], ...extremes, points.at(-1)]);
  return points.filter((point) => kept.has(point));
}

function overVariants(choice: Choice, y: string, x: string | undefined): Trace {
  const { trials } = choice;
  const variants = variantValues(trials);
  if (x === undefined && variants.length === 0) return { form: "level", points: pointOf(0, valuesOf(choice, y)) };
  const pointAt = (variant?: number): Point[] => {
    const position = x === undefined ? Number(variant) : mean(valuesOf({ trials, variant }, x).filter(isDrawable));
    return pointOf(position, valuesOf({ trials, variant }, y));
  };
  return lineOf(variants.length === 0 ? pointAt() : variants.flatMap(pointAt));
}

function overFamily(choice: Choice, pattern: string): Trace {
  const [prefix, suffix] = pattern.split("*");
  const points = distinct(choice.trials.flatMap(({ metrics }) => Object.keys(metrics)))
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix) && name.length >= pattern.length)
    .flatMap((name) => pointOf(Number(name.slice(prefix.length, name.length - suffix.length)), valuesOf(choice, name)));
  return lineOf(thinCurve(points.sort((a, b) => Number(a.x) - Number(b.x))));
}

export function overSteps(trials: TrialRecord[], y: string): Trace {
  const steps = trials.flatMap((trial) => trial.steps).filter(({ metrics }) => isDrawable(metrics[y]));
  const inOrder = [...groupBy(steps, ({ step }) => step)].sort(([a], [b]) => a - b);
  const points = inOrder.flatMap(([step, seeds]) =>
    pointOf(
      step,
      seeds.map(({ metrics }) => metrics[y]),
    ),
  );
  return lineOf(thinCurve(points));
}

/** At each value of the parameter, the choice that would be made were it fixed there. */
function overParameter({ experiment, ranking }: Selection, y: string, parameter: string): Trace {
  const settingOf = ({ configuration }: Choice): Json => parameterAt(configuration.params, parameter) ?? null;
  const having = ranking.filter(({ configuration }) => parameterAt(configuration.params, parameter) !== undefined);
  if (having.length === 0) return { form: "level", points: pointOf(0, valuesOf(ranking[0], y)) };
  const best = [...groupBy(having, (choice) => canonicalJson(settingOf(choice))).values()].map(([first]) => first);

  if (!best.every((choice) => typeof settingOf(choice) === "number")) {
    const settings = best.slice(0, MOST_CATEGORIES).map(settingOf);
    const labels = distinctLabels(settings.map(settingFormatter(settings)));
    const points = labels.flatMap((label, at) => pointOf(label, valuesOf(best[at], y)));
    return { form: "dots", points: points.sort((a, b) => compareText(`${a.x}`, `${b.x}`)) };
  }
  best.sort((a, b) => Number(settingOf(a)) - Number(settingOf(b)));
  const points = runsOf(best, MOST_POINTS)
    .map((run) => rankChoices(experiment, run)[0])
    .flatMap((choice) => pointOf(Number(settingOf(choice)), valuesOf(choice, y)));
  // The values of a random search differ in every other parameter too, so a line through them would mean nothing.
  const isSlice = best.length < having.length || experiment.searched.length <= 1;
  return isSlice && points.length <= MOST_CATEGORIES ? lineOf(points) : { form: "dots", points };
}

/** A member of a population has its ancestors' steps before its own. */
export function withAncestors(experiment: ExperimentResults, { configuration, trials }: Choice): TrialRecord[] {
  if (!configuration.lineage) return trials;
  const ancestors = ancestryOf(configuration, parentsIn(experiment)).slice(0, -1);
  return [...ancestors.flatMap((ancestor) => ancestor.trials), ...trials];
}

export function traceOf(kind: LineKind, x: string | undefined, y: string, selection: Selection, choice: Choice): Trace {
  switch (kind) {
    case "thresholds":
      return overVariants(choice, y, x);
    case "family":
      return overFamily(choice, y);
    case "steps":
      return overSteps(withAncestors(selection.experiment, choice), y);
    case "parameter":
      return overParameter(selection, y, x ?? "");
  }
}
