// `sweep worker`: takes trials from Redis until a signal says to stop, or it has been idle for long enough.

import { writeFile } from "node:fs/promises";
import { Connection } from "../src/queue/redis/connection.js";
import { RedisSource } from "../src/queue/redis/source.js";
import { describeRedis } from "../src/queue/redis/url.js";
import { messageOf } from "../src/support/errors.js";
import { onShutdown } from "../src/support/machine/signals.js";
import { warning } from "../src/support/messages.js";
import { taskNames } from "../src/task/registry.js";
import type { DeviceChoice } from "../src/task/task.js";
import { chooseGpus } from "./gpus.js";
import { WorkerPool } from "./pool.js";

const IDLE_CHECK_MS = 200;

export interface WorkerOptions {
  redis: string;
  allowCommands: boolean;
  concurrency?: number;
  device: DeviceChoice;
  trialsPerGpu?: number;
  threads?: number;
  tags?: string[];
  cpus?: number;
  memory?: number;
  /** In seconds. */
  idleExit?: number;
  /** The id of the one database whose trials it takes. */
  onlyFolder?: string;
  /** The `resourcesKey`s of the only trials that it takes, with commas between. */
  onlyResources?: string;
}

export interface WorkerLog {
  /** What the user should know. */
  notify(message: string): void;
  /** The routine, such as each trial's start and end. */
  narrate(message: string): void;
  ready?(): void;
}

type Cause = NodeJS.Signals | "idle";

/** Keeps the file that SWEEP_ALIVE_FILE names fresh, for a container's probe. */
function signOfLife(notify: (message: string) => void): () => void {
  let path = process.env.SWEEP_ALIVE_FILE;
  return () => {
    if (!path) return;
    writeFile(path, "").catch((error) => {
      if (path) notify(warning(`cannot write SWEEP_ALIVE_FILE: ${messageOf(error)}`));
      path = undefined;
    });
  };
}

/** Gives what ended it, once its trials have been given back. */
export async function serve(options: WorkerOptions, log: WorkerLog): Promise<Cause> {
  const { notify, narrate } = log;
  const where = describeRedis(options.redis);
  const gpus = await chooseGpus(options.device, notify);
  const tasks = await taskNames(options.allowCommands);
  const redis = await Connection.open(options.redis, notify);
  const { onlyFolder: database, onlyResources } = options;
  const source = new RedisSource(redis, { tasks, database, onlyResources, atHome: false, heard: signOfLife(notify) });
  // A worker for users' own programs may never need the built-in task, whose check may have to install a compiler.
  const own = { slots: options.concurrency, gpus, tasks: options.allowCommands ? [] : tasks };
  const pool = new WorkerPool(source, { ...options, ...own, notify, narrate });
  let idleCheck: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Cause>((leave, fail) => {
      onShutdown(leave);
      for (const risk of redis.server.risks) notify(warning(risk));
      const device = gpus.length > 0 ? `${gpus.length} GPU${gpus.length > 1 ? "s" : ""}` : "the CPU";
      const ready = `worker ready at ${where}: ${pool.slots.length} at a time on ${device}, of ${tasks.join(", ")}`;
      void pool.start(fail).then(() => {
        if (pool.isLeaving) return;
        narrate(ready);
        log.ready?.();
      });
      const { idleExit } = options;
      if (idleExit === undefined) return;
      idleCheck = setInterval(() => {
        if (pool.idleMs < 1000 * idleExit) return;
        notify(`no trial has come for ${idleExit} s, so this worker exits`);
        leave("idle");
      }, IDLE_CHECK_MS);
    });
  } finally {
    clearInterval(idleCheck);
    await pool.close();
    redis.close();
  }
}
