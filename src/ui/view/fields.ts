// The values that rows are shown, sorted and filtered by.

import { scoreFormatter, settingFormatter } from "../../report/wording.js";
import { compareText, own } from "../../support/collections.js";
import type { Row } from "./rows.js";

export type Value = number | string | undefined;

export interface Field {
  /** Tells a parameter from a metric of the same name. */
  key: string;
  name: string;
  kind: "fact" | "parameter" | "metric";
  of(row: Row): Value;
}

const FACTS = [
  ...(["id", "experiment", "state", "configuration", "repeats", "lost", "seed", "fold", "generation"] as const),
  ...(["member", "parent", "seconds", "attempts", "worker", "device", "error"] as const),
];

export type Fact = (typeof FACTS)[number];

export const ID_KEYS = ["fact:id", "fact:configuration", "fact:parent"];

/** Two values that lie closer than this share of their column's range may look alike. */
const RESOLUTION = 1 / 200;

function fieldOf(kind: Field["kind"], name: string, of: Field["of"]): Field {
  return { key: `${kind}:${name}`, kind, name, of };
}

export function factField(name: Fact): Field {
  return fieldOf("fact", name, (row) => row[name]);
}

export function metricField(name: string): Field {
  return fieldOf("metric", name, ({ metrics }) => {
    const value = own(metrics, name);
    return value === null ? "NaN" : value;
  });
}

export function namesIn(rows: Row[], part: "params" | "metrics"): string[] {
  const names = new Set<string>();
  for (const row of rows) for (const name in row[part]) names.add(name);
  return [...names].sort();
}

/** Those that any of the rows has. */
export function fieldsOf(rows: Row[]): Field[] {
  return [
    ...namesIn(rows, "params").map((name) => fieldOf("parameter", name, ({ params }) => own(params, name))),
    ...namesIn(rows, "metrics").map(metricField),
    ...FACTS.map(factField).filter(({ of }) => rows.some((row) => of(row) !== undefined)),
  ];
}

/** Whether it tells rows apart. Being absent from some is not enough. */
function varies({ of }: Field, rows: Row[]): boolean {
  let first: Value;
  return rows.some((row) => {
    first ??= of(row);
    return (of(row) ?? first) !== first;
  });
}

/** What sets one row apart from another: its experiment, its generation and its parameters. */
export function inputsOf(rows: Row[], fields: Field[] = fieldsOf(rows)): Field[] {
  const parameters = fields.filter(({ kind }) => kind === "parameter");
  return [factField("experiment"), factField("generation"), ...parameters].filter((field) => varies(field, rows));
}

/** Leaves out near ties, one of which would give a whole column a dozen digits. */
function withoutNearTies(numbers: number[]): number[] {
  const sorted = numbers.toSorted((a, b) => a - b);
  const gap = RESOLUTION * (sorted[sorted.length - 1] - sorted[0]);
  let last = -Infinity;
  return sorted.filter((value) => {
    if (value - last < gap) return false;
    last = value;
    return true;
  });
}

/** Prints a field's values with the digits that tell those of `rows` apart. */
export function formatterOf({ key, kind, name, of }: Field, rows: Row[]): (value: Value) => string {
  const numbers = rows.map(of).filter((value) => typeof value === "number");
  const spreads = kind === "metric" ? rows.flatMap((row) => own(row.spreads, name) ?? []) : [];
  const isScore = kind === "metric" && ![...numbers, ...spreads].every(Number.isSafeInteger);
  const telling = withoutNearTies(numbers);
  const format = isScore ? scoreFormatter(telling, [Math.max(0, ...spreads)]) : settingFormatter(telling);
  return (value) =>
    typeof value !== "number" ? (value ?? "") : key === "fact:seconds" ? value.toFixed(1) : format(value);
}

/** Numbers, then text, then blanks, whichever way the order runs. A score that cannot be the best comes after those that can. */
export function sortBy(rows: Row[], { kind, of }: Field, descending: boolean): Row[] {
  const sign = descending ? -1 : 1;
  const values = rows.map(of);
  const groups: number[][] = [[], [], [], [], [], []];
  values.forEach((value, at) => {
    const isDoubted = kind === "metric" && rows[at].doubt !== undefined;
    groups[(typeof value === "number" ? 0 : value === undefined ? 4 : 2) + Number(isDoubted)].push(at);
  });
  const [numbers, texts] = [Float64Array.from(values as number[]), values as string[]];
  for (const group of groups.slice(0, 2)) group.sort((a, b) => sign * (numbers[a] - numbers[b]));
  for (const group of groups.slice(2, 4)) group.sort((a, b) => sign * compareText(texts[a], texts[b]));
  return groups.flat().map((at) => rows[at]);
}
