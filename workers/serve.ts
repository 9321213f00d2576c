// `sweep worker`: takes trials from Redis until a signal says to stop.

import type { OpenPool } from "../src/queue/claim.js";
import { Connection } from "../src/queue/redis/connection.js";
import { describeRedis } from "../src/queue/redis/url.js";
import { RedisWorker } from "../src/queue/redis/worker.js";
import { taskNames } from "../src/task/registry.js";
import type { DeviceChoice } from "../src/task/task.js";
import { chooseGpus } from "./gpus.js";
import { WorkerPool } from "./pool.js";

export interface WorkerOptions {
  redis: string;
  allowCommands: boolean;
  concurrency?: number;
  device: DeviceChoice;
  trialsPerGpu: number;
  threads?: number;
}

/** Gives the signal that ended it, once its trials have been given back. */
export async function serve(options: WorkerOptions, notify: (message: string) => void): Promise<NodeJS.Signals> {
  const where = describeRedis(options.redis);
  const gpus = await chooseGpus(options.device, notify);
  const tasks = await taskNames(options.allowCommands);
  const slots = options.concurrency ?? Math.max(1, gpus.length * options.trialsPerGpu);
  const redis = await Connection.open(options.redis, notify);
  let worker: RedisWorker | undefined;
  try {
    return await new Promise((resolve, fail) => {
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, resolve);
      // Past a file-size limit a write must fail, and say so. The lock-file library would end the process instead.
      process.on("SIGXFSZ", () => {});
      for (const risk of redis.server.risks) notify(`warning: ${risk}`);
      const openPool: OpenPool = (host) =>
        new WorkerPool({ ...options, ...host, slots, gpus, notify, narrate: notify });
      worker = new RedisWorker(redis, { openPool, tasks, notify, fail });
      const device = gpus.length > 0 ? `${gpus.length} GPU${gpus.length > 1 ? "s" : ""}` : "the CPU";
      const ready = `worker ready at ${where}: ${slots} at a time on ${device}, of ${tasks.join(", ") || "no task"}`;
      worker.start().then(() => notify(ready), fail);
    });
  } finally {
    await worker?.close();
    redis.close();
  }
}
