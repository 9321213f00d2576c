// The axes and lines of the parallel coordinates. A position runs from 0 at the bottom to 1 at the top.
import { suitsLogScale } from "../../report/scale.js";
import { settingFormatter } from "../../report/wording.js";
import { compareText, distinct, extentOf } from "../../support/collections.js";
import type { Metric } from "../../task/task.js";
import { splitterOf } from "./differences.js";
import { type Field, factField, metricField, type Value } from "./fields.js";
import { hasScores, type Row } from "./rows.js";
import type { Brush } from "./view.js";

/** An axis with this few values labels each. */
const MOST_LISTED = 14;
/** The height of a label, as a share of the axis. */
const LABEL_HEIGHT = 0.065;
/** More lines than this make a solid block, and are slow to draw without a graphics card. */
const MOST_LINES = 500;
/** Where a row that lacks a parameter passes its axis. */
const ABSENT = -0.1;

export interface Axis {
  field: Field;
  /** Undefined for a value that has no place on the axis. */
  position(value: Value): number | undefined;
  ticks: { position: number; label: string }[];
  /** What was dragged over, in a form that keeps its meaning when later trials stretch the axis. */
  brush(low: number, high: number): Brush;
  /** Where a brush lies now. */
  span(brush: Brush): [low: number, high: number];
}

export interface Line {
  row: Row;
  /** A row without a score stops before the last axis. */
  positions: number[];
  /** Up to 1 for the best. Colours go by rank, so that one diverged run does not leave all the others alike. */
  rank?: number;
}

type Scale = [to: (value: number) => number, from: (place: number) => number];

/** Labels the values, and leaves out any label that would touch the one before it. */
function ticksAt(values: (number | string)[], position: Axis["position"]): Axis["ticks"] {
  let last = -Infinity;
  const kept = values.filter((value) => {
    const at = position(value) as number;
    if (at - last < LABEL_HEIGHT) return false;
    last = at;
    return true;
  });
  const [format, split] = [settingFormatter(kept), splitterOf(kept.filter((value) => typeof value === "string"))];
  return kept.map((value) => ({
    position: position(value) as number,
    label: typeof value === "string" ? split(value).join("") : format(value),
  }));
}

function smoothScale(sorted: number[], ratio: number): Scale {
  const hasZero = sorted[0] === 0;
  if (!suitsLogScale(sorted.slice(Number(hasZero)), ratio)) return [Number, Number];
  // This is a logarithm that passes through zero.
  return hasZero
    ? [(value) => Math.asinh(value / sorted[1]), (place) => sorted[1] * Math.sinh(place)]
    : [Math.log, Math.exp];
}

/** Gives every value the same room. */
function evenScale(sorted: number[]): Scale {
  const within = (at: number): number => Math.min(sorted.length - 2, Math.max(0, at));
  const gap = (at: number): number => sorted[at + 1] - sorted[at];
  return [
    (value) => {
      const at = within(sorted.findLastIndex((each) => each <= value));
      return at + (value - sorted[at]) / gap(at);
    },
    (place) => {
      const at = within(Math.floor(place));
      return sorted[at] + (place - at) * gap(at);
    },
  ];
}

function numericAxis(field: Field, sorted: number[]): Axis {
  const isListed = sorted.length <= MOST_LISTED && field.kind !== "metric";
  const smooth = smoothScale(sorted, field.kind === "metric" ? 10 : 100);
  const places = isListed ? sorted.map(smooth[0]) : [];
  const room = LABEL_HEIGHT * (places[places.length - 1] - places[0]);
  const [scale, unscale] = places.some((place, at) => place - places[at - 1] < room) ? evenScale(sorted) : smooth;
  const [least, most] = [scale(sorted[0]), scale(sorted[sorted.length - 1])];
  const place = (value: number): number => (scale(value) - least) / (most - least);
  /** The shortest number that lies within `tolerance` of a position. */
  const valueAt = (position: number, tolerance: number): number => {
    const exact = unscale(least + position * (most - least));
    const rounded = Array.from({ length: 16 }, (_, at) => Number(exact.toPrecision(at + 1)));
    return rounded.find((value) => Math.abs(place(value) - position) < tolerance) ?? exact;
  };
  const position = (value: Value): number | undefined => (typeof value === "number" ? place(value) : undefined);
  const round = sorted.every(Number.isInteger) ? Math.round : Number;
  const marked = isListed ? sorted : [0, 0.25, 0.5, 0.75, 1].map((share) => round(valueAt(share, 0.015)));
  return {
    field,
    position,
    ticks: ticksAt(marked, position),
    brush: (low, high) => [field.key, valueAt(low, 0.001), valueAt(high, 0.001)],
    span: ([, low, high]) => [place(low) || 0, place(high) || 0],
  };
}

function categoricalAxis(field: Field, values: (number | string)[]): Axis {
  values.sort((a, b) => Number(a) - Number(b) || compareText(`${a}`, `${b}`));
  const positions = new Map(values.map((value, at) => [`${value}`, (at + 0.5) / values.length]));
  const position = (value: Value): number | undefined => (value === undefined ? undefined : positions.get(`${value}`));
  const between = (low: number, high: number): string[] =>
    [...positions].flatMap(([name, at]) => (at >= low && at <= high ? name : []));
  return {
    field,
    position,
    ticks: ticksAt(values, position),
    brush(...ends) {
      const [low, high] = ends.map((end) => Number(end.toFixed(3)));
      return [field.key, low, high, between(low, high)];
    },
    span([, low, high, names = []]) {
      if (`${between(low, high)}` === `${names}`) return [low, high];
      // A new name has moved the others, and the brush goes with those that it holds.
      const [first, last] = extentOf(names.flatMap((name) => position(name) ?? []));
      return first <= last ? [first - 0.4 / values.length, last + 0.4 / values.length] : [low, high];
    },
  };
}

function axisOf(field: Field, rows: Row[]): Axis {
  const all = distinct(rows.map(field.of));
  const values = all.filter((value) => value !== undefined);
  const numbers = [...Float64Array.from(values.filter((value) => typeof value === "number")).sort()];
  const isMetric = field.kind === "metric";
  const isNumeric = numbers.length > 1 && (isMetric || numbers.length === values.length);
  const axis = isNumeric ? numericAxis(field, numbers) : categoricalAxis(field, isMetric ? numbers : values);
  if (!isMetric && values.length < all.length) axis.ticks.push({ position: ABSENT, label: "not set" });
  return axis;
}

/** The last is the metric, which colours the lines. */
export function parallelFields(inputs: Field[], metric: string): Field[] {
  return [...(inputs.length > 0 ? inputs : [factField("seed")]), metricField(metric)];
}

export function axesOf(rows: Row[], inputs: Field[], metric: string): Axis[] {
  return parallelFields(inputs, metric).map((field) =>
    axisOf(field, field.kind === "metric" ? rows.filter(hasScores) : rows),
  );
}

export const strideOf = (rows: Row[]): number => Math.max(1, Math.ceil(rows.length / MOST_LINES));

/** The best last, so that it is drawn on top. */
export function linesOf(axes: Axis[], rows: Row[], goal: Metric["goal"]): Line[] {
  const stride = strideOf(rows);
  const lines = rows
    .filter((_, at) => at % stride === 0)
    .map((row) => {
      const places = axes.map(({ field, position }) => position(field.of(row)));
      const score = hasScores(row) ? places.at(-1) : undefined;
      const positions = places.slice(0, score === undefined ? -1 : undefined).map((place) => place ?? ABSENT);
      return { row, positions, merit: score === undefined ? -1 : goal === "minimize" ? 1 - score : score };
    })
    .sort((a, b) => a.merit - b.merit);
  const merits = lines.map(({ merit }) => merit).filter((merit) => merit >= 0);
  return lines.map(({ merit, ...line }) =>
    merit < 0 ? line : { ...line, rank: (merits.lastIndexOf(merit) + 1) / merits.length },
  );
}
