// Replays tables of real learning curves through our search and through other tools' (peers.py).
//   node dist/bench/search/curves.js FOLDER METHOD[@SEEDS]… [--tuning] [--trainings 5,10,20] [--seeds 20] [--workers 1]
// A table is gzipped JSON: the `parameters`' log-uniform ranges, the `configurations`, and their `curves` of losses.
// A proposal gets the nearest configuration that the search has not used. The score is the rank of the best loss seen
// among all configurations' best losses.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { plain } from "../../src/search/axis.js";
import type { Proposal } from "../../src/search/search.js";
import { countBelow, mean } from "../../src/search/statistics.js";
import { cachePath } from "../../src/support/machine/cache.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { Random } from "../../src/support/random.js";
import type { Params } from "../../src/task/task.js";
import { printHeader, printRow } from "../support.js";
import { replay } from "./replay.js";
import { geometricMean, readTables, searchOf } from "./support.js";

type Curve = (number | null)[];
type Table = ReturnType<
  typeof readTables<{ parameters: Record<string, [number, number]>; configurations: number[][]; curves: Curve[] }>
>[number];

interface Method {
  keys?: object;
  checkpoints?: boolean;
  /** Makes what `learn_from` gets out of a search on each other tuning table. */
  history?(ranked: Params[], random: Random): Params[];
}

const OURS: Record<string, Method> = {
  ours: {},
  "no-checkpoints": { checkpoints: false },
  "random-draws": { keys: { method: "random" } },
  asha: { keys: { method: "bayes", early_terminate: { type: "asha", min_iter: 1 } } },
  related: { history: (ranked) => ranked },
  shuffled: { history: (ranked, random) => random.shuffled(ranked) },
  reversed: { history: (ranked) => ranked.toReversed() },
};
/** The tables that constants were chosen on. The others are held out, and are run only to report. */
const TUNING = /LSTM128_embed128|IRNN64|VRNN128|(zh|ja|ru|so)-en/;
/** A peer does not know its budget, so one run of this many trainings gives all three. */
const PEER_TRAININGS = 20;
const EARLIER = { trainings: 10, seeds: 5 };

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    tuning: { type: "boolean" },
    "by-table": { type: "boolean" },
    trainings: { type: "string", default: "5,10,20" },
    seeds: { type: "string", default: "20" },
    workers: { type: "string", default: "1" },
  },
});
const [folder, ...methods] = positionals;
if (methods.length === 0) throw new Error("Give the folder of the tables, and some methods.");
const all: Table[] = readTables(folder);
const tuning = all.filter(({ name }) => TUNING.test(name));
const tables = values.tuning ? tuning : all.filter((table) => !tuning.includes(table));
const budgets = values.trainings.split(",").map(Number);

const bestOf = (curve: Curve): number => Math.min(...curve.map((loss) => loss ?? Infinity));
const lengthOf = ({ curves }: Table): number => Math.round(mean(curves.map(({ length }) => length)));
const bests = new Map(all.map((table) => [table, table.curves.map(bestOf).sort((a, b) => a - b)]));
const rankOf = (table: Table, loss: number): number => countBelow(bests.get(table) ?? [], loss) + 1;

function nearestCurves({ parameters, configurations, curves }: Table): (proposal: Proposal) => Curve {
  const ranges = Object.entries(parameters);
  const scaled = (row: number[]): number[] =>
    ranges.map(([, [low, high]], at) => Math.log(row[at] / low) / Math.log(high / low));
  const unused = new Map(configurations.map((row, at) => [curves[at], scaled(row)]));
  const given: Curve[] = [];
  return ({ configuration, params }) => {
    if (given[configuration]) return given[configuration];
    const point = scaled(ranges.map(([name]) => Number(plain(params[name]))));
    let least = Infinity;
    for (const [curve, other] of unused) {
      let distance = 0;
      for (let at = 0; at < point.length; at++) distance += (point[at] - other[at]) ** 2;
      if (distance < least) [least, given[configuration]] = [distance, curve];
    }
    unused.delete(given[configuration]);
    return given[configuration];
  };
}

function search(table: Table, method: Method, trainings: number, seed: number): ReturnType<typeof replay> {
  const parameters = Object.entries(table.parameters).map(([name, [min, max]]) => [
    name,
    { distribution: "log_uniform_values", min, max },
  ]);
  const keys = {
    parameters: Object.fromEntries(parameters),
    early_terminate: true,
    budget: { steps: trainings * lengthOf(table) },
    run_cap: table.curves.length,
    sampler_seed: seed,
    ...method.keys,
  };
  const { history, checkpoints } = method;
  const learnFrom =
    history &&
    tuning
      .filter((other) => other !== table)
      .map((other) => history(earlierSweep(other, seed), new Random(seed, other.name)));
  return replay(searchOf(keys, [], { learnFrom }), nearestCurves(table), {
    workers: Number(values.workers),
    checkpoints,
  });
}

const earlierSweeps = new Map<string, Params[]>();

function earlierSweep(table: Table, forSeed: number): Params[] {
  const seed = 5000 + (forSeed % EARLIER.seeds);
  const key = `${table.name} ${seed}`;
  const ranked =
    earlierSweeps.get(key) ??
    search(table, {}, EARLIER.trainings, seed)
      .trials.sort((a, b) => a.best - b.best || 0)
      .map(({ proposal }) => proposal.params);
  earlierSweeps.set(key, ranked);
  return ranked;
}

/** By seed, the row that each step trained. They are kept in the cache folder, since some peers take many minutes. */
function peerRuns(peer: string, table: Table, seeds: number): number[][] {
  const file = cachePath("bench-search-peers", `${peer}-${table.name}.jsonl`);
  mkdirSync(dirname(file), { recursive: true });
  const read = (): string[] => readFileSync(file, { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
  const missing = [...Array(seeds).keys()].slice(read().length).map(String);
  if (missing.length > 0) {
    const words = [
      join(packageRoot, "bench/search/peers.py"),
      peer,
      table.path,
      String(PEER_TRAININGS * lengthOf(table)),
    ];
    const { status, stdout, stderr } = spawnSync("python", [...words, ...missing], { encoding: "utf8" });
    if (status !== 0)
      throw new Error(
        `${peer} failed. It needs optuna, syne-tune and huggingface_hub in the python on the PATH.\n${stderr}`,
      );
    appendFileSync(file, stdout);
  }
  return read()
    .slice(0, seeds)
    .map((line) => JSON.parse(line));
}

function ranks(
  column: string,
  table: Table,
  trainings: number,
): { seen: number[]; finished?: number[]; starts?: number[] } {
  const [name, count = values.seeds] = column.split("@");
  if (!Object.hasOwn(OURS, name)) {
    const seen = peerRuns(name, table, Number(count)).map((rows) => {
      const done: number[] = [];
      const losses = rows.slice(0, trainings * lengthOf(table)).map((row) => {
        done[row] = (done[row] ?? 0) + 1;
        return table.curves[row][done[row] - 1];
      });
      return rankOf(table, bestOf(losses));
    });
    return { seen };
  }
  const runs = Array.from({ length: Number(count) }, (_, seed) =>
    search(table, OURS[name], trainings, seed + (values.tuning ? 1000 : 0)),
  );
  return {
    seen: runs.map(({ trials }) => rankOf(table, bestOf(trials.map(({ best }) => best)))),
    finished: runs.map(({ trials }) =>
      rankOf(table, bestOf(trials.map(({ state, best }) => (state === "completed" ? best : null)))),
    ),
    starts: runs.map(({ starts }) => starts),
  };
}

console.log(`Geometric mean rank on ${tables.map(({ name }) => name).join(", ")}`);
console.log("In brackets: that of the best trial that ran to its end, and the processes started\n");
printHeader(["method", ...budgets.map((trainings) => `${trainings} trainings`)]);
for (const column of methods) {
  const cells = budgets.map((trainings) => {
    const results = tables.map((table) => ranks(column, table, trainings));
    const over = (key: "seen" | "finished" | "starts"): string =>
      geometricMean(results.flatMap((result) => result[key] ?? [])).toPrecision(3);
    const each = values["by-table"] ? ` ${results.map(({ seen }) => geometricMean(seen).toFixed(1)).join(" ")}` : "";
    return `${over("seen")}${results[0].finished ? ` (${over("finished")}, ${over("starts")})` : ""}${each}`;
  });
  printRow([column, ...cells]);
}
