// What a run can be told, and which combinations make no sense.
import { totalmem } from "node:os";
import { usableCores } from "../../workers/environment.js";
import { chooseGpus } from "../../workers/gpus.js";
import { createSearch } from "../search/create.js";
import type { LoadOptions, SweepSpec } from "../spec/spec.js";
import type { SweepStatus } from "../store/status.js";
import { InputError } from "../support/errors.js";
import type { DeviceChoice } from "../task/task.js";

/** These are the flags of `sweep run`. No environment variable stands in for one that is left out. */
export interface RunOptions extends LoadOptions {
  /** Default: `.sweep`. */
  dir?: string;
  redis?: string;
  /** Local workers. Default: none with `redis`, else one a core or one a place on a GPU. */
  workers?: number;
  device?: DeviceChoice;
  trialsPerGpu?: number;
  retryFailed?: boolean;
  detach?: boolean;
  /** Ends the run within seconds. What is finished is kept, and another run carries on. */
  signal?: AbortSignal;
  /** Takes warnings, and a line for each trial that ends. */
  notify?(message: string): void;
  /** Called up to twice a second while trials are out. */
  onStatus?(status: SweepStatus): void;
}

export const DEFAULT_DIR = ".sweep";

const BYTES_A_WORKER = 1.5 * 2 ** 30;

export function refuseConflicts({ redis, workers, detach }: RunOptions): void {
  if (workers !== undefined && !(Number.isInteger(workers) && workers >= 0)) {
    throw new InputError("workers must be a whole number, 0 or more.");
  }
  if (detach && !redis) throw new InputError("--detach leaves the trials in Redis, so it needs --redis URL.");
  if (detach && workers) {
    throw new InputError("local workers would end with this command. Leave out --workers, and start `sweep worker`.");
  }
  if (workers === 0 && !redis) {
    throw new InputError("with --workers 0 only remote workers could run the trials. Add --redis URL, or raise it.");
  }
}

/** Also refuses a space that its method cannot search, before anything is fetched. */
export function refuseUnfitSearches(spec: SweepSpec, { detach }: RunOptions): void {
  for (const experiment of spec.experiments) {
    const because = createSearch(spec, experiment, []).adaptiveBecause;
    if (!detach || because === undefined) continue;
    const key = /^\w+/.exec(because)?.[0] ?? "method";
    throw new InputError(
      `${because} chooses trials by earlier results, so it needs its coordinator. Leave out --detach; ` +
        "you can interrupt the run at any time, and the same command carries on.",
      key === "confirm" || key === "metric" ? experiment.locate(key) : spec.locate(key),
    );
  }
}

export async function localWorkers({ workers, redis, device = "auto", trialsPerGpu = 1 }: RunOptions): Promise<number> {
  if (workers !== undefined) return workers;
  if (redis) return 0;
  // The queue looks for cards too, and it is the one that warns.
  const gpus = await chooseGpus(device, () => {});
  if (gpus.length > 0) return gpus.length * trialsPerGpu;
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.max(1, Math.min(usableCores(), Math.floor(memory / BYTES_A_WORKER)));
}
