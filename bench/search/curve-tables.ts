// A table of real learning curves is gzipped JSON: the `parameters`' log-uniform ranges, the `configurations`, and their
// `curves` of losses, with null for one that was not finite.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { plain } from "../../src/search/axis.js";
import type { Proposal } from "../../src/search/search.js";
import { countBelow, mean } from "../../src/search/statistics.js";
import { cachePath } from "../../src/support/machine/cache.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { readTables } from "./support.js";

type Curve = (number | null)[];

interface TableFile {
  parameters: Record<string, [number, number]>;
  configurations: number[][];
  curves: Curve[];
}

export interface CurveTable extends TableFile {
  name: string;
  path: string;
  /** The steps of an average training. */
  length: number;
  /** Among all configurations' best losses, from 1. */
  rankOf(loss: number): number;
}

export function bestOf(curve: Curve): number {
  return Math.min(...curve.map((loss) => loss ?? Infinity));
}

export function readCurveTables(folder: string): CurveTable[] {
  return readTables<TableFile>(folder).map((table) => {
    const bests = table.curves.map(bestOf).sort((a, b) => a - b);
    const length = Math.round(mean(table.curves.map((curve) => curve.length)));
    return { ...table, length, rankOf: (loss) => countBelow(bests, loss) + 1 };
  });
}

/** For one search: a proposal gets the nearest row that it has not used, with each logarithm scaled to its range. */
export function nearestRows({ parameters, configurations }: CurveTable): (proposal: Proposal) => number {
  const ranges = Object.entries(parameters);
  const scaled = (row: number[]): number[] =>
    ranges.map(([, [low, high]], at) => Math.log(row[at] / low) / Math.log(high / low));
  const points: (number[] | undefined)[] = configurations.map(scaled);
  const rows: number[] = [];
  return ({ configuration, params }) => {
    if (configuration in rows) return rows[configuration];
    const point = scaled(ranges.map(([name]) => Number(plain(params[name]))));
    for (let row = 0, least = Infinity; row < points.length; row++) {
      const other = points[row];
      let distance = other ? 0 : Infinity;
      for (let at = 0; other && at < point.length; at++) distance += (point[at] - other[at]) ** 2;
      if (distance < least) [least, rows[configuration]] = [distance, row];
    }
    points[rows[configuration]] = undefined;
    return rows[configuration];
  };
}

/** By seed, the loss of each step that a peer trained. Its runs are kept in the cache folder, since some take minutes. */
export function peerLosses(peer: string, table: CurveTable, trainings: number, seeds: number): Curve[] {
  const file = cachePath("bench-search-peers", `${peer}-${table.name}-${trainings}.jsonl`);
  mkdirSync(dirname(file), { recursive: true });
  const read = (): string[] => readFileSync(file, { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
  const missing = [...Array(seeds).keys()].slice(read().length).map(String);
  if (missing.length > 0) {
    const words = [join(packageRoot, "bench/search/peers.py"), peer, table.path, String(trainings * table.length)];
    const { status, stdout, stderr } = spawnSync("python", [...words, ...missing], { encoding: "utf8" });
    const needs = "optuna, syne-tune and huggingface_hub in the python on the PATH";
    if (status !== 0) throw new Error(`${peer} failed. The peers need ${needs}.\n${stderr}`);
    appendFileSync(file, stdout);
  }
  return read()
    .slice(0, seeds)
    .map((line) => {
      const done = table.curves.map(() => 0);
      return (JSON.parse(line) as number[]).map((row) => table.curves[row][done[row]++]);
    });
}
