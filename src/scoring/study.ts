// A sweep's trials, grouped into experiments and configurations.

import { configurationOf, type Lineage, type SweepResults, type TrialRecord } from "../store/records.js";
import { compareText, distinct, groupBy } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import { isFoldName } from "../task/repeats.js";
import type { Metric, Params } from "../task/task.js";
import { variantName } from "../task/variants.js";
import { flatten } from "./parameters.js";

export interface Configuration {
  /** Its parameters as canonical JSON. In population-based training, each generation of a member is a configuration. */
  key: string;
  params: Params;
  /** In population-based training: which member it is, and in which generation. */
  lineage?: Lineage;
  /** The parameter that was taken as seeds names a fold. Folds share their training data, so they say less than seeds. */
  seedsAreFolds?: boolean;
  /** By seed, then by fold. */
  trials: TrialRecord[];
}

export interface ExperimentResults {
  name: string;
  metric?: Metric;
  objectives?: Metric[];
  /** By key, so that nothing depends on the order in which trials were planned. */
  configurations: Configuration[];
  /** The dotted names of the parameters that take more than one value. */
  searched: string[];
  /** The setting in which its trials' variants differ. */
  variant?: string;
  /** Its results decided what else was trained. */
  steered?: boolean;
}

export type Study = Map<string, ExperimentResults>;

function varyingParameters(all: Params[]): string[] {
  const rows = all.map((params) => new Map(flatten(params)));
  const varies = (name: string): boolean => {
    const first = canonicalJson(rows[0].get(name));
    return rows.some((row) => canonicalJson(row.get(name)) !== first);
  };
  return distinct(rows.flatMap((row) => [...row.keys()]))
    .filter(varies)
    .sort();
}

export function studyOf({ sweep, trials }: SweepResults): Study {
  const trialsOf = groupBy(trials, ({ experiment }) => experiment);
  const records = new Map(sweep.experiments.map((record) => [record.name, record]));
  const study: Study = new Map();
  for (const name of distinct([...records.keys(), ...trialsOf.keys()])) {
    const { metric, objectives, seed_parameter, search } = records.get(name) ?? {};
    const paramsOf = ({ params }: TrialRecord): Params => configurationOf(params, seed_parameter);
    const keyOf = (trial: TrialRecord): string =>
      canonicalJson(paramsOf(trial)) + (trial.lineage ? ` ${trial.lineage.member} ${trial.lineage.generation}` : "");
    const configurations = [...groupBy(trialsOf.get(name) ?? [], keyOf)]
      .map(([key, runs]) => {
        return {
          key,
          params: paramsOf(runs[0]),
          lineage: runs[0].lineage,
          seedsAreFolds: runs[0].fold === undefined && isFoldName(seed_parameter ?? ""),
          trials: runs.sort((a, b) => a.seed - b.seed || (a.fold ?? 0) - (b.fold ?? 0)),
        };
      })
      .sort((a, b) => compareText(a.key, b.key));
    const searched = varyingParameters(configurations.map(({ params }) => params));
    const variant = trialsOf.get(name)?.map(variantName).find(Boolean);
    study.set(name, { name, metric, objectives, configurations, searched, variant, steered: search && !search.fixed });
  }
  return study;
}

/** An experiment that the sweep does not know has no trials. */
export function experimentOf(study: Study, name: string): ExperimentResults {
  return study.get(name) ?? { name, configurations: [], searched: [] };
}
