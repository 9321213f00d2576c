// Starts an experiment's search where earlier runs left it, unless an edit has made their decisions stale.

import type { Project } from "../../project/project.js";
import type { Time } from "../../search/budget.js";
import { createSearch } from "../../search/create.js";
import type { AnySearch } from "../../search/search.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import type { Remembered } from "../../store/history.js";
import { configurationOf, type ExperimentRecord, type SearchKeys } from "../../store/records.js";
import type { Store } from "../../store/store.js";
import { canonicalJson } from "../../support/json.js";
import type { Params, PreparedTrial, Task } from "../../task/task.js";
import { prepare, probesOf } from "./experiments.js";
import { shortHash } from "./identity.js";
import { earlierResults } from "./learn-from.js";
import type { PathAliases } from "./path-aliases.js";
import { taskAsReleased, trialAsReleased } from "./release.js";
import type { Reuse } from "./reuse.js";

export interface CheckedSweep {
  spec: SweepSpec;
  /** By experiment. */
  tasks: Map<string, Task>;
  /** Where any of them is a command. */
  project?: Project;
  /** The user's own, and the digest of its code. */
  sampler?: { exports: unknown; digest: string };
  paths: PathAliases;
  /** By experiment, the parameters that it varies. */
  varying: Map<string, string[]>;
  /** By experiment, the parameters that its program must take. */
  decisive: Map<string, string[]>;
}

export interface PlanContext extends CheckedSweep {
  store: Store;
  usesRedis: boolean;
  notify(message: string): void;
  retryFailed: boolean;
  /** The trials to run again although they are finished. */
  rerun: Set<string>;
  reuse: Reuse;
}

export interface ResumedSearch {
  experiment: Experiment;
  task: Task;
  search: AnySearch;
  record: ExperimentRecord;
  /** The trials that it pruned before, and that stay pruned. */
  pruned: Set<string>;
}

/** The values of the parameters that list variants. They only score, so editing them leaves a search where it was. */
function scoringValues({ listParameters }: Task, probes: Params[]): Params {
  const isFixed = (key: string): boolean => new Set(probes.map((params) => canonicalJson(params[key]))).size === 1;
  return Object.fromEntries(Object.entries(probes[0]).filter(([key]) => listParameters.includes(key) && isFixed(key)));
}

/** What the store keeps of an experiment's settings. */
function variedIn(space: Experiment["space"], prefix = ""): string[] {
  return Object.entries(space).flatMap(([key, dimension]) => {
    if ("parameters" in dimension) return variedIn(dimension.parameters, `${prefix}${key}.`);
    return "values" in dimension && dimension.values.length === 1 ? [] : prefix + key;
  });
}

export function experimentRecord({
  name,
  space,
  after,
  metric,
  objectives,
  folds,
  resources,
  seedParameter,
}: Experiment): ExperimentRecord {
  return {
    name,
    metric: metric && { name: metric.name, goal: metric.goal, summary: metric.summary },
    ...(objectives && { objectives }),
    ...(folds && { folds }),
    ...(resources && { resources }),
    varied: variedIn(space),
    ...(after && { after }),
    ...(seedParameter && { seed_parameter: seedParameter }),
  };
}

/** Stored searches are found by these hashes, so a setting that is left out must not change them. */
function searchKeys(
  { spec, paths, sampler }: PlanContext,
  experiment: Experiment,
  task: Task,
  probes: PreparedTrial[],
  asReleased = false,
): SearchKeys {
  const contents = [
    ...new Set(
      [...new Set(probes.map(({ inputs }) => inputs))].flatMap((inputs) =>
        inputs.flatMap(({ sha256, derived }) => (derived ? [] : sha256)),
      ),
    ),
  ].sort();
  const program = experiment.task ?? spec.task;
  const { seeds, space, objectives, folds, conditions, constraints, start } = experiment;
  const given = (settings: object): object[] => (canonicalJson(settings) === "{}" ? [] : [settings]);
  const settings = [
    // What a trial of a command read decides whether it still counts, and not which files were listed.
    program.kind === "command" && !asReleased ? { ...program, inputs: undefined, shared: undefined } : program,
    (asReleased ? taskAsReleased(task) : task).version,
    spec.method,
    spec.samplerSeed,
    experimentRecord(experiment).metric,
  ];
  const further = given({ objectives, population: spec.population, sampler: asReleased ? sampler?.digest : undefined });
  const sampling = shortHash(canonicalJson([paths.hide(settings), contents, ...further]));
  const rule = spec.earlyStopping;
  const stopping = typeof rule === "object" ? { ...rule, strict: rule.strict === false ? false : undefined } : rule;
  const steering = given({
    folds,
    conditions,
    constraints: constraints?.map(({ expression }) => expression),
    start: start?.map(({ params }) => params),
  });
  return {
    sampling,
    pruning: shortHash(canonicalJson([sampling, stopping, seeds, paths.hide(space), ...paths.hide(steering)])),
  };
}

/** The trials of earlier runs that still hold. An experiment that has only been given another name keeps its own. */
async function recall(
  context: PlanContext,
  experiment: Experiment,
  probes: PreparedTrial[],
  keys: SearchKeys,
): Promise<Remembered[]> {
  const { spec, tasks, store, reuse } = context;
  const before = store.sweeps.find(spec.name)?.experiments ?? [];
  const under = (wanted: SearchKeys): Remembered[] => {
    const twin = before.find(({ search }) => search?.pruning === wanted.pruning)?.name;
    const [own, twins] = [experiment.name, twin].map((name) => {
      const last = before.find((record) => record.name === name)?.search;
      return name === undefined ? [] : store.history.recall(spec.name, name, wanted, last);
    });
    return own.length > 0 ? own : twins;
  };
  let all = under(keys);
  if (reuse.hasRelease) {
    const released = await Promise.all(probes.map(async (probe) => (await trialAsReleased(probe))[0]));
    all = all.concat(under(searchKeys(context, experiment, tasks.get(experiment.name) as Task, released, true)));
  }
  const holding = await reuse.holding(all);
  // Trials were pruned for trailing the others. Once one of those is stale, their curves are judged again.
  const [held, members] = [holding, store.sweeps.members(spec.name, experiment.name)].map(
    (list) => new Set(list.map(({ trial }) => trial)),
  );
  const lostRival = all.some(({ trial, pruned }) => !pruned && members.has(trial) && !held.has(trial));
  return lostRival ? holding.map((one) => ({ ...one, pruned: undefined })) : holding;
}

/** When each run had its inputs ready, which is when its `budget.time` starts. */
const beginnings = new WeakMap<PlanContext, number>();

/** A search leaves half of `budget.time` to the stages that wait for it. */
function timeFor(context: PlanContext, { name }: Experiment): Time | undefined {
  const { budget, experiments } = context.spec;
  if (!budget?.seconds) return undefined;
  const seconds = budget.seconds / (experiments.some(({ after }) => after?.includes(name)) ? 2 : 1);
  return { seconds, left: () => seconds - (performance.now() - (beginnings.get(context) as number)) / 1000 };
}

/** `experiment` has the values of earlier winners, where `planned` has stand-ins. A search is stored under the latter. */
export async function resumeSearch(
  context: PlanContext,
  planned: Experiment,
  experiment: Experiment = planned,
): Promise<ResumedSearch> {
  const { spec, tasks, sampler, paths, rerun } = context;
  const { name, seedParameter } = experiment;
  const task = tasks.get(name) as Task;
  const probes = probesOf(planned);
  // This also finds a missing input before any training, however late the search would come to it.
  const prepared: PreparedTrial[] = [];
  for (const params of probes) prepared.push(await prepare(task, planned, params));
  context.reuse.consider(name, prepared);

  if (experiment === planned) beginnings.set(context, performance.now());

  const keys = searchKeys(context, planned, task, prepared);
  const fresh = createSearch(spec, experiment, [], sampler?.exports);
  if (!fresh.adaptiveBecause) {
    const record = { ...experimentRecord(experiment), search: { ...keys, fixed: true as const } };
    return { experiment, task, search: fresh, record, pruned: new Set() };
  }
  const remembered = await recall(context, experiment, prepared, keys);
  const configurations = new Map(
    remembered
      .map(({ params }) => configurationOf(params, seedParameter))
      .map((params) => [JSON.stringify(params), params]),
  );
  const pruned = new Set<string>();
  for (const { trial, pruned: wasPruned } of remembered) {
    if (wasPruned && !rerun.has(trial)) pruned.add(trial);
    else if (wasPruned === false) pruned.delete(trial);
  }
  const scoring = scoringValues(task, probesOf(experiment));
  const earlier = [...configurations.values()].map((params) => ({ ...paths.restore(params), ...scoring }));
  return {
    experiment,
    task,
    search: createSearch(spec, experiment, earlier, sampler?.exports, {
      learnFrom: earlierResults(context, experiment),
      time: timeFor(context, experiment),
      logsToWandb: prepared.some(({ logsToWandb }) => logsToWandb),
    }),
    record: { ...experimentRecord(experiment), search: keys },
    pruned,
  };
}
