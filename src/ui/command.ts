// The command that runs one configuration of a sweep.

import { shellLine } from "../report/wording.js";
import type { Configuration, ExperimentResults } from "../scoring/study.js";
import type { SweepRecord } from "../store/records.js";
import { own } from "../support/collections.js";
import type { Json } from "../support/json.js";

/** Text that YAML, old or new, could read as something else is quoted. */
const PLAIN_TEXT = /^(?!(true|false|null|none|yes|no|on|off|nan|inf)$)[a-z][\w./-]*$/i;

function valueAt(params: Json, name: string): Json | undefined {
  if (params === null || typeof params !== "object" || Array.isArray(params)) return undefined;
  if (Object.hasOwn(params, name)) return own(params, name);
  const group = Object.keys(params).find((key) => name.startsWith(`${key}.`));
  return group === undefined ? undefined : valueAt(params[group], name.slice(group.length + 1));
}

function asYaml(value: Json, isFloat: boolean): string {
  if (typeof value === "string" && PLAIN_TEXT.test(value)) return value;
  if (isFloat && Number.isSafeInteger(value)) return `${value}.0`;
  return JSON.stringify(value !== null && typeof value === "object" ? { value } : value);
}

/** It runs under a name of its own, so that the sweep keeps its other configurations. */
export function commandFor(
  sweep: SweepRecord,
  experiment: ExperimentResults,
  { params, lineage }: Configuration,
): string {
  // No fixed settings give what a population's schedule did.
  if (lineage) return shellLine(sweep.command);
  const records = new Map(sweep.experiments.map((record) => [record.name, record]));
  const needed = new Set([experiment.name]);
  for (const name of needed) for (const earlier of records.get(name)?.after ?? []) needed.add(earlier);
  const only = records.size > 1 ? [...needed].flatMap((name) => ["--only", name]) : [];

  const scope = experiment.name === "default" ? "" : `${experiment.name}.`;
  const settings = (records.get(experiment.name)?.varied ?? experiment.searched).flatMap((name) => {
    const value = valueAt(params, name);
    const isFloat = experiment.configurations.some((other) => Number(valueAt(other.params, name)) % 1);
    return value === undefined ? [] : `${scope}${name}=${asYaml(value, isFloat)}`;
  });
  const renaming = Object.hasOwn(params, "name") ? [] : [`name=${asYaml(`${sweep.name}-best`, false)}`];
  const base = sweep.command.filter((word, at, words) => word !== "--only" && words[at - 1] !== "--only");
  return shellLine([...base, ...only, ...[...settings, ...renaming].flatMap((flag) => ["--set", flag])]);
}
