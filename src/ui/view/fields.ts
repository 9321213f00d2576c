// The values that rows are shown, sorted and filtered by.

import { formatSetting, scoreFormatter, settingFormatter } from "../../report/wording.js";
import { compareText, own } from "../../support/collections.js";
import type { Row } from "../api.js";

export type Value = number | string | undefined;

export interface Field {
  /** Tells a parameter from a metric of the same name. */
  key: string;
  name: string;
  kind: "fact" | "parameter" | "metric";
  of(row: Row): Value;
}

const FACTS = [
  ...(["id", "experiment", "state", "configuration", "repeats", "seed", "fold", "generation", "member"] as const),
  ...(["parent", "seconds", "attempts", "worker", "device", "error"] as const),
];

function fieldOf(kind: Field["kind"], name: string, of: Field["of"]): Field {
  return { key: `${kind}:${name}`, kind, name, of };
}

export function factField(name: (typeof FACTS)[number]): Field {
  return fieldOf("fact", name, (row) => row[name]);
}

export function metricField(name: string): Field {
  return fieldOf("metric", name, ({ metrics }) => {
    const value = own(metrics, name);
    return value === null ? "NaN" : value;
  });
}

export function parameterField(name: string): Field {
  return fieldOf("parameter", name, ({ params }) => {
    const value = own(params, name);
    return value === undefined || typeof value === "number" ? value : formatSetting(value);
  });
}

export function namesIn(rows: Row[], part: "params" | "metrics"): string[] {
  const names = new Set<string>();
  for (const row of rows) for (const name of Object.keys(row[part])) names.add(name);
  return [...names].sort();
}

export function fieldsOf(rows: Row[]): Field[] {
  return [
    ...namesIn(rows, "params").map(parameterField),
    ...namesIn(rows, "metrics").map(metricField),
    ...FACTS.map(factField),
  ];
}

/** What a trial printed before it failed, or has printed so far, is not a score to draw. */
export function hasScores({ state, repeats, spreads }: Row): boolean {
  return repeats ? spreads !== undefined : state === "completed";
}

/** Whether it tells rows apart. Being absent from some is not enough. */
export function varies({ of }: Field, rows: Row[]): boolean {
  let first: Value;
  return rows.some((row) => {
    first ??= of(row);
    return (of(row) ?? first) !== first;
  });
}

export function varyingFields(rows: Row[]): Field[] {
  return namesIn(rows, "params")
    .map(parameterField)
    .filter((field) => varies(field, rows));
}

/** Prints a field's values with enough digits to tell those of `rows` apart. */
export function formatterOf({ key, kind, name, of }: Field, rows: Row[]): (value: Value) => string {
  const numbers = rows.map(of).filter((value) => typeof value === "number");
  const spreads = kind === "metric" ? rows.flatMap((row) => own(row.spreads, name) ?? []) : [];
  const isScore = kind === "metric" && ![...numbers, ...spreads].every(Number.isSafeInteger);
  const format = isScore ? scoreFormatter(numbers, spreads) : settingFormatter(numbers);
  return (value) =>
    typeof value !== "number" ? (value ?? "") : key === "fact:seconds" ? value.toFixed(1) : format(value);
}

/** Numbers, then text, then blanks, whichever way the order runs. A score that cannot be the best comes after those that can. */
export function sortBy(rows: Row[], field: Field, descending: boolean): Row[] {
  const sign = descending ? -1 : 1;
  const order = (a: Value, b: Value): number =>
    typeof a === "number" && typeof b === "number" ? a - b : compareText(`${a}`, `${b}`);
  return rows
    .map((row) => {
      const value = field.of(row);
      const isDoubted = field.kind === "metric" && row.doubt !== undefined;
      return { row, value, rank: 2 * ["number", "string", "undefined"].indexOf(typeof value) + Number(isDoubted) };
    })
    .sort((a, b) => a.rank - b.rank || sign * order(a.value, b.value))
    .map(({ row }) => row);
}
