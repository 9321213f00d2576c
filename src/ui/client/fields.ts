// The values that trials are shown, sorted and filtered by.
import { distinct, own } from "../../report/collections.js";
import { compareText, formatSetting } from "../../report/wording.js";
import type { TrialSummary } from "../api.js";

export type Value = number | string | undefined;

export interface Field {
  /** Tells a parameter from a metric of the same name. */
  key: string;
  name: string;
  kind: "fact" | "parameter" | "metric";
  of(trial: TrialSummary): Value;
}

function fieldOf(kind: Field["kind"], name: string, of: Field["of"]): Field {
  return { key: `${kind}:${name}`, kind, name, of };
}

export function factField(name: Exclude<keyof TrialSummary, "params" | "metrics">): Field {
  return fieldOf("fact", name, (trial) => trial[name]);
}

export function metricField(name: string): Field {
  return fieldOf("metric", name, ({ metrics }) =>
    own(metrics, name) === null ? "NaN" : (own(metrics, name) ?? undefined),
  );
}

export function parameterField(name: string): Field {
  return fieldOf("parameter", name, ({ params }) => {
    const value = own(params, name);
    return value === undefined || typeof value === "number" ? value : formatSetting(value);
  });
}

export function namesIn(trials: TrialSummary[], part: "params" | "metrics"): string[] {
  return distinct(trials.flatMap((trial) => Object.keys(trial[part]))).sort();
}

/** The parameters that tell trials apart. Being absent from some experiments is not enough. */
export function varyingFields(trials: TrialSummary[]): Field[] {
  const isTelling = (field: Field): boolean => {
    const first = trials.map(field.of).find((value) => value !== undefined);
    return trials.some((trial) => (field.of(trial) ?? first) !== first);
  };
  return namesIn(trials, "params").map(parameterField).filter(isTelling);
}

export function show(value: Value): string {
  return value === undefined ? "" : formatSetting(value);
}

/** Numbers, then text, then blanks, whichever way the order runs. */
export function sortBy(trials: TrialSummary[], field: Field, descending: boolean): TrialSummary[] {
  const rank = (value: Value): number => ["number", "string", "undefined"].indexOf(typeof value);
  const order = (a: Value, b: Value): number =>
    typeof a === "number" && typeof b === "number" ? a - b : compareText(`${a}`, `${b}`);
  return trials
    .map((trial) => ({ trial, value: field.of(trial) }))
    .sort((a, b) => rank(a.value) - rank(b.value) || (descending ? -1 : 1) * order(a.value, b.value))
    .map(({ trial }) => trial);
}
