// One parameter as the samplers see it: a map from the unit interval, under which uniform shares give the parameter's
// own distribution. So samplers work in a plain cube, whatever the scales and priors are.
import { canonicalJson, isWholeFloat, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import { quantilesOf } from "./quantiles.js";
import type { Cell, Parameter } from "./sampler.js";
import type { Choices, Dimension, Distribution, Space } from "./space.js";
import { countBelow } from "./statistics.js";

export interface Axis extends Parameter {
  /** More than one name for a nested parameter. */
  path: string[];
  /** Every listed value, or a range's ends. */
  probes: Json[];
  /** For an index below a finite `size`. */
  at(index: number): Json;
  /** The axis's own form of a value, such as 1.0 for 1. Undefined for a value that it does not have. */
  own(value: Json): Json | undefined;
  /**
   * Where a value of another sweep lies. A number outside the range gets a share outside 0 to 1, an unknown category
   * gets -1, and a value that is absent or of another kind gets NaN.
   */
  shareOf(value: Json | undefined): number;
}

/** A configuration as one value for each axis, undefined where the parameter is absent. */
export type Point = (Json | undefined)[];

const SIGNIFICANT_DIGITS = 6;
/** Stands in for the ends of a range that has none, or never reaches them. */
const TAIL = 0.001;

export function middle([low, high]: Cell): number {
  return (low + high) / 2;
}

/** With each whole float as a plain number. */
export function plain(value: Json): Json {
  if (value === null || typeof value !== "object") return value;
  if (isWholeFloat(value)) return value.$float;
  if (Array.isArray(value)) return value.map(plain);
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plain(inner)]));
}

/** Equal for equal values. It avoids JSON for numbers and text, since samplers look up thousands for a proposal. */
function keyOf(value: Json): Json {
  if (typeof value === "object") return `:${canonicalJson(value)}`;
  return typeof value === "string" && value.startsWith(":") ? `:${canonicalJson(value)}` : value;
}

function numberOf(value: Json | undefined): number {
  const number = plain(value ?? null);
  return typeof number === "number" ? number : Number.NaN;
}

/** The share of a number, from those of two or more listed ones. Where shares have no order, it is the nearest's. */
function interpolate(known: [value: number, share: number][], number: number, ordered: boolean): number {
  const scale = known[0][0] > 0 && number > 0 ? Math.log : (value: number): number => value;
  const above = Math.min(known.length - 1, Math.max(1, known.filter(([value]) => value < number).length));
  const [[low, from], [high, to]] = [known[above - 1], known[above]];
  const way = (scale(number) - scale(low)) / (scale(high) - scale(low));
  return from + (to - from) * (ordered ? way : Math.min(1, Math.max(0, Math.round(way))));
}

function choiceAxis(path: string[], { values, probabilities }: Choices): Axis {
  const plainValues = values.map(plain);
  const numeric = plainValues.every((value) => typeof value === "number");
  const ordered = values.length > 2 && numeric;
  const order = [...values.keys()];
  if (ordered) order.sort((a, b) => Number(plainValues[a]) - Number(plainValues[b]));
  const ends: number[] = [];
  for (const index of order) ends.push((ends.at(-1) ?? 0) + (probabilities?.[index] ?? 1 / values.length));
  const cells = order.map((_, rank): Cell => [ends[rank - 1] ?? 0, ends[rank]]);
  // The exact forms come last, so that they win where both 1 and 1.0 are listed.
  const ranks = new Map(
    [plainValues, values].flatMap((forms) => order.map((index, rank) => [keyOf(forms[index]), rank] as const)),
  );
  const rankOf = (value: Json): number => ranks.get(keyOf(value)) ?? ranks.get(keyOf(plain(value))) ?? -1;
  return {
    name: path.join("."),
    path,
    size: values.length,
    numeric,
    ordered,
    probes: values,
    at: (index) => values[index],
    quantile: (share) => values[order[Math.min(countBelow(ends, share), values.length - 1)]],
    cell: (value) => cells[rankOf(value)],
    own: (value) => values[order[rankOf(value)]],
    shareOf(value) {
      const cell = value === undefined ? undefined : cells[rankOf(value)];
      if (cell || !numeric) return cell ? middle(cell) : value === undefined ? Number.NaN : -1;
      const known = order.map((index, rank): [number, number] => [Number(plainValues[index]), middle(cells[rank])]);
      return interpolate(
        known.sort(([a], [b]) => a - b),
        numberOf(value),
        ordered,
      );
    },
  };
}

/** The first and last whole number of a range that is given in steps, allowing for the rounding of its ends. */
function multiplesWithin({ distribution }: Distribution, low: number, high: number): [number, number] {
  const isWhole = (end: number): boolean => Math.abs(end - Math.round(end)) <= 1e-12 * Math.abs(end);
  const [first, last] = [
    isWhole(low) ? Math.round(low) : Math.ceil(low),
    isWhole(high) ? Math.round(high) : Math.floor(high),
  ];
  // A log-normal variable comes as near to 0 as one likes, but never reaches it.
  return [distribution === "log_normal" ? 1 : first, last];
}

function numberAxis(path: string[], distribution: Distribution): Axis {
  const { quantile, cdf, low, high } = quantilesOf(distribution);
  const q = distribution.distribution === "int_uniform" ? 1 : distribution.q;
  const bounded = "min" in distribution;
  const spread = quantile(0.75) - quantile(0.25);

  // Draws are rounded so that tables can show them, and so that a last-bit difference in exp() changes no trial's id.
  const tidy = (value: number): number => {
    const digits = SIGNIFICANT_DIGITS + Math.max(0, Math.floor(Math.log10(Math.abs(value) / spread)) || 0);
    return Math.min(high, Math.max(low, Number(value.toPrecision(Math.min(digits, 17)))));
  };
  // Without the rounding, 3 × 0.1 would be 0.30000000000000004.
  const multiple = (count: number): number =>
    (Number.isInteger(q) ? count * (q ?? 1) : +(count * (q ?? 1)).toPrecision(15)) + 0;
  const [first, last] = q ? multiplesWithin(distribution, low / q, high / q) : [low, high];
  const typed = (value: number): Json => (distribution.float && Number.isInteger(value) ? { $float: value } : value);
  const draw = (share: number): Json =>
    typed(q ? multiple(Math.min(last, Math.max(first, Math.round(quantile(share) / q)))) : tidy(quantile(share)));
  const cell = (given: Json): Cell | undefined => {
    const value = plain(given);
    if (typeof value !== "number") return undefined;
    if (!q) return value >= low && value <= high ? [cdf(value), cdf(value)] : undefined;
    const count = Math.round(value / q);
    return count >= first && count <= last && multiple(count) === value
      ? [count === first ? 0 : cdf(value - q / 2), count === last ? 1 : cdf(value + q / 2)]
      : undefined;
  };

  return {
    name: path.join("."),
    path,
    size: q ? last - first + 1 : Infinity,
    numeric: true,
    ordered: true,
    probes: (bounded ? [0, 1] : [TAIL, 1 - TAIL]).map(draw),
    at: (index) => typed(multiple(first + index)),
    quantile: draw,
    cell,
    own: (value) => (cell(value) ? typed(Number(plain(value))) : undefined),
    shareOf(value) {
      const number = numberOf(value);
      if (!bounded || (number >= low && number <= high)) return Number.isNaN(number) ? number : cdf(number);
      const scale = distribution.distribution === "log_uniform" ? Math.log : (one: number): number => one;
      return Math.max(-2, Math.min(3, (scale(number) - scale(low)) / (scale(high) - scale(low))));
    },
  };
}

export function axisOf(path: string[], dimension: Dimension): Axis {
  return "values" in dimension ? choiceAxis(path, dimension) : numberAxis(path, dimension);
}

export function axesOf(space: Space, above: string[] = []): Axis[] {
  return Object.entries(space).flatMap(([name, entry]) =>
    "parameters" in entry ? axesOf(entry.parameters, [...above, name]) : [axisOf([...above, name], entry)],
  );
}

/** A parameter without a value is left out, and so is a group with none. */
export function assemble(axes: readonly Axis[], point: Point): Params {
  const params: Params = {};
  for (const [index, axis] of axes.entries()) {
    const value = point[index];
    if (value === undefined) continue;
    let group = params;
    for (let depth = 0; depth < axis.path.length - 1; depth++) {
      const name = axis.path[depth];
      if (!Object.hasOwn(group, name)) group[name] = {};
      group = group[name] as Params;
    }
    group[axis.path[axis.path.length - 1]] = value;
  }
  return params;
}
