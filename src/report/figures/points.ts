// The points of one line, for each kind of figure.

import { parameterAt } from "../../scoring/parameters.js";
import { type Choice, meanOf, rankChoices, type Selection, summaryOf, variantValues } from "../../scoring/selection.js";
import { compareText, distinct, groupBy } from "../../support/collections.js";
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
  /** Points of different parts are not joined. */
  part?: number;
}

export interface Trace {
  /** A level is a model that does not depend on x; dots are not joined. */
  form: "line" | "level" | "dots";
  points: Point[];
  /** Single trials, where they outlast the mean. */
  tails?: Point[][];
  /** Steps whose value was not finite. */
  gaps?: number[];
}

/** Beyond this size, or below its inverse, the arithmetic of an axis overflows. */
const LARGEST = 1e150;

export function isDrawable(value: unknown): value is number {
  return typeof value === "number" && (value === 0 || (Math.abs(value) < LARGEST && Math.abs(value) > 1 / LARGEST));
}

/** The choice's mean as every table has it. */
function scorePoint(x: number | string, choice: Choice, metric: string): Point[] {
  const { mean: y, range: [low, high] = [] } = summaryOf(choice, metric) ?? {};
  const isPlaced = typeof x === "string" || isDrawable(x);
  return isPlaced && isDrawable(y) && isDrawable(low) && isDrawable(high) ? [{ x, y, low, high }] : [];
}

function lineOf(points: Point[]): Trace {
  return { form: points.length > 1 ? "line" : "dots", points };
}

/** Cuts `items` into at most `most` runs of neighbours. */
export function runsOf<T>(items: T[], most: number): T[][] {
  const size = Math.ceil(items.length / most) || 1;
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

export function overVariants(choice: Choice, y: string, x: string | undefined): Trace {
  const { trials } = choice;
  const variants = variantValues(trials);
  if (x === undefined && variants.length === 0) return { form: "level", points: scorePoint(0, choice, y) };
  const pointAt = (variant?: number): Point[] => {
    const position = x === undefined ? Number(variant) : Number(meanOf({ ...choice, variant }, x));
    return scorePoint(position, { ...choice, variant }, y);
  };
  return lineOf(variants.length === 0 ? pointAt() : variants.flatMap(pointAt));
}

export function overFamily(choice: Choice, pattern: string): Trace {
  const [prefix, suffix] = pattern.split("*");
  const points = distinct(choice.trials.flatMap(({ metrics }) => Object.keys(metrics)))
    .filter((name) => name.startsWith(prefix) && name.endsWith(suffix) && name.length >= pattern.length)
    .flatMap((name) => scorePoint(Number(name.slice(prefix.length, name.length - suffix.length)), choice, name));
  return lineOf(thinCurve(points.sort((a, b) => Number(a.x) - Number(b.x))));
}

/** At each value of the parameter, the choice that would be made were it fixed there. */
export function overParameter({ experiment, ranking }: Selection, y: string, parameter: string): Trace {
  const settingOf = ({ configuration }: Choice): Json => parameterAt(configuration.params, parameter) ?? null;
  const having = ranking.filter(({ configuration }) => parameterAt(configuration.params, parameter) !== undefined);
  if (having.length === 0) return { form: "level", points: scorePoint(0, ranking[0], y) };
  const best = [...groupBy(having, (choice) => canonicalJson(settingOf(choice))).values()].map(([first]) => first);

  if (!best.every((choice) => typeof settingOf(choice) === "number")) {
    const settings = best.slice(0, MOST_CATEGORIES).map(settingOf);
    const labels = distinctLabels(settings.map(settingFormatter(settings)));
    const points = labels.flatMap((label, at) => scorePoint(label, best[at], y));
    return { form: "dots", points: points.sort((a, b) => compareText(`${a.x}`, `${b.x}`)) };
  }
  best.sort((a, b) => Number(settingOf(a)) - Number(settingOf(b)));
  const points = runsOf(best, MOST_POINTS)
    .map((run) => rankChoices(experiment, run)[0])
    .flatMap((choice) => scorePoint(Number(settingOf(choice)), choice, y));
  // The values of a random search differ in every other parameter too, so a line through them would mean nothing.
  const isSlice = best.length < having.length || experiment.searched.length <= 1;
  return isSlice && points.length <= MOST_CATEGORIES ? lineOf(points) : { form: "dots", points };
}
