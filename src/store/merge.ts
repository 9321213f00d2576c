// Merges results from elsewhere into the store. Nothing that is already here is lost or replaced by less.

import type { Reads } from "../project/reads.js";
import { canonicalJson } from "../support/json.js";
import { variantFields } from "../task/variants.js";
import { type ExperimentRecord, isUnfinished, type SweepResults, type TrialRecord } from "./records.js";
import type { Member } from "./sweeps.js";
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
  store.trials.finish(trial.id, {
    ...trial,
    state: trial.state === "completed" || trial.state === "failed" ? trial.state : "stopped",
    result: isUnfinished(trial) ? undefined : { metrics, best_step, summary, ...variantFields(trial), counts },
  });
  const { id, request, reads = [], packages } = trial;
  if (request || reads.length > 0) store.provenance.note({ id, request: request ?? null, sweep: null, snapshot: null });
  for (const list of reads) store.provenance.addReads([id], list);
  if (packages) store.provenance.setPackages(id, packages);
  return true;
}

/** Whether two sides saw one file in different states, and so ran on different versions. */
function disagree(store: Tables, here: string[], incoming: TrialRecord[]): boolean {
  const answers = new Map<string, Set<string>>();
  for (const reads of new Set(here.flatMap((id) => store.provenance.readsOf(id)))) {
    for (const [question, answer] of Object.entries(reads))
      answers.set(question, (answers.get(question) ?? new Set()).add(answer));
  }
  const verdicts = new Map<Reads, boolean>();
  const fits = (reads: Reads): boolean => {
    const isKnown = ([question, answer]: [string, string]): boolean => answers.get(question)?.has(answer) ?? true;
    if (!verdicts.has(reads)) verdicts.set(reads, Object.entries(reads).every(isKnown));
    return verdicts.get(reads) as boolean;
  };
  return incoming.some(({ state, reads }) => state !== "failed" && reads && !reads.some(fits));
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
  const byId = new Map<string | undefined, Member>(here.map((member) => [member.trial, member]));
  // A search may try one configuration twice, so a place's holder may be another of the incoming trials.
  const incoming = new Set(trials.map(({ id }) => id));
  const rivalOf = (trial: TrialRecord): Member | undefined => {
    const holder = byId.get(taken.get(placeOf(trial)));
    return holder && incoming.has(holder.trial) ? undefined : holder;
  };
  // Two copies of a project that differ only in what no trial read give one request two ids.
  const isTwin = (rival: Member, { request }: TrialRecord): boolean =>
    request !== undefined && store.provenance.find(rival.trial)?.request === request;
  const isInTheWay = (trial: TrialRecord, rival = rivalOf(trial)): boolean =>
    rival !== undefined && !isTwin(rival, trial);
  const ids = here.map(({ trial }) => trial);
  if (trials.some((trial) => isInTheWay(trial)) || disagree(store, ids, trials)) return false;
  let position = (here.at(-1)?.position ?? -1) + 1;
  for (const trial of trials) {
    const { id, params, seed, lineage, state } = trial;
    const twin = rivalOf(trial);
    if (twin && state === "completed" && store.trials.find(twin.trial)?.state !== "completed")
      store.sweeps.add(sweep, { ...twin, trial: id, stopped: undefined });
    if (byId.has(id) || twin) continue;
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
