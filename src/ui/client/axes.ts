// The axes of the parallel coordinates. A position runs from 0 at the bottom to 1 at the top.

import { distinct } from "../../report/collections.js";
import { suitsLogScale } from "../../report/scale.js";
import { compareText } from "../../report/wording.js";
import type { TrialSummary } from "../api.js";
import { type Field, show, type Value } from "./fields.js";

const MOST_TICKS = 8;

export interface Axis {
  field: Field;
  /** Undefined for a value that has no place on the axis. */
  position(value: Value): number | undefined;
  ticks: { position: number; label: string }[];
}

function numericAxis(field: Field, values: number[]): Axis {
  const [least, most] = [values[0], values[values.length - 1]];
  const logarithmic = suitsLogScale(values, 100);
  const [scale, unscale] = logarithmic ? [Math.log, Math.exp] : [Number, Number];
  const span = scale(most) - scale(least);
  const place = (value: number): number => (span === 0 ? 0.5 : (scale(value) - scale(least)) / span);
  const evenly = [0, 0.25, 0.5, 0.75, 1].map((share) => unscale(scale(least) + share * span));
  const isListed = values.length <= MOST_TICKS && field.kind !== "metric";
  return {
    field,
    position: (value) => (typeof value === "number" ? place(value) : undefined),
    ticks: distinct(isListed ? values : evenly).map((value) => ({
      position: place(value),
      label: show(isListed ? value : Number(value.toPrecision(logarithmic ? 2 : 3))),
    })),
  };
}

function categoricalAxis(field: Field, names: string[]): Axis {
  const positions = new Map(names.map((name, at) => [name, (at + 0.5) / names.length]));
  const stride = Math.ceil(names.length / (2 * MOST_TICKS));
  return {
    field,
    position: (value) => (value === undefined ? undefined : positions.get(show(value))),
    ticks: [...positions].filter((_, at) => at % stride === 0).map(([label, position]) => ({ label, position })),
  };
}

export function axisOf(field: Field, trials: TrialSummary[]): Axis {
  const values = distinct(trials.map(field.of)).filter((value) => value !== undefined);
  const numbers = values.filter((value) => typeof value === "number").sort((a, b) => a - b);
  const isNumeric = numbers.length > 0 && (field.kind === "metric" || numbers.length === values.length);
  return isNumeric ? numericAxis(field, numbers) : categoricalAxis(field, distinct(values.map(show)).sort(compareText));
}
