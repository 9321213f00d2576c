// `sweep run`: checks the file, opens the store and the queue, coordinates, and closes both however it ends.

import { openLocalWorkers } from "../../workers/local.js";
import type { WorkerPool } from "../../workers/pool.js";
import { openQueue } from "../queue/open.js";
import { type FailedTrial, type Failure, noTrials, readFailures, type TrialCounts } from "../store/status.js";
import { DEFAULT_DIR, type Store, withStore } from "../store/store.js";
import { localWorkers, type RunOptions } from "./options.js";
import type { Plan } from "./planning/plan.js";
import { checkSweep, countOrigins, type OriginCounts } from "./planning/planning.js";
import type { CheckedSweep } from "./planning/resume.js";
import { Coordinator, type Ending, type Workforce } from "./running/coordinator.js";

export interface RunSummary {
  sweep: string;
  ending: Ending;
  /** Those of the experiments that were run. */
  trials: TrialCounts;
  /** The first few. */
  failed: FailedTrial[];
  /** The commonest errors, each with its number of trials. */
  errors: Failure[];
  /** Why experiments were given up. */
  halts: string[];
  /** How much was reused and how much was new; undefined if the run ended before it had a plan. */
  planned?: OriginCounts;
}

function summarize({ spec }: CheckedSweep, store: Store, ending: Ending, plan: Plan | undefined): RunSummary {
  const trials = noTrials();
  if (!plan) return { sweep: spec.name, ending, trials, failed: [], errors: [], halts: [] };
  const status = store.status(spec.name);
  const names = spec.experiments.map(({ name }) => name);
  const wasRun = (experiment: string): boolean => names.includes(experiment);
  for (const experiment of status.experiments.filter(({ name }) => wasRun(name))) {
    for (const state of Object.keys(trials) as (keyof TrialCounts)[]) trials[state] += experiment.trials[state];
  }
  const failed = status.failed.filter(({ experiment }) => wasRun(experiment));
  const errors = trials.failed > 0 ? readFailures(store, spec.name, names) : [];
  return { sweep: spec.name, ending, trials, failed, errors, halts: plan.halts, planned: countOrigins(plan) };
}

async function coordinate(
  sweep: CheckedSweep,
  store: Store,
  options: RunOptions,
  workforce: Workforce,
): Promise<RunSummary> {
  const { device = "auto", trialsPerGpu, tags, files, notify = () => {} } = options;
  const redis = options.redis || undefined;
  const queue = await openQueue({ redis, files, databaseId: store.id, dir: store.dir, notify });
  let pool: WorkerPool | undefined;
  let run: number | undefined;
  let coordinator: Coordinator;
  let ending: Ending;
  try {
    const slots = workforce.local;
    const fillsCards = options.workers === undefined;
    if (slots > 0)
      pool = await openLocalWorkers(queue, { slots, fillsCards, device, trialsPerGpu, tags, redis, notify });
    const experiments = sweep.spec.experiments.map(({ name }) => name);
    run = store.runs.begin(sweep.spec.name, experiments, queue.isDurable ? "redis" : "local");
    coordinator = new Coordinator(sweep, store, queue, run, options, { ...workforce, pool });
    ending = await coordinator.coordinate();
  } finally {
    // In this order, so that no other run takes over a trial whose process is still alive here.
    await pool?.close();
    await queue.close().finally(() => run !== undefined && store.runs.end(run));
  }
  return summarize(sweep, store, ending, coordinator.plan);
}

/** Runs what a sweep file still lacks. A failed trial is counted, not thrown; bad input throws an InputError. */
export async function runSweep(file: string, options: RunOptions = {}): Promise<RunSummary> {
  const sweep = await checkSweep(file, options);
  const local = await localWorkers(sweep, options);
  return withStore(options.dir ?? DEFAULT_DIR, {}, async (store) => {
    if (!options.cluster) return coordinate(sweep, store, options, { local });
    const { openCluster } = await import("../cluster/cluster.js");
    const cluster = await openCluster(sweep.spec, store, options);
    try {
      return await coordinate(sweep, store, { ...options, redis: cluster.redis }, { local, cluster });
    } finally {
      await cluster.close();
    }
  });
}
