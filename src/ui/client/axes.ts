// The axes of the parallel coordinates. A position runs from 0 at the bottom to 1 at the top.

import { suitsLogScale } from "../../report/scale.js";
import { settingFormatter } from "../../report/wording.js";
import { compareText, distinct, extentOf } from "../../support/collections.js";
import type { Row } from "../api.js";
import type { Field, Value } from "../view/fields.js";
import type { Brush } from "../view/view.js";

const MOST_LISTED = 8;
/** The height of a label, as a share of the axis. */
const LABEL_HEIGHT = 0.065;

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

/** Labels the values, and leaves out any label that would touch the one before it. */
function ticksAt(values: (number | string)[], position: Axis["position"]): Axis["ticks"] {
  const format = settingFormatter(values);
  let last = -Infinity;
  return values.flatMap((value) => {
    const at = position(value) as number;
    if (at - last < LABEL_HEIGHT) return [];
    last = at;
    return { position: at, label: typeof value === "string" ? value : format(value) };
  });
}

function numericAxis(field: Field, values: number[]): Axis {
  const [scale, unscale] = suitsLogScale(values, 100) ? [Math.log, Math.exp] : [Number, Number];
  const [least, most] = extentOf(values).map(scale);
  const place = (value: number): number => (scale(value) - least) / (most - least);
  /** The shortest number that lies within `tolerance` of a position. */
  const valueAt = (position: number, tolerance: number): number => {
    const exact = unscale(least + position * (most - least));
    const rounded = Array.from({ length: 16 }, (_, at) => Number(exact.toPrecision(at + 1)));
    return rounded.find((value) => Math.abs(place(value) - position) < tolerance) ?? exact;
  };
  const position = (value: Value): number | undefined => (typeof value === "number" ? place(value) : undefined);
  const isListed = values.length <= MOST_LISTED && field.kind !== "metric";
  const marked = isListed
    ? values.sort((a, b) => a - b)
    : [0, 0.25, 0.5, 0.75, 1].map((share) => valueAt(share, 0.015));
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

export function axisOf(field: Field, rows: Row[]): Axis {
  const values = distinct(rows.map(field.of)).filter((value) => value !== undefined);
  const numbers = values.filter((value) => typeof value === "number");
  const isNumeric = numbers.length > 1 && (field.kind === "metric" || numbers.length === values.length);
  return isNumeric ? numericAxis(field, numbers) : categoricalAxis(field, field.kind === "metric" ? numbers : values);
}
