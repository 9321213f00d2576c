// Drives a queue as a coordinator would, with shell scripts for trials.
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { Project } from "../../src/project/project.js";
import { openQueue } from "../../src/queue/open.js";
import type { QueueOptions, TrialEvent, TrialJob } from "../../src/queue/queue.js";
import { openTask } from "../../src/task/registry.js";
import { openLocalWorkers } from "../../workers/local.js";
import { scratch, startSweep } from "../support/cli.js";
import { startRedis } from "../support/redis.js";

export const until = <T>(condition: () => T | Promise<T>) => vi.waitUntil(condition, { timeout: 40_000, interval: 15 });

export function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    // A container's first process may never reap an orphan.
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export async function commandTask(directory: string, command: string[], more = {}, notify = (_message: string) => {}) {
  const spec = { task: { kind: "command", command, inputs: [], ...more }, locate: (key) => ({ file: key }) };
  const project = await Project.open({ directory, sweepFolder: scratch(), ships: true });
  return openTask(spec as never, { directory, project, notify });
}

export async function jobFor(id: string, directory: string, command: string[], more = {}): Promise<TrialJob> {
  const { params = {}, inputs: listed = [], ...settings } = more;
  const task = await commandTask(directory, command, { inputs: listed });
  const { payload, inputs } = await task.prepare(params);
  const defaults = { seed: 7, metric: { name: "loss", goal: "minimize" }, retries: 2, timeoutSeconds: 100 };
  return { id, task: { kind: task.kind, version: task.version }, payload, inputs, ...defaults, ...settings };
}

/** In a script, `say STEP LOSS` prints a step, and `await NAME` waits for `signal(NAME)`. `$BOARD` is shared by all. */
export function board() {
  const [folder, project] = [scratch(), scratch()];
  const prelude = `BOARD='${folder}'
    say() { echo "{\\"step\\": $1, \\"loss\\": $2}"; }
    await() { until [ -e "$BOARD/$1" ]; do sleep 0.05; done; }`;
  const read = (name: string) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  return {
    job: (id: string, script: string, more = {}) => jobFor(id, project, ["sh", "-c", `${prelude}\n${script}`], more),
    signal: (name: string) => writeFileSync(join(folder, name), ""),
    read,
    pid: async (name: string) => Number(await until(() => read(name))),
  };
}

export async function coordinate(options = {}, { consume = true } = {}) {
  const notices: string[] = [];
  const events: TrialEvent[] = [];
  const usages: TrialEvent[] = [];
  const failures: unknown[] = [];
  const settings = {
    databaseId: randomUUID(),
    dir: scratch(),
    localWorkers: 1,
    device: "cpu",
    trialsPerGpu: 1,
    ...options,
    notify: (message) => notices.push(message),
  };
  const opened = await openQueue(settings);
  let pool: Awaited<ReturnType<typeof openLocalWorkers>> | undefined;
  let closing: Promise<void> | undefined;
  // The workers start and end with the queue, as they do in a run.
  const withWorkers = {
    consume(handle, fail = console.error) {
      opened.consume(handle, fail);
      void pool?.start(fail);
    },
    close() {
      closing ??= Promise.resolve(pool?.close()).then(() => opened.close());
      return closing;
    },
  };
  const queue = new Proxy(opened, { get: (_, name) => withWorkers[name] ?? opened[name].bind(opened) });
  onTestFinished(() => queue.close());
  const { localWorkers: slots } = settings;
  if (slots > 0) pool = await openLocalWorkers(opened, { ...settings, slots });
  if (consume) {
    queue.consume(
      (batch) => {
        for (const event of batch)
          if (event.type !== "observed") (event.type === "usage" ? usages : events).push(event);
      },
      (error) => failures.push(error),
    );
  }
  const of = <K extends TrialEvent["type"]>(type: K, trial: string) =>
    events.filter((event): event is TrialEvent & { type: K } => event.type === type && event.trial === trial);
  const outcome = async (trial: string) => {
    await until(() => failures.length > 0 || of("finished", trial).length > 0);
    expect(failures).toEqual([]);
    return of("finished", trial)[0].outcome;
  };
  const run = async (job: TrialJob | Promise<TrialJob>) => {
    await queue.enqueue([await job]);
    return outcome((await job).id);
  };
  const file = (...parts: string[]) => readFileSync(join(settings.dir, ...parts), "utf8");
  return { queue, settings, events, usages, notices, failures, of, outcome, run, file };
}

/** A `sweep worker` with an empty cache of its own. */
export async function startWorker(url: string, args = ["--allow-commands"], env = {}) {
  const cache = scratch();
  const worker = startSweep(["worker", ...args], { cwd: cache, env: { REDIS_URL: url, SWEEP_CACHE: cache, ...env } });
  await until(() => worker.output.stderr.includes("worker ready") || worker.child.exitCode !== null);
  expect(worker.output.stderr).toContain("worker ready");
  return { ...worker, cache };
}

/** A PATH whose `nvidia-smi` lists cards named GPU-0000-…, GPU-1111-… and so on, which no other test leases. */
export function fakeCards(count: number) {
  const cards = Array.from(
    { length: count },
    (_, index) => `${index}, GPU-${`${index}`.repeat(4)}-${randomUUID()}, NVIDIA A100`,
  );
  const folder = scratch({ "nvidia-smi": `#!/bin/sh\necho "${cards.join("\n")}"\n` });
  chmodSync(join(folder, "nvidia-smi"), 0o755);
  return `${folder}:${process.env.PATH}`;
}

export const SHORT_LOCK = { SWEEP_LOCK_SECONDS: "1" };
export const COMMANDS = ["--allow-commands"];

/** A Redis, and a coordinator with no workers of its own. */
export async function fleet(options = {}, settings: Partial<QueueOptions> = {}) {
  const redis = await startRedis(options);
  const coordinator = await coordinate({ redis: redis.url, localWorkers: 0, ...settings });
  const prefix = `sweep:1:${coordinator.settings.databaseId}:`;
  const checkpointOf = (trial: string) => redis.call("HGET", `${prefix}trial:${trial}`, "checkpoint");
  const workKeys = async () => (await redis.keys()).filter((key) => !/^sweep:3:(workers|machine)/.test(key));
  return { redis, prefix, checkpointOf, workKeys, ...coordinator };
}
