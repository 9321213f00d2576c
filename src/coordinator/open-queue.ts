import { chooseGpus } from "../../workers/gpus.js";
import { WorkerPool } from "../../workers/pool.js";
import type { OpenPool } from "../queue/claim.js";
import type { QueueOptions, TrialQueue } from "../queue/queue.js";

/** The BullMQ queue when there is a Redis URL, and the local one otherwise. Neither loads the other's libraries. */
export async function openQueue(options: QueueOptions): Promise<TrialQueue> {
  const gpus = options.localWorkers > 0 ? await chooseGpus(options.device, options.notify) : [];
  const slots = options.fillsCards && gpus.length > 0 ? undefined : options.localWorkers;
  const openPool: OpenPool = (host) => new WorkerPool({ ...options, ...host, slots, gpus });
  if (options.redis) {
    const { RedisQueue } = await import("../queue/redis/queue.js");
    return RedisQueue.open(options.redis, options, openPool);
  }
  const { LocalQueue } = await import("../queue/local/queue.js");
  return new LocalQueue(options, openPool);
}
