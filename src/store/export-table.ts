// Results as one flat table, in CSV or Parquet: a row for each trial, or for each step. It cannot be imported.
import type { ColumnSource } from "hyparquet-writer";
import { own } from "../support/collections.js";
import { csvText } from "../support/csv.js";
import type { Json } from "../support/json.js";
import type { Step } from "../task/protocol.js";
import { ownVariant, variantName } from "../task/variants.js";
import { publishable } from "./publishable.js";
import type { SweepResults, TrialRecord } from "./records.js";

type Value = Json | undefined;
type Column = [name: string, read: (trial: TrialRecord, step: Step) => Value];

export interface FlatTable {
  names: string[];
  rows(): Iterable<Value[]>;
}

const CSV_ROWS_AT_ONCE = 1000;

const fields = (...names: (keyof TrialRecord)[]): Column[] =>
  names.map((name) => [name, (trial) => trial[name] as Value]);

function keysOf(records: object[]): string[] {
  const keys = new Set<string>();
  for (const record of records) for (const key of Object.keys(record)) keys.add(key);
  return [...keys];
}

function parameterColumns(trials: TrialRecord[]): Column[] {
  return keysOf(trials.map(({ params }) => params)).map((key) => [`params.${key}`, ({ params }) => own(params, key)]);
}

/** These stand only where some trial has them. */
function occasionalColumns(trials: TrialRecord[]): Column[] {
  const columns: [string, (trial: TrialRecord) => Value][] = [
    ["fold", ({ fold }) => fold],
    ["member", ({ lineage }) => lineage?.member],
    ["generation", ({ lineage }) => lineage?.generation],
    ["parent", ({ lineage }) => lineage?.parent],
  ];
  return columns.filter(([, read]) => trials.some((trial) => read(trial) !== undefined));
}

function tableOf(trials: TrialRecord[], columns: Column[], stepsOf: (trial: TrialRecord) => Step[]): FlatTable {
  return {
    names: columns.map(([name]) => name),
    *rows() {
      for (const trial of trials) for (const step of stepsOf(trial)) yield columns.map(([, read]) => read(trial, step));
    },
  };
}

export function trialTable(results: SweepResults): FlatTable {
  const { trials } = publishable(results);
  const metrics = keysOf(trials.map((trial) => trial.metrics));
  const columns: Column[] = [
    ...fields("id", "experiment", "seed", "state", "attempts", "seconds", "best_step"),
    // The column stands in every export, so that those after it keep their places.
    [trials.map(variantName).find(Boolean) ?? "tau", ownVariant],
    ...parameterColumns(trials),
    ...metrics.map((key): Column => [`metrics.${key}`, (trial) => own(trial.metrics, key)]),
    ...fields("error"),
    ...occasionalColumns(trials),
  ];
  return tableOf(trials, columns, ({ metrics }) => [{ step: 0, metrics }]);
}

/** A value that was not finite is NaN, and one that the step did not report is empty. */
export function curveTable(results: SweepResults): FlatTable {
  const { trials } = publishable(results);
  const metrics = keysOf(trials.flatMap(({ steps }) => steps.map((step) => step.metrics)));
  const valueIn = ({ metrics }: Step, key: string): Value =>
    own(metrics, key) === null ? Number.NaN : own(metrics, key);
  const columns: Column[] = [
    ...fields("id", "experiment", "seed", "state"),
    ...occasionalColumns(trials),
    ["step", (_, { step }) => step],
    ...parameterColumns(trials),
    ...metrics.map((key): Column => [`metrics.${key}`, (_, step) => valueIn(step, key)]),
  ];
  return tableOf(trials, columns, ({ steps }) => steps);
}

export function* csvChunks({ names, rows }: FlatTable): Generator<string> {
  const waiting: Value[][] = [names];
  for (const row of rows()) if (waiting.push(row) >= CSV_ROWS_AT_ONCE) yield csvText(waiting.splice(0));
  yield csvText(waiting);
}

/** A column has one type, so one of mixed values is text. A metric is a float even where its values are whole. */
function parquetColumn(name: string, values: Value[]): ColumnSource {
  const data = values.map((value) => value ?? null);
  const all = (test: (value: Json) => boolean): boolean => data.every((value) => value === null || test(value));
  if (all((value) => typeof value === "number")) {
    if (name.startsWith("metrics.") || name === "seconds" || !all(Number.isSafeInteger))
      return { name, data, type: "DOUBLE" };
    return { name, data: data.map((value) => (value === null ? null : BigInt(value as number))), type: "INT64" };
  }
  if (all((value) => typeof value === "boolean")) return { name, data, type: "BOOLEAN" };
  const texts = data.map((value) => (value === null || typeof value === "string" ? value : JSON.stringify(value)));
  return { name, data: texts, type: "STRING" };
}

export async function parquetBytes({ names, rows }: FlatTable): Promise<Uint8Array> {
  const { parquetWriteBuffer } = await import("hyparquet-writer");
  const columns = names.map((): Value[] => []);
  for (const row of rows()) for (const [at, value] of row.entries()) columns[at].push(value);
  return new Uint8Array(parquetWriteBuffer({ columnData: names.map((name, at) => parquetColumn(name, columns[at])) }));
}
