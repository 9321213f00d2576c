// `sweep worker`: takes trials from Redis until a signal says to stop, or it has been idle for long enough.
import { writeFile } from "node:fs/promises";
import { constants } from "node:os";
import { Connection } from "../src/queue/redis/connection.js";
import { RedisSource } from "../src/queue/redis/source.js";
import { describeRedis } from "../src/queue/redis/url.js";
import { messageOf } from "../src/support/errors.js";
import { taskNames } from "../src/task/registry.js";
import type { DeviceChoice } from "../src/task/task.js";
import { chooseGpus } from "./gpus.js";
import { WorkerPool } from "./pool.js";

const IDLE_CHECK_MS = 200;
/** A scheduler signals every process of a job, and a wrapper script may pass the same signal on. */
const ECHO_MS = 1000;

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
  onlyResources?: string;
}

type Cause = NodeJS.Signals | "idle";

/** The first signal lets trials save. A later Ctrl-C ends the worker at once, and its supervisor then kills them. */
function onSignals(leave: (signal: NodeJS.Signals) => void): void {
  let firstAt: number | undefined;
  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.on(signal, () => {
      firstAt ??= performance.now();
      if (signal === "SIGINT" && performance.now() - firstAt > ECHO_MS) process.exit(128 + constants.signals.SIGINT);
      leave(signal);
    });
  }
  // Past a file-size limit a write must fail, and say so. The lock-file library would end the process instead.
  process.on("SIGXFSZ", () => {});
}

/** Keeps the file that SWEEP_ALIVE_FILE names fresh, for a container's probe. */
function signOfLife(notify: (message: string) => void): () => void {
  let path = process.env.SWEEP_ALIVE_FILE;
  return () => {
    if (!path) return;
    writeFile(path, "").catch((error) => {
      if (path) notify(`warning: cannot write SWEEP_ALIVE_FILE: ${messageOf(error)}`);
      path = undefined;
    });
  };
}

/** Gives what ended it, once its trials have been given back. */
export async function serve(options: WorkerOptions, notify: (message: string) => void): Promise<Cause> {
  const where = describeRedis(options.redis);
  const gpus = await chooseGpus(options.device, notify);
  const tasks = await taskNames(options.allowCommands);
  const redis = await Connection.open(options.redis, notify);
  const { onlyFolder: database, onlyResources } = options;
  const source = new RedisSource(redis, { tasks, database, onlyResources, atHome: false, heard: signOfLife(notify) });
  // A worker for users' own programs may never need the built-in task, whose check may have to install a compiler.
  const own = { slots: options.concurrency, gpus, tasks: options.allowCommands ? [] : tasks };
  const pool = new WorkerPool(source, { ...options, ...own, notify, narrate: notify });
  let idleCheck: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Cause>((leave, fail) => {
      onSignals(leave);
      for (const risk of redis.server.risks) notify(`warning: ${risk}`);
      const device = gpus.length > 0 ? `${gpus.length} GPU${gpus.length > 1 ? "s" : ""}` : "the CPU";
      const ready = `worker ready at ${where}: ${pool.slots.length} at a time on ${device}, of ${tasks.join(", ")}`;
      pool.start(fail).then(() => pool.isLeaving || notify(ready));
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
