// A sweep's trials, grouped into experiments and configurations.
import type { SweepResults, TrialRecord } from "../store/records.js";
import { canonicalJson } from "../support/json.js";
import type { Metric, Params } from "../task/task.js";
import { compareText, distinct } from "./wording.js";

export interface Configuration {
  /** Its parameters as canonical JSON. */
  key: string;
  params: Params;
  /** By seed. */
  trials: TrialRecord[];
}

export interface ExperimentResults {
  name: string;
  metric?: Metric;
  /** By key, so that nothing depends on the order in which trials were planned. */
  configurations: Configuration[];
  /** The parameters that take more than one value. */
  searched: string[];
}

export type Study = Map<string, ExperimentResults>;

export function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function varyingParameters(all: Params[]): string[] {
  const varies = (name: string): boolean => {
    const first = canonicalJson(all[0][name]);
    return all.some((params) => canonicalJson(params[name]) !== first);
  };
  return distinct(all.flatMap(Object.keys)).filter(varies).sort();
}

export function studyOf({ sweep, trials }: SweepResults): Study {
  const trialsOf = groupBy(trials, ({ experiment }) => experiment);
  const metrics = new Map(sweep.experiments.map(({ name, metric }) => [name, metric]));
  const study: Study = new Map();
  for (const name of distinct([...metrics.keys(), ...trialsOf.keys()])) {
    const configurations = [...groupBy(trialsOf.get(name) ?? [], ({ params }) => canonicalJson(params))]
      .map(([key, seeds]) => ({ key, params: seeds[0].params, trials: seeds.sort((a, b) => a.seed - b.seed) }))
      .sort((a, b) => compareText(a.key, b.key));
    const searched = varyingParameters(configurations.map(({ params }) => params));
    study.set(name, { name, metric: metrics.get(name), configurations, searched });
  }
  return study;
}

/** An experiment that the sweep does not know has no trials. */
export function experimentOf(study: Study, name: string): ExperimentResults {
  return study.get(name) ?? { name, configurations: [], searched: [] };
}

/** A value under a name that a user chose, which may be `constructor`. */
export function own<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}
