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
  trialsPerGpu?: number;
  tags?: string[];
  cpus?: number;
  memory?: number;
  /** In seconds. */
  idleExit?: number;
  /** The id of the one database whose trials it takes. */
  onlyFolder?: string;
  threads?: number;
}

/** Gives what ended it, once its trials have been given back. */
export async function serve(
  options: WorkerOptions,
  notify: (message: string) => void,
): Promise<NodeJS.Signals | "idle"> {
  const where = describeRedis(options.redis);
  const gpus = await chooseGpus(options.device, notify);
  const tasks = await taskNames(options.allowCommands);
  const slots = options.concurrency ?? Math.max(1, gpus.length * (options.trialsPerGpu ?? 1));
  const redis = await Connection.open(options.redis, notify);
  let worker: RedisWorker | undefined;
  try {
    return await new Promise((resolve, fail) => {
      for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, resolve);
      // Past a file-size limit a write must fail, and say so. The lock-file library would end the process instead.
      process.on("SIGXFSZ", () => {});
      for (const risk of redis.server.risks) notify(`warning: ${risk}`);
      const openPool: OpenPool = (host) => {
        const pool = new WorkerPool({ ...options, ...host, atHome: false, slots, gpus, notify, narrate: notify });
        let busyAt = performance.now();
        setInterval(() => {
          if (pool.slots.some(({ claim }) => claim)) busyAt = performance.now();
          if (performance.now() - busyAt > 1000 * (options.idleExit ?? Number.POSITIVE_INFINITY)) resolve("idle");
        }, 50).unref();
        return pool;
      };
      worker = new RedisWorker(redis, { openPool, tasks, database: options.onlyFolder, notify, fail });
      const device = gpus.length > 0 ? `${gpus.length} GPU${gpus.length > 1 ? "s" : ""}` : "the CPU";
      const ready = `worker ready at ${where}: ${slots} at a time on ${device}, of ${tasks.join(", ") || "no task"}`;
      worker.start().then(() => notify(ready), fail);
    });
  } finally {
    await worker?.close();
    redis.close();
  }
}
