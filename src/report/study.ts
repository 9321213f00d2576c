// A sweep's trials, grouped into experiments and configurations.
import { configurationOf, type SweepResults, type TrialRecord } from "../store/records.js";
import { canonicalJson } from "../support/json.js";
import type { Metric, Params } from "../task/task.js";
import { compareText, distinct } from "./wording.js";

export interface Configuration {
  /** Its parameters as canonical JSON. In population-based training, each generation of a member is a configuration. */
  key: string;
  params: Params;
  /** By seed, then by fold. */
  trials: TrialRecord[];
}

export interface ExperimentResults {
  name: string;
  metric?: Metric;
  objectives?: Metric[];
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
  const records = new Map(sweep.experiments.map((record) => [record.name, record]));
  const study: Study = new Map();
  for (const name of distinct([...records.keys(), ...trialsOf.keys()])) {
    const { metric, objectives, seed_parameter } = records.get(name) ?? {};
    const paramsOf = ({ params }: TrialRecord): Params => configurationOf(params, seed_parameter);
    const keyOf = (trial: TrialRecord): string =>
      canonicalJson(paramsOf(trial)) + (trial.lineage ? ` ${trial.lineage.member} ${trial.lineage.generation}` : "");
    const configurations = [...groupBy(trialsOf.get(name) ?? [], keyOf)]
      .map(([key, runs]) => {
        return {
          key,
          params: paramsOf(runs[0]),
          trials: runs.sort((a, b) => a.seed - b.seed || (a.fold ?? 0) - (b.fold ?? 0)),
        };
      })
      .sort((a, b) => compareText(a.key, b.key));
    const searched = varyingParameters(configurations.map(({ params }) => params));
    study.set(name, { name, metric, objectives, configurations, searched });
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
