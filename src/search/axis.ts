// One parameter as the samplers see it: a map from the unit interval, under which uniform shares give the parameter's
// own distribution. So Sobol and TPE work in a plain cube, whatever the scales and priors are.
import { canonicalJson, type Json } from "../support/json.js";
import type { Params } from "../task/task.js";
import { curveOf } from "./curve.js";
import type { Choices, Dimension, Distribution, Space } from "./space.js";

/** The shares that give one value: a single point on a continuous axis. */
export type Cell = readonly [low: number, high: number];

export interface Axis {
  /** More than one name for a nested parameter. */
  path: string[];
  /** The number of values; Infinity for a continuous or unbounded axis. */
  size: number;
  /** Whether near shares give alike values. */
  ordered: boolean;
  /** Every listed value, or a range's ends. */
  probes: Json[];
  /** For an index below a finite `size`. */
  at(index: number): Json;
  quantile(share: number): Json;
  /** Undefined for a value that the axis does not have. */
  cell(value: Json): Cell | undefined;
}

const SIGNIFICANT_DIGITS = 6;
/** Stands in for the ends of a range that has none, or never reaches them. */
const TAIL = 0.001;

/** How many of the rising `numbers` are below `limit`. */
export function countBelow(numbers: readonly number[], limit: number): number {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (numbers[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

function choiceAxis(path: string[], { values, probabilities }: Choices): Axis {
  const ordered = values.length > 2 && values.every((value) => typeof value === "number");
  const order = [...values.keys()];
  if (ordered) order.sort((a, b) => Number(values[a]) - Number(values[b]));
  const ends: number[] = [];
  for (const index of order) ends.push((ends.at(-1) ?? 0) + (probabilities?.[index] ?? 1 / values.length));
  const cells = new Map(
    order.map((index, rank) => [canonicalJson(values[index]), [ends[rank - 1] ?? 0, ends[rank]] as const]),
  );
  return {
    path,
    size: values.length,
    ordered,
    probes: values,
    at: (index) => values[index],
    quantile: (share) => values[order[Math.min(countBelow(ends, share), values.length - 1)]],
    cell: (value) => cells.get(canonicalJson(value)),
  };
}

function numberAxis(path: string[], distribution: Distribution): Axis {
  const { quantile, cdf, low, high } = curveOf(distribution);
  const q = distribution.distribution === "int_uniform" ? 1 : distribution.q;
  const bounded = "min" in distribution;
  const probesOf = (draw: (share: number) => number): number[] => (bounded ? [0, 1] : [TAIL, 1 - TAIL]).map(draw);
  const spread = quantile(0.75) - quantile(0.25);

  // Draws are rounded so that tables can show them, and so that a last-bit difference in exp() changes no trial's id.
  const tidy = (value: number): number => {
    const digits = SIGNIFICANT_DIGITS + Math.max(0, Math.floor(Math.log10(Math.abs(value) / spread)) || 0);
    return Math.min(high, Math.max(low, Number(value.toPrecision(Math.min(digits, 17)))));
  };
  // Without the rounding, 3 × 0.1 would be 0.30000000000000004.
  const multiple = (count: number): number =>
    (Number.isInteger(q) ? count * (q ?? 1) : +(count * (q ?? 1)).toPrecision(15)) + 0;
  const [first, last] = q ? [Math.round(low / q), Math.round(high / q)] : [low, high];
  const draw = (share: number): number =>
    q ? multiple(Math.min(last, Math.max(first, Math.round(quantile(share) / q)))) : tidy(quantile(share));

  return {
    path,
    size: q ? last - first + 1 : Infinity,
    ordered: true,
    probes: probesOf(draw),
    at: (index) => multiple(first + index),
    quantile: draw,
    cell(value) {
      if (typeof value !== "number") return undefined;
      if (!q) return value >= low && value <= high ? [cdf(value), cdf(value)] : undefined;
      const count = Math.round(value / q);
      return count >= first && count <= last && multiple(count) === value
        ? [cdf(value - q / 2), cdf(value + q / 2)]
        : undefined;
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

export function assemble(axes: Axis[], valueFor: (axis: Axis, index: number) => Json): Params {
  const params: Params = {};
  for (const [index, axis] of axes.entries()) {
    let group = params;
    for (let depth = 0; depth < axis.path.length - 1; depth++) {
      const name = axis.path[depth];
      if (!Object.hasOwn(group, name)) group[name] = {};
      group = group[name] as Params;
    }
    group[axis.path[axis.path.length - 1]] = valueFor(axis, index);
  }
  return params;
}

function valueAt(params: Params, path: string[]): Json {
  return path.reduce<Json>((group, name) => (group as Params | null)?.[name] ?? null, params);
}

/** Where a configuration lies, axis by axis; undefined when it is not of this space. */
export function cellsOf(axes: Axis[], params: Params): Cell[] | undefined {
  const sameKeys = canonicalJson(assemble(axes, ({ path }) => valueAt(params, path))) === canonicalJson(params);
  const cells = axes.map((axis) => axis.cell(valueAt(params, axis.path)));
  return sameKeys && cells.every((cell) => cell !== undefined) ? cells : undefined;
}

export function sizeOf(axes: Axis[]): number {
  return axes.reduce((product, { size }) => product * size, 1);
}

/** A few configurations that between them hold every listed value and each range's ends. */
export function probeConfigurations(space: Space): Params[] {
  const axes = axesOf(space);
  const count = axes.reduce((most, { probes }) => Math.max(most, probes.length), 1);
  return Array.from({ length: count }, (_, index) => assemble(axes, ({ probes }) => probes[index % probes.length]));
}
