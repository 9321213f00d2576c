import type { Queue } from "./claim.js";
import type { QueueOptions } from "./queue.js";

/** The BullMQ queue when there is a Redis URL, and the local one otherwise. Neither loads the other's libraries. */
export async function openQueue(options: QueueOptions): Promise<Queue> {
  if (options.redis) return (await import("./redis/queue.js")).RedisQueue.open(options.redis, options);
  return new (await import("./local/queue.js")).LocalQueue(options);
}
