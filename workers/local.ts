// The workers that `sweep run` keeps in its own process.
import type { Queue } from "../src/queue/claim.js";
import { chooseGpus } from "./gpus.js";
import { type PoolOptions, WorkerPool } from "./pool.js";

interface LocalOptions extends Omit<PoolOptions, "gpus"> {
  /** Where there are cards, as many trials run as they hold, whatever `slots` says. */
  fillsCards?: boolean;
}

export async function openLocalWorkers(queue: Queue, options: LocalOptions): Promise<WorkerPool> {
  const gpus = await chooseGpus(options.device, options.notify);
  const slots = options.fillsCards && gpus.length > 0 ? undefined : options.slots;
  return new WorkerPool(await queue.source(), { ...options, slots, gpus });
}
