// The coordinator's side of the BullMQ queue.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { Artifacts } from "../../artifacts/artifacts.js";
import { outputAsInputs } from "../../artifacts/outputs.js";
import { packageVersion } from "../../support/machine/package.js";
import { once, warning } from "../../support/messages.js";
import { atMost, whileWaiting } from "../../support/waiting.js";
import { taskNames } from "../../task/registry.js";
import type { Queue, TrialSource } from "../claim.js";
import { SweepFolder } from "../folder.js";
import {
  type EventHandler,
  type QueueOptions,
  type Stop,
  stoppedUnstarted,
  type TrialJob,
  type TrialNeeds,
  type WorkerInfo,
} from "../queue.js";
import { RESUMED_FOLDER, readJournal, SAVED_PARTS } from "../work-folder.js";
import { Connection } from "./connection.js";
import { LargeFiles } from "./large-files.js";
import type { Script } from "./lua.js";
import { databasePrefix, queueName, type RedisJob } from "./names.js";
import { describeWorkers, heartbeats, workersOfOtherReleases } from "./presence.js";
import { EventReader } from "./reader.js";
import { Shipper } from "./shipping.js";
import { RedisSource } from "./source.js";

/** Even, so that pairs of arguments stay together. */
const BATCH = 2000;
const SHIP_AGAIN_MS = 500;
const TIDY_MS = 120_000;
const TIDY_CHECK_MS = 500;

export class RedisQueue implements Queue {
  readonly isDurable = true;
  private readonly prefix: string;
  private readonly folder: SweepFolder;
  private readonly artifacts: Artifacts;
  private readonly large: LargeFiles;
  private readonly shipper: Shipper;
  private readonly reader: EventReader;
  private own?: RedisSource;
  private readonly tellOnce = once((message) => this.redis.notify(message));
  private handle?: EventHandler;
  private fail: (error: unknown) => void = () => {};
  private shipAgain?: NodeJS.Timeout;
  private closing?: Promise<void>;

  private constructor(
    private readonly redis: Connection,
    private readonly options: QueueOptions,
  ) {
    const { databaseId: database } = options;
    this.prefix = databasePrefix(database);
    this.folder = new SweepFolder(options.dir);
    this.artifacts = new Artifacts(redis);
    this.large = new LargeFiles(redis, this.artifacts, database);
    this.shipper = new Shipper(redis, database, this.large);
    this.reader = new EventReader(redis, this.artifacts, this.prefix, this.folder);
  }

  static async open(url: string, options: QueueOptions): Promise<RedisQueue> {
    const redis = await Connection.open(url, options.notify);
    let queue: RedisQueue | undefined;
    try {
      for (const risk of redis.server.risks) options.notify(warning(risk));
      queue = new RedisQueue(redis, options);
      if (options.files !== undefined) await queue.large.use(options.files);
      return queue;
    } catch (error) {
      queue?.artifacts.close();
      redis.close();
      throw error;
    }
  }

  async enqueue(jobs: TrialJob[]): Promise<void> {
    for (const { id } of jobs) await this.folder.forgetModel(id);
    for (const job of jobs) this.shipper.pending.set(job.id, await this.withCheckpoint(job));
    await whileWaiting(this.shipper.ship(), () => {
      if (this.redis.isWorking)
        this.redis.notify(`sending trials and their inputs to ${this.large.location ?? "Redis"}`);
    });
  }

  room(job: TrialJob): Promise<number> {
    return this.shipper.room(job);
  }

  holding(trials: string[], needs?: ReadonlyMap<string, TrialNeeds>): Promise<Set<string>> {
    return this.shipper.inTurn(async () => {
      const pending = trials.filter((trial) => this.shipper.pending.has(trial));
      const pairs = trials.flatMap((trial) => {
        const its = needs?.get(trial);
        return [trial, its ? queueName(this.options.databaseId, its) : ""];
      });
      return new Set([...pending, ...(await this.inBatches<string[]>("coordinator/holding", pairs)).flat()]);
    });
  }

  consume(handle: EventHandler, fail = (error: unknown): void => this.options.notify(`${error}`)): void {
    this.handle = handle;
    this.fail = (error) => this.closing ?? fail(this.folder.explain(error));
    this.reader.run(handle, (trials) => this.large.forget(trials)).catch(this.fail);
    this.shipAgain = setTimeout(() => {
      this.shipper.ship().then(() => !this.closing && this.shipAgain?.refresh(), this.fail);
    }, SHIP_AGAIN_MS);
  }

  stop(trials: string[], how: Stop = "stopped"): Promise<void> {
    return this.shipper.inTurn(async () => {
      for (const trial of trials) if (this.shipper.pending.delete(trial)) this.handle?.([stoppedUnstarted(trial, how)]);
      await this.inBatches("coordinator/stop", trials, [how]);
    });
  }

  async workers(): Promise<WorkerInfo[]> {
    const own = this.own?.heartbeat();
    await this.refuseOtherReleases();
    const others = (await heartbeats(this.redis)).filter(({ id }) => id !== this.redis.id);
    return describeWorkers(own ? [own, ...others] : others, this.options.databaseId);
  }

  async source(): Promise<TrialSource> {
    const tasks = await taskNames(true);
    this.own = new RedisSource(this.redis, { tasks, database: this.options.databaseId, atHome: true });
    return this.own;
  }

  close(): Promise<void> {
    this.closing ??= this.leave();
    return this.closing;
  }

  /** A trial that has run before takes along what it left in the sweep folder. */
  private async withCheckpoint(job: TrialJob): Promise<RedisJob> {
    const work = this.folder.trialPath("work", job.id);
    if (!existsSync(work)) return job;
    const { outcome, ...resume } = readJournal(work);
    // The output of a local trial that completed has left that folder, so its checkpoint alone would not do.
    if (outcome) return job;
    const saved = await Promise.all(
      SAVED_PARTS.map((part) => outputAsInputs(join(work, part), `${RESUMED_FOLDER}/${part}`)),
    );
    return { ...job, resume, inputs: [...job.inputs, ...saved.flat()] };
  }

  private async leave(): Promise<void> {
    const { redis, shipper } = this;
    clearTimeout(this.shipAgain);
    if (shipper.pending.size > 0) {
      redis.notify(warning(`${shipper.pending.size} trials are not in Redis yet. Run the sweep again to add them.`));
    }
    shipper.pending.clear();
    const acknowledged = this.reader.stop().catch(() => {});
    const tidy = async (): Promise<boolean> =>
      (await redis.run("coordinator/tidy", [this.prefix, redis.id, ...shipper.queues.keys()])) === 1;
    const tidied = acknowledged.then(() => this.large.tidyWith(tidy));
    await whileWaiting(this.whileRedisWorks(tidied), () => redis.notify("removing what no trial needs any more"));
    this.artifacts.close();
    redis.close();
  }

  private async refuseOtherReleases(): Promise<void> {
    for (const name of await workersOfOtherReleases(this.redis)) {
      this.tellOnce(
        `Worker ${name} runs another release of sweep, and is given no trials. Install ${packageVersion} there.`,
      );
    }
  }

  /** What is left undone is done by the folder's next run. */
  private async whileRedisWorks(work: Promise<void>): Promise<void> {
    let isDone = false;
    const done = work
      .catch(() => {})
      .then(() => {
        isDone = true;
      });
    const deadline = performance.now() + TIDY_MS;
    while (!isDone && this.redis.isWorking && performance.now() < deadline) await atMost(TIDY_CHECK_MS, done);
  }

  private async inBatches<T>(script: Script, args: string[], first: string[] = []): Promise<T[]> {
    const replies: T[] = [];
    for (let start = 0; start < args.length; start += BATCH) {
      replies.push(await this.redis.run<T>(script, [this.prefix, ...first, ...args.slice(start, start + BATCH)]));
    }
    return replies;
  }
}
