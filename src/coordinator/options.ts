// What a run can be told, and which combinations make no sense.

import { defaultSlots } from "../../workers/environment.js";
import { chooseGpus } from "../../workers/gpus.js";
import { type ClusterOptions, refuseClusterConflicts } from "../cluster/options.js";
import { createSearch } from "../search/create.js";
import { plannedTrials } from "../search/plan.js";
import type { AnySearch } from "../search/search.js";
import { MAX_TRIALS } from "../search/space.js";
import type { Experiment, LoadOptions, SweepSpec } from "../spec/spec.js";
import type { SweepStatus } from "../store/status.js";
import { InputError, type Location, NeedsCoordinatorError } from "../support/errors.js";
import { warning } from "../support/messages.js";
import { loadLauncher } from "../task/registry.js";
import type { DeviceChoice, Params, PreparedTrial, Task } from "../task/task.js";
import type { CheckedSweep, PlanContext } from "./planning/resume.js";

/** These are the flags of `sweep run`. No environment variable stands in for one that is left out. */
export interface RunOptions extends LoadOptions, ClusterOptions {
  /** Default: `.sweep`. */
  dir?: string;
  redis?: string;
  /** Local workers. Default: none with `redis`, else one a core or one a place on a GPU. See also `ClusterOptions`. */
  workers?: number;
  device?: DeviceChoice;
  trialsPerGpu?: number;
  /** Those of the local workers. */
  tags?: string[];
  /** A shared folder or an `s3://` URL that keeps large files out of Redis. */
  files?: string;
  retryFailed?: boolean;
  /** Finished trials to run again, by their ids or the starts of them. */
  rerun?: string[];
  detach?: boolean;
  /** @internal Stands between the plan and the task, for a `source` whose trials need more than their parameters. */
  prepare?(params: Params, task: Pick<Task, "prepare">): Promise<PreparedTrial>;
  /** @internal In place of the search that a sweep file describes. It resumes by itself. */
  search?(context: PlanContext, experiment: Experiment): AnySearch;
  /** Ends the run within seconds. What is finished is kept, and another run carries on. */
  signal?: AbortSignal;
  /** Takes warnings, and a line for each trial that ends. */
  notify?(message: string): void;
  /** Called up to twice a second while trials are out. */
  onStatus?(status: SweepStatus): void;
  /** Called during long work before the trials, such as encoding a corpus. */
  onProgress?(label: string, done: number, total: number): void;
}

export function refuseConflicts(options: RunOptions): void {
  const { redis, workers, cluster } = options;
  refuseClusterConflicts(options);
  if (workers !== undefined && !(Number.isInteger(workers) && workers >= 0)) {
    throw new InputError("workers must be a whole number, 0 or more.");
  }
  if (cluster) return;
  if (workers === 0 && !redis) {
    throw new InputError("with --workers 0 only remote workers could run the trials. Add --redis URL, or raise it.");
  }
}

/** Why the sweep cannot go on without its coordinator, and where the file says so. */
function needsCoordinator(
  spec: SweepSpec,
  experiment: Experiment,
  because: string | undefined,
): [string, Location] | undefined {
  if (because !== undefined) {
    const key = /^\w+/.exec(because)?.[0] ?? "method";
    const location = key === "confirm" || key === "metric" ? experiment.locate(key) : spec.locate(key);
    return [`${because} chooses trials by earlier results`, location];
  }
  if (spec.experiments.some(({ name }) => experiment.after?.includes(name))) {
    return ["after waits for earlier results", experiment.locate("after")];
  }
  const limit = spec.budget?.seconds ? "time" : spec.budget?.failures && "failures";
  return limit ? [`budget.${limit} stops the sweep as it runs`, spec.locate("budget")] : undefined;
}

/** Also refuses a space that its method cannot search, before anything is fetched. */
export function refuseUnfitSearches(spec: SweepSpec, sampler: unknown, options: RunOptions): void {
  const { detach, notify, redis, workers, cluster } = options;
  for (const experiment of spec.experiments) {
    const { adaptiveBecause, warnings } = createSearch(spec, experiment, [], sampler);
    for (const text of warnings) notify?.(warning(text));
    const need = detach && needsCoordinator(spec, experiment, adaptiveBecause);
    if (!need) continue;
    throw new NeedsCoordinatorError(`${need[0]}, so it needs its coordinator. Leave out detach.`, need[1]);
  }
  if (detach && !cluster && !redis)
    throw new InputError("--detach leaves the trials in Redis, so it needs --redis URL.");
  if (detach && !cluster && workers) {
    throw new InputError("local workers would end with this command. Leave out --workers, and start `sweep worker`.");
  }
  const trials = spec.experiments.reduce((sum, experiment) => sum + (plannedTrials(spec, experiment) ?? 0), 0);
  if (trials <= MAX_TRIALS) return;
  throw new InputError(
    `the experiments have ${trials.toLocaleString("en")} trials together; the limit is ${MAX_TRIALS.toLocaleString("en")}. ` +
      "List fewer values, set a run_cap, or run some of them at a time with --only.",
    spec.locate("experiments"),
  );
}

/** The most trials of this sweep that can share a card. */
async function placesOnCard({ spec, tasks }: CheckedSweep, trialsPerGpu: number | undefined): Promise<number> {
  const places = spec.experiments.map(async ({ name, resources }) => {
    if (resources?.gpus) return Math.max(1, Math.floor(1 / resources.gpus + 1e-9));
    return trialsPerGpu ?? (await loadLauncher((tasks.get(name) as Task).kind)).trialsPerGpu ?? 1;
  });
  return Math.max(...(await Promise.all(places)));
}

export async function localWorkers(
  sweep: CheckedSweep,
  { workers, redis, cluster, device = "auto", trialsPerGpu }: RunOptions,
): Promise<number> {
  if (cluster) return 0;
  if (workers !== undefined) return workers;
  if (redis) return 0;
  // The queue looks for cards too, and it is the one that warns.
  const gpus = await chooseGpus(device, () => {});
  if (gpus.length > 0) return gpus.length * (await placesOnCard(sweep, trialsPerGpu));
  return defaultSlots();
}
