// The CSV export (RFC 4180): a row a trial, a column for each parameter and each metric. It cannot be imported.

import { csvText } from "../support/csv.js";
import type { Json } from "../support/json.js";
import { ownVariant, variantName } from "../task/variants.js";
import type { SweepResults, TrialRecord } from "./records.js";

const COLUMNS = ["id", "experiment", "seed", "state", "attempts", "seconds", "best_step"] as const;

/** These come last, and only where some trial has them. */
const OCCASIONAL: Record<string, (trial: TrialRecord) => Json | undefined> = {
  fold: ({ fold }) => fold,
  member: ({ lineage }) => lineage?.member,
  generation: ({ lineage }) => lineage?.generation,
  parent: ({ lineage }) => lineage?.parent,
};

function pick(values: Record<string, Json>, keys: string[]): (Json | undefined)[] {
  return keys.map((key) => (Object.hasOwn(values, key) ? values[key] : undefined));
}

export function* csvLines({ trials }: SweepResults): Generator<string> {
  const params = [...new Set(trials.flatMap((trial) => Object.keys(trial.params)))];
  const metrics = [...new Set(trials.flatMap((trial) => Object.keys(trial.metrics)))];
  const extras = Object.entries(OCCASIONAL).filter(([, read]) => trials.some((trial) => read(trial) !== undefined));
  // The column stands in every export, so that those after it keep their places.
  const variant = trials.map(variantName).find(Boolean) ?? "tau";
  yield csvText([
    [
      ...COLUMNS,
      variant,
      ...params.map((key) => `params.${key}`),
      ...metrics.map((key) => `metrics.${key}`),
      "error",
      ...extras.map(([name]) => name),
    ],
  ]);
  for (const trial of trials) {
    const own = COLUMNS.map((column) => trial[column]);
    yield csvText([
      [
        ...own,
        ownVariant(trial),
        ...pick(trial.params, params),
        ...pick(trial.metrics, metrics),
        trial.error,
        ...extras.map(([, read]) => read(trial)),
      ],
    ]);
  }
}
