// Starts an experiment's search where the sweep's last run left it, unless an edit has made its decisions stale.

import { probeConfigurations } from "../../search/axis.js";
import { createSearch } from "../../search/create.js";
import type { Search } from "../../search/search.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import type { ExperimentRecord } from "../../store/records.js";
import type { Store } from "../../store/store.js";
import { canonicalJson } from "../../support/json.js";
import type { Params, Task } from "../../task/task.js";
import { prepare } from "./experiments.js";
import { shortHash } from "./identity.js";
import type { PathAliases } from "./path-aliases.js";

export interface PlanContext {
  spec: SweepSpec;
  task: Task;
  store: Store;
  paths: PathAliases;
  usesRedis: boolean;
  retryFailed: boolean;
}

export interface ResumedSearch {
  experiment: Experiment;
  search: Search;
  record: ExperimentRecord;
  /** The trials that it pruned before, and that stay pruned. */
  pruned: Set<string>;
}

/** The values of list parameters such as `tau`. They only score, so editing them leaves a search where it was. */
function scoringValues({ listParameters }: Task, probes: Params[]): Params {
  const isFixed = (key: string): boolean => new Set(probes.map((params) => canonicalJson(params[key]))).size === 1;
  return Object.fromEntries(Object.entries(probes[0]).filter(([key]) => listParameters.includes(key) && isFixed(key)));
}

export async function resumeSearch(context: PlanContext, experiment: Experiment): Promise<ResumedSearch> {
  const { spec, task, store, paths } = context;
  const { name, seeds, space } = experiment;
  const probes = probeConfigurations(space);
  // This also finds a missing input before any training, however late the search would come to it.
  const contents = new Set<string>();
  for (const params of probes) {
    for (const input of (await prepare(task, experiment, params)).inputs) contents.add(input.sha256);
  }

  const scoring = scoringValues(task, probes);
  const metric = experiment.metric && { name: experiment.metric.name, goal: experiment.metric.goal };
  const settings = [spec.task, task.version, spec.method, spec.samplerSeed, metric];
  const sampling = shortHash(canonicalJson([paths.hide(settings), [...contents].sort()]));
  const pruning = shortHash(canonicalJson([sampling, spec.earlyStopping, seeds, paths.hide(space)]));

  const before = store.sweeps.find(spec.name)?.experiments.find((record) => record.name === name)?.search;
  const needsMembers = before?.sampling === sampling && createSearch(spec, experiment, []).adaptiveBecause;
  const members = needsMembers ? store.sweeps.members(spec.name, name) : [];
  const configurations = new Map(members.map(({ params }) => [JSON.stringify(params), params]));
  const earlier = [...configurations.values()].map((params) => ({ ...paths.restore(params), ...scoring }));
  const pruned = before?.pruning === pruning ? members.filter(({ stopped }) => stopped === "pruned") : [];
  return {
    experiment,
    search: createSearch(spec, experiment, earlier),
    record: { name, metric, search: { sampling, pruning } },
    pruned: new Set(pruned.map(({ trial }) => trial)),
  };
}
