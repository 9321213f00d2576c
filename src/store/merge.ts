// Merges results from elsewhere into the store. Nothing that is already here is lost or replaced by less.

import { canonicalJson } from "../support/json.js";
import { variantFields } from "../task/variants.js";
import type { ExperimentRecord, SweepResults, TrialRecord } from "./records.js";
import type { Tables } from "./tables.js";

export interface MergeSummary {
  /** Distinct trials that were not here, or that were here without the result. */
  added: number;
  known: number;
  /** Experiments that are here from another program, data or task version. Their trials are stored but not listed. */
  conflicting: string[];
}

function mergeTrial(store: Tables, trial: TrialRecord, experiment: ExperimentRecord | undefined): boolean {
  const here = store.trials.find(trial.id);
  const improves = trial.state === "completed" && here?.state !== "completed";
  if (here && !improves) return false;
  store.trials.add([{ ...trial, trainingId: trial.training_id, metric: experiment?.metric }]);
  const { metrics, best_step, summary, counts } = trial;
  const isUnfinished = trial.state === "queued" || trial.state === "running";
  store.trials.finish(trial.id, {
    ...trial,
    state: trial.state === "completed" || trial.state === "failed" ? trial.state : "stopped",
    result: isUnfinished ? undefined : { metrics, best_step, summary, ...variantFields(trial), counts },
  });
  return true;
}

/** False if the two sides have different trials for one configuration and seed, which one table must not mix. */
function mergeMembers(store: Tables, sweep: string, experiment: string, trials: TrialRecord[]): boolean {
  const placeOf = ({
    params,
    seed,
    fold,
    lineage,
  }: Pick<TrialRecord, "params" | "seed" | "fold" | "lineage">): string =>
    canonicalJson([params, seed, fold, lineage?.member, lineage?.generation]);
  const here = store.sweeps.members(sweep, experiment);
  const taken = new Map(here.map((member) => [placeOf(member), member.trial]));
  // A search may try one configuration twice, so a place's holder may be another of the incoming trials.
  const incoming = new Set(trials.map(({ id }) => id));
  if (trials.some((trial) => !incoming.has(taken.get(placeOf(trial)) ?? trial.id))) return false;
  let position = (here.at(-1)?.position ?? -1) + 1;
  const members = new Set(here.map(({ trial }) => trial));
  for (const { id, params, seed, lineage, state } of trials) {
    if (members.has(id)) continue;
    const stopped = state === "paused" || state === "pruned" || state === "cancelled" ? state : undefined;
    store.sweeps.add(sweep, { experiment, position: position++, trial: id, params, stopped, seed, lineage });
  }
  return true;
}

export function mergeResults(store: Tables, { sweep, trials }: SweepResults): MergeSummary {
  const incoming = new Map(sweep.experiments.map((experiment) => [experiment.name, experiment]));
  const local = store.sweeps.find(sweep.name) ?? sweep;
  const experiments = new Map(local.experiments.map((experiment) => [experiment.name, experiment]));
  for (const [name, experiment] of incoming) {
    if (!store.sweeps.hasMembers(sweep.name, name)) experiments.set(name, experiment);
  }
  store.sweeps.save({ ...local, experiments: [...experiments.values()] });

  const added = trials.filter((trial) => mergeTrial(store, trial, incoming.get(trial.experiment))).length;
  const conflicting = [...incoming.keys()].filter((name) => {
    const own = trials.filter(({ experiment }) => experiment === name);
    return !mergeMembers(store, sweep.name, name, own);
  });
  return { added, known: new Set(trials.map(({ id }) => id)).size - added, conflicting };
}
