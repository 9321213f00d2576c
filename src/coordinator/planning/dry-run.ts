// `sweep run --dry-run`: what a run would reuse and what it would train. It changes nothing and needs no Redis.
import { DEFAULT_DIR, type Store, withStore } from "../../store/store.js";
import { secondsLeft } from "../../store/time-left.js";
import type { Params } from "../../task/task.js";
import { localWorkers, type RunOptions } from "../options.js";
import { trainedBy } from "../running/jobs.js";
import type { Plan } from "./plan.js";
import { checkSweep, countOrigins, firstPlan, type OriginCounts, unplannedTrials } from "./planning.js";

export interface MissingTrial {
  id: string;
  experiment: string;
  params: Params;
  seed: number;
  fold?: number;
  /** Its model is trained, and only has to be scored. */
  scoreOnly: boolean;
}

export interface SweepPlan {
  sweep: string;
  planned: OriginCounts;
  missing: MissingTrial[];
  /** By experiment, the parameters that tell its configurations apart. */
  varying: Record<string, string[]>;
  /** The most trials that will follow once there are results. */
  unplanned: number;
  /** Local workers; 0 when only remote ones will work. */
  workers: number;
  /** On those workers, or on one; null while no trial of this sweep has been timed. */
  seconds: number | null;
  /** With `cluster`: the batch scripts that a run would submit. */
  script?: string;
}

/** Timings come from the reused trials and from the experiment's last run, so an edited program has an estimate too. */
function estimate(
  store: Store,
  name: string,
  plan: Plan,
  missing: MissingTrial[],
  unplanned: number,
  workers: number,
): number | null {
  const training = missing.filter(({ scoreOnly }) => !scoreOnly);
  if (training.length + unplanned === 0) return 0;
  const loads = plan.studies.map(({ experiment, entries }) => {
    const ended = entries.filter(({ verdict }) => verdict && verdict.state !== "failed");
    const times = ended.flatMap(({ trial }) => store.trials.find(trial)?.seconds || []);
    const timing =
      times.length > 0
        ? { timed: times.length, seconds: times.reduce((a, b) => a + b) }
        : store.sweeps.timing(name, experiment.name);
    const queued = training.filter((trial) => trial.experiment === experiment.name).length;
    return { name: experiment.name, queued, ...timing };
  });
  return secondsLeft(loads, [], unplanned, Math.max(1, workers));
}

/** Like a run, it fetches the data that trials need, since their ids depend on its content. */
export async function planSweep(file: string, options: RunOptions = {}): Promise<SweepPlan> {
  const sweep = await checkSweep(file, options, true);
  const cluster = options.cluster && (await import("../../cluster/cluster.js"));
  const workers = cluster ? cluster.clusterCapacity(sweep.spec, options) : await localWorkers(sweep, options);
  return withStore(options.dir ?? DEFAULT_DIR, { readOnly: true }, async (store) => {
    const { name } = sweep.spec;
    const plan = await firstPlan(sweep, store, options, Math.max(1, workers));
    const missing = [...plan.wanted.values()].map((trial) => {
      const { id, experiment, params, seed, fold } = trial;
      const scoreOnly = !plan.context.rerun.has(id) && trainedBy(store, trial) !== undefined;
      return { id, experiment, params, seed, ...(fold !== undefined && { fold }), scoreOnly };
    });
    const unplanned = unplannedTrials(sweep.spec, plan);
    const seconds = store.database.read(() => estimate(store, name, plan, missing, unplanned, workers));
    return {
      sweep: name,
      planned: countOrigins(plan),
      missing,
      varying: Object.fromEntries(sweep.varying),
      unplanned,
      workers,
      seconds,
      ...(cluster && { script: await cluster.describeCluster(sweep.spec, options) }),
    };
  });
}
