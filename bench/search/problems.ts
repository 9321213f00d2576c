// The problems that samplers are compared on. Each has `parameters` as a sweep file would give them, `losses` for a
// configuration, and `score` for all the losses of one search.
import { paretoFront } from "../../src/scoring/pareto.js";
import { countBelow } from "../../src/search/statistics.js";
import type { Json } from "../../src/support/json.js";
import type { Params } from "../../src/task/task.js";
import { FUNCTIONS, TRADE_OFFS, type TradeOff } from "./functions.js";
import { readTables } from "./support.js";

export interface Problem {
  name: string;
  parameters: object;
  objectives?: number;
  losses(params: Params): number[];
  score(results: number[][]): number;
}

interface Table {
  name: string;
  parameters: object;
  rising: number[];
  lossOf(params: Params): number;
  everything(): Params[];
}

const least = (results: number[][]): number => Math.min(...results.map(([loss]) => loss));

/** Scored by regret: the least value found, less the function's least. */
export function functionProblems(): Problem[] {
  return Object.entries(FUNCTIONS).map(([name, { parameters, value, least: optimum }]) => ({
    name,
    parameters,
    losses: (params) => [value(params)],
    score: (results) => least(results) - optimum,
  }));
}

/** Each file is gzipped JSON: `goal`, each of the `parameters`' values, and `values`, the last parameter fastest. */
function tablesIn(folder: string): Table[] {
  return readTables<{ goal: string; parameters: Record<string, Json[]>; values: number[] }>(folder).map(
    ({ name, goal, parameters, values }) => {
      const lists = Object.entries(parameters);
      const all = values.map((value) => (goal === "maximize" ? -value : value));
      return {
        name,
        parameters: Object.fromEntries(lists.map(([name, list]) => [name, { values: list }])),
        rising: all.toSorted((a, b) => a - b),
        lossOf: (params) => all[lists.reduce((row, [name, list]) => row * list.length + list.indexOf(params[name]), 0)],
        everything: () =>
          lists.reduce<Params[]>(
            (rows, [name, list]) => rows.flatMap((row) => list.map((value) => ({ ...row, [name]: value }))),
            [{}],
          ),
      };
    },
  );
}

/** Scored by the rank of the best configuration found, where 1 is the table's best. */
export function tableProblems(folder: string): Problem[] {
  return tablesIn(folder).map(({ name, parameters, rising, lossOf }) => ({
    name,
    parameters,
    losses: (params) => [lossOf(params)],
    score: (results) => countBelow(rising, least(results)) + 1,
  }));
}

/** The log of a rough count of the network's weights. */
function sizeOf(params: Params): number {
  const { width, depth, n_units_1, n_units_2, ...others } = params as Record<string, number>;
  if (width) return Math.log2(20 * width + (depth - 1) * width * width);
  if (n_units_1) return Math.log2(20 * n_units_1 + n_units_1 * n_units_2);
  const kernels: Record<string, number> = { nor_conv_1x1: 1, nor_conv_3x3: 9 };
  return Math.log2(Object.values(others).reduce((sum, operation) => sum + (kernels[operation] ?? 0), 2));
}

/** The area that pairs of losses dominate, up to `reference`. */
function hypervolume(points: number[][], [right, top]: number[]): number {
  const inside = points.filter(([x, y]) => x < right && y < top);
  const front = paretoFront(inside, (point) => point).sort(([a], [b]) => a - b);
  return front.reduce((area, [x, y], at) => area + (right - x) * ((front[at - 1]?.[1] ?? top) - y), 0);
}

/** Two objectives, scored by hypervolume as a share of the most that is possible. A table's second one is size. */
export function frontProblems(folder: string): Problem[] {
  const tables: (TradeOff & { name: string })[] = (folder ? tablesIn(folder) : []).map(
    ({ name, parameters, rising, lossOf, everything }) => {
      const losses = (params: Params): number[] => [lossOf(params), sizeOf(params)];
      const points = everything().map(losses);
      const reference = [rising[rising.length >> 1], 1 + points.reduce((most, [, size]) => Math.max(most, size), 0)];
      return { name, parameters, losses, reference, most: hypervolume(points, reference) };
    },
  );
  return [...Object.entries(TRADE_OFFS).map(([name, problem]) => ({ name, ...problem })), ...tables].map((problem) => ({
    ...problem,
    objectives: 2,
    score: (results) => hypervolume(results, problem.reference) / problem.most,
  }));
}
