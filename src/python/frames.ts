// Results as the tables of Python's data frames. A parameter or a metric has its own name where that is free.
import type { TrialRecord } from "../store/records.js";
import { distinct, own } from "../support/collections.js";
import type { Json } from "../support/json.js";
import { byDottedName } from "../task/command/macros.js";
import type { Metrics, Params } from "../task/task.js";

export interface Frame {
  columns: string[];
  rows: Iterable<(Json | undefined)[]>;
}

const IDENTITY = ["id", "experiment", "state", "seed", "fold"] as const;
const DETAILS = ["best_step", "seconds", "error"] as const;

function leavesOf(params: Params): Params {
  const all = byDottedName(params);
  const isGroup = ([name, value]: [string, Json]): boolean =>
    typeof value === "object" && all.some(([other]) => other.startsWith(`${name}.`));
  return Object.fromEntries(all.filter((entry) => !isGroup(entry)));
}

export function framesOf(trials: TrialRecord[]): Record<"trials" | "curves", Frame> {
  const leaves = trials.map(({ params }) => leavesOf(params));
  const isSeed = trials.every(({ params, seed }) => params.seed === undefined || params.seed === seed);
  const params = distinct(leaves.flatMap(Object.keys)).filter((name) => !(name === "seed" && isSeed));
  const identity = IDENTITY.filter((name) => name !== "fold" || trials.some(({ fold }) => fold !== undefined));
  const reserved: string[] = [...IDENTITY, ...DETAILS, "step"];
  const paramColumns = params.map((name) => (reserved.includes(name) ? `params.${name}` : name));
  const metricColumn = (name: string): string =>
    reserved.includes(name) || params.includes(name) ? `metrics.${name}` : name;
  const namesIn = (all: { metrics: Metrics }[]): string[] =>
    distinct(all.flatMap(({ metrics }) => Object.keys(metrics)));
  const [scores, logged] = [namesIn(trials), distinct(trials.flatMap(({ steps }) => namesIn(steps)))];
  const heads = trials.map((trial, index) => [
    ...identity.map((name) => trial[name]),
    ...params.map((name) => own(leaves[index], name)),
  ]);

  function* steps(): Frame["rows"] {
    for (const [index, trial] of trials.entries()) {
      for (const { step, metrics } of trial.steps)
        yield [...heads[index], step, ...logged.map((name) => own(metrics, name))];
    }
  }
  return {
    trials: {
      columns: [...identity, ...paramColumns, ...scores.map(metricColumn), ...DETAILS],
      rows: trials.map((trial, index) => [
        ...heads[index],
        ...scores.map((name) => own(trial.metrics, name)),
        ...DETAILS.map((name) => trial[name]),
      ]),
    },
    curves: { columns: [...identity, ...paramColumns, "step", ...logged.map(metricColumn)], rows: steps() },
  };
}
