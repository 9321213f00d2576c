// How much each parameter matters, by functional ANOVA (Hutter et al., 2014): fit a forest of regression trees to the
// results, and measure how much its prediction varies along each parameter when all the others are averaged out.
// It needs no search space, and departs from the paper for that and for robustness:
// - Each parameter ranges over the values that were tried, evenly by rank, so its scale (linear or log) is immaterial.
// - A result that is far worse than the rest is drawn in, so one diverged run cannot decide the shares.
// - Where some configurations were stopped early, all count by their rank, and one that trained longer ranks higher.
//   Their values cannot be compared, and the survivors alone would hide the parameter that decided who was stopped.
// - A conditional parameter is never split on whether it is present, and has no say where it is absent, so it is not
//   credited with the effect of the parameter that switches it on.
import { flatten } from "../scoring/parameters.js";
import { canonicalJson, type Json } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Metric, Params } from "../task/task.js";
import { plain } from "./axis.js";
import { mean } from "./statistics.js";

const TREES = 32;
const MAX_BINS = 32;
/** Each tree sees at most this many results, which bounds the cost. */
const MAX_SAMPLE = 1000;
const MAX_DEPTH = 10;
const ABSENT = -1;

export interface Result {
  params: Params;
  value: number;
  /** The steps that it ran, if it was pruned or paused. */
  stoppedAt?: number;
}

interface Column {
  name: string;
  ordered: boolean;
  /** The number of bins. */
  size: number;
  /** By result. */
  bins: number[];
}

interface Leaf {
  value: number;
  /** By column, a bit for each bin that reaches the leaf. */
  masks: number[];
}

function columnOf(name: string, values: (Json | undefined)[]): Column {
  const keys = values.map((value) => (typeof value === "number" || value === undefined ? value : canonicalJson(value)));
  const present = [...new Map(keys.map((key, at) => [key, values[at]]))].filter(([key]) => key !== undefined);
  const numbers = new Map(present.map(([key, value]) => [key, plain(value ?? null)]));
  const levels = [...numbers.keys()];
  // A few words among many numbers, such as null for "no limit", come after them.
  const rankOf = (key: (typeof levels)[number]): number => {
    const value = numbers.get(key);
    return typeof value === "number" ? value : Number.MAX_VALUE;
  };
  const ordered = levels.filter((key) => rankOf(key) < Number.MAX_VALUE).length > 1;
  levels.sort((a, b) => rankOf(a) - rankOf(b));
  const size = Math.min(MAX_BINS, levels.length);
  const bins = new Map(levels.map((key, rank) => [key, Math.floor((rank * size) / levels.length)]));
  return { name, ordered, size, bins: keys.map((key) => bins.get(key) ?? ABSENT) };
}

function binsIn(mask: number): number[] {
  const bins: number[] = [];
  for (let rest = mask; rest !== 0; rest &= rest - 1) bins.push(31 - Math.clz32(rest & -rest));
  return bins;
}

// By bin. All splits share them, since a forest tries about 100,000.
const counts = new Int32Array(MAX_BINS);
const sums = new Float64Array(MAX_BINS);

/** The division of a column's bins that most lowers the squared error, as the mask of one side. */
function bestSplit({ bins, size, ordered }: Column, rows: number[], targets: number[]): { gain: number; mask: number } {
  const best = { gain: 0, mask: 0 };
  counts.fill(0);
  sums.fill(0);
  let total = 0;
  for (const row of rows) {
    if (bins[row] === ABSENT) return best;
    counts[bins[row]]++;
    sums[bins[row]] += targets[row];
    total += targets[row];
  }
  const order: number[] = [];
  for (let bin = 0; bin < size; bin++) if (counts[bin] > 0) order.push(bin);
  if (!ordered) order.sort((a, b) => sums[a] / counts[a] - sums[b] / counts[b]);
  for (let at = 0, count = 0, sum = 0, mask = 0; at < order.length - 1; at++) {
    count += counts[order[at]];
    sum += sums[order[at]];
    // Bins that no row has go to the nearer side.
    mask = ordered ? -1 >>> (31 - ((order[at] + order[at + 1] - 1) >> 1)) : mask | (1 << order[at]);
    const gain = sum ** 2 / count + (total - sum) ** 2 / (rows.length - count) - total ** 2 / rows.length;
    if (gain > best.gain) {
      best.gain = gain;
      best.mask = mask;
    }
  }
  return best;
}

function growTree(columns: Column[], sample: number[], targets: number[], random: Random): Leaf[] {
  // Shuffled, so that ties do not always go to the first parameter.
  const order = random.shuffled([...columns.keys()]);
  const leaves: Leaf[] = [];
  const grow = (rows: number[], masks: number[], depth: number): void => {
    let best = { gain: 1e-12, mask: 0, column: -1 };
    for (const column of depth < MAX_DEPTH && rows.length > 1 ? order : []) {
      const split = bestSplit(columns[column], rows, targets);
      if (split.gain > best.gain) best = { gain: split.gain, mask: split.mask, column };
    }
    if (best.column < 0) return void leaves.push({ value: mean(rows.map((row) => targets[row])), masks });
    const { bins } = columns[best.column];
    for (const side of [best.mask, ~best.mask]) {
      const inside = rows.filter((row) => (side >>> bins[row]) & 1);
      grow(inside, masks.with(best.column, masks[best.column] & side), depth + 1);
    }
  };
  const everything = columns.map(({ size }) => -1 >>> (32 - size));
  grow(sample, everything, 0);
  return leaves;
}

/** By column and bin, the forest's prediction averaged over all other columns. */
function marginals(columns: Column[], leaves: Leaf[]): number[][] {
  const curves = columns.map(({ size }) => new Array<number>(size).fill(0));
  for (const { value, masks } of leaves) {
    const bins = masks.map(binsIn);
    const volume = bins.reduce((product, { length }, column) => (product * length) / columns[column].size, 1);
    for (const [column, inside] of bins.entries()) {
      for (const bin of inside) curves[column][bin] += (value * volume * columns[column].size) / inside.length / TREES;
    }
  }
  return curves;
}

/** The losses from 0 to 1. None lies further above the middle four fifths than those are wide. */
function targetsOf(losses: number[]): number[] {
  const rising = losses.toSorted((a, b) => a - b);
  const tenth = Math.ceil((rising.length - 1) / 10);
  const [least, low, high, most] = [0, tenth, rising.length - 1 - tenth, rising.length - 1].map((at) => rising[at]);
  const cap = high > low ? Math.min(most, high + (high - low)) : most;
  return losses.map((loss) => (Math.min(loss, cap) - least) / (cap - least || 1));
}

/** From 0 to 1. Equal results share a rank. */
function ranksOf(results: Result[], losses: number[]): number[] {
  const steps = results.map(({ stoppedAt = Number.MAX_VALUE }) => stoppedAt);
  const compare = (a: number, b: number): number => steps[b] - steps[a] || losses[a] - losses[b] || 0;
  const order = [...results.keys()].sort(compare);
  const ranks: number[] = [];
  for (const [place, at] of order.entries()) {
    ranks[at] = place > 0 && compare(order[place - 1], at) === 0 ? ranks[order[place - 1]] : place / order.length;
  }
  return ranks;
}

/**
 * Each varying parameter's share of the variance that single parameters explain, by dotted name, the largest first.
 * The shares add up to 1. They are equal where the results show no effect, and there are none if nothing varies.
 */
export function importance(results: readonly Result[], goal: Metric["goal"] = "minimize"): Record<string, number> {
  const finite = results.filter(({ value }) => Number.isFinite(value));
  const rows = finite.map(({ params }) => new Map(flatten(params)));
  const names = new Set(rows.flatMap((row) => [...row.keys()]));
  const columns = [...names]
    .map((name) =>
      columnOf(
        name,
        rows.map((row) => row.get(name)),
      ),
    )
    .filter(({ size }) => size > 1);
  if (columns.length === 0) return {};

  const losses = finite.map(({ value }) => (goal === "maximize" ? -value : value));
  const targets = finite.some(({ stoppedAt }) => stoppedAt !== undefined) ? ranksOf(finite, losses) : targetsOf(losses);
  const random = new Random("importance");
  const leaves = Array.from({ length: TREES }, () => {
    const sample = Array.from({ length: Math.min(MAX_SAMPLE, rows.length) }, () => random.below(rows.length));
    return growTree(columns, sample, targets, random);
  });
  const variances = marginals(columns, leaves.flat()).map((curve) => {
    const centre = mean(curve);
    return mean(curve.map((value) => (value - centre) ** 2));
  });
  const total = variances.reduce((sum, variance) => sum + variance, 0);
  const shares = columns.map(
    ({ name }, at) => [name, total > 1e-20 ? variances[at] / total : 1 / columns.length] as const,
  );
  return Object.fromEntries(shares.sort((a, b) => b[1] - a[1]));
}
