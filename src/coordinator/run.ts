// `sweep run`: checks the file, opens the store and the queue, coordinates, and closes both however it ends.

import type { FailedTrial, TrialCounts } from "../store/status.js";
import { type Store, withStore } from "../store/store.js";
import { openQueue } from "./open-queue.js";
import { DEFAULT_DIR, localWorkers, type RunOptions } from "./options.js";
import type { Plan } from "./planning/plan.js";
import { type CheckedSweep, checkSweep, countOrigins, type OriginCounts } from "./planning/planning.js";
import { Coordinator, type Ending } from "./running/coordinator.js";

export interface RunSummary {
  sweep: string;
  ending: Ending;
  /** Those of the experiments that were run. */
  trials: TrialCounts;
  /** The first few. */
  failed: FailedTrial[];
  /** How much was reused and how much was new; undefined if the run ended before it had a plan. */
  planned?: OriginCounts;
}

function summarize({ spec }: CheckedSweep, store: Store, ending: Ending, plan: Plan | undefined): RunSummary {
  const trials = { total: 0, queued: 0, running: 0, completed: 0, pruned: 0, failed: 0, cancelled: 0 };
  if (!plan) return { sweep: spec.name, ending, trials, failed: [] };
  const status = store.status(spec.name);
  const wasRun = (experiment: string): boolean => spec.experiments.some(({ name }) => name === experiment);
  for (const experiment of status.experiments.filter(({ name }) => wasRun(name))) {
    for (const state of Object.keys(trials) as (keyof TrialCounts)[]) trials[state] += experiment.trials[state];
  }
  const failed = status.failed.filter(({ experiment }) => wasRun(experiment));
  return { sweep: spec.name, ending, trials, failed, planned: countOrigins(plan) };
}

/** Runs what a sweep file still lacks. A failed trial is counted, not thrown; bad input throws an InputError. */
export async function runSweep(file: string, options: RunOptions = {}): Promise<RunSummary> {
  const { dir = DEFAULT_DIR, device = "auto", trialsPerGpu = 1, notify = () => {} } = options;
  const sweep = await checkSweep(file, options);
  const workers = await localWorkers(options);
  return withStore(dir, {}, async (store) => {
    const redis = options.redis || undefined;
    const queue = await openQueue({
      redis,
      databaseId: store.id,
      dir,
      localWorkers: workers,
      device,
      trialsPerGpu,
      notify,
    });
    let run: number | undefined;
    let coordinator: Coordinator;
    let ending: Ending;
    try {
      const experiments = sweep.spec.experiments.map(({ name }) => name);
      run = store.runs.begin(sweep.spec.name, experiments, redis ? "redis" : "local");
      coordinator = new Coordinator(sweep, store, queue, run, options, workers);
      ending = await coordinator.coordinate();
    } finally {
      // In this order, so that no other run takes over a trial whose process is still alive here.
      await queue.close().finally(() => run !== undefined && store.runs.end(run));
    }
    return summarize(sweep, store, ending, coordinator.plan);
  });
}
