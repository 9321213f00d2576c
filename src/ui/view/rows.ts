// Trials and configurations in the one form that is shown, sorted, filtered and drawn.
import { formatSetting } from "../../report/wording.js";
import { flatten } from "../../scoring/parameters.js";
import type { Params } from "../../task/task.js";
import type { ListedConfiguration, ListedTrial, TrialList } from "../api.js";

type Facts = Partial<Omit<ListedTrial, "params" | "lineage" | "variant"> & Omit<ListedConfiguration, "params">>;

export interface Row extends Facts {
  kind: "trial" | "configuration";
  id: string;
  configuration: string;
  experiment: string;
  state: ListedTrial["state"];
  /** By dotted name. What is not a number is text, as it is shown. */
  params: Record<string, number | string>;
  metrics: ListedTrial["metrics"];
  parent?: string;
}

function shownParams(params: Params, seedParameter?: string): Row["params"] {
  const entries = flatten(params).filter(([name]) => name !== seedParameter);
  return Object.fromEntries(
    entries.map(([name, value]) => [name, typeof value === "number" ? value : formatSetting(value)]),
  );
}

export function trialRows({ experiments, trials }: Pick<TrialList, "experiments" | "trials">): Row[] {
  const seedParameters = new Map(experiments.map(({ name, seed_parameter }) => [name, seed_parameter]));
  const shared = new Map<string, Row["params"]>();
  // Rows of one shape, with every key written out, are several times quicker to make and to read.
  return trials.map((trial) => {
    const { id, configuration, experiment, state, lineage } = trial;
    const params = shared.get(configuration) ?? shownParams(trial.params, seedParameters.get(experiment));
    shared.set(configuration, params);
    return {
      kind: "trial",
      id,
      configuration,
      experiment,
      state,
      params: trial.variant ? { ...params, ...shownParams(trial.variant) } : params,
      metrics: trial.metrics,
      doubt: state === "completed" ? undefined : "the trial did not complete",
      seed: trial.seed,
      fold: trial.fold,
      member: lineage?.member,
      generation: lineage?.generation,
      parent: lineage?.parent,
      seconds: trial.seconds,
      attempts: trial.attempts,
      worker: trial.worker,
      device: trial.device,
      error: trial.error,
    };
  });
}

export function configurationRows(configurations: ListedConfiguration[]): Row[] {
  return configurations.map((each) => ({
    ...each,
    kind: "configuration",
    configuration: each.id,
    params: shownParams(each.params),
  }));
}

export function rowsOfExperiment(rows: Row[], experiment: string): Row[] {
  return experiment ? rows.filter((row) => row.experiment === experiment) : rows;
}

/** Those that are there, in the order of `ids`. A trial that two experiments share stands once. */
export function rowsWithIds(rows: Row[], ids: string[]): Row[] {
  if (ids.length === 0) return [];
  const found = new Map<string, Row | undefined>(ids.map((id) => [id, undefined]));
  for (const row of rows) if (found.has(row.id)) found.set(row.id, found.get(row.id) ?? row);
  return [...found.values()].filter((row) => row !== undefined);
}

/** What a trial printed before it failed, or has printed so far, is not a score to draw. */
export function hasScores({ kind, state, metrics }: Row): boolean {
  return kind === "trial" ? state === "completed" : Object.keys(metrics).length > 0;
}

export const shortId = (id: string): string => id.slice(0, 8);
