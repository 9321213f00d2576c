// The coordinator's side of the BullMQ queue.
import { atMost } from "../../support/waiting.js";
import { taskNames } from "../../task/registry.js";
import type { OpenPool } from "../claim.js";
import { explainDiskError, SweepFolder } from "../folder.js";
import {
  type QueueOptions,
  stoppedUnstarted,
  type TrialEvent,
  type TrialJob,
  type TrialQueue,
  type WorkerInfo,
} from "../queue.js";
import { Connection } from "./connection.js";
import type { Script } from "./lua.js";
import { databasePrefix } from "./names.js";
import { describeWorkers, heartbeats } from "./presence.js";
import { EventReader } from "./reader.js";
import { Shipper } from "./shipping.js";
import { RedisWorker } from "./worker.js";

const BATCH = 2000;
const SHIP_AGAIN_MS = 500;
const TIDY_MS = 3000;

export class RedisQueue implements TrialQueue {
  private readonly prefix: string;
  private readonly folder: SweepFolder;
  private readonly shipper: Shipper;
  private readonly reader: EventReader;
  private readonly ownWorkers?: RedisWorker;
  private handle?: (event: TrialEvent) => void;
  private fail: (error: unknown) => void = () => {};
  private shipAgain?: NodeJS.Timeout;
  private closing?: Promise<void>;

  private constructor(
    private readonly redis: Connection,
    private readonly options: QueueOptions,
    openPool: OpenPool,
    tasks: string[],
  ) {
    const { databaseId: database, localWorkers: slots } = options;
    this.prefix = databasePrefix(database);
    this.folder = new SweepFolder(options.dir);
    this.shipper = new Shipper(redis, database);
    this.reader = new EventReader(redis, this.prefix, this.folder);
    const fail = (error: unknown): void => this.fail(error);
    if (slots > 0) this.ownWorkers = new RedisWorker(redis, { ...options, openPool, tasks, database, fail });
  }

  static async open(url: string, options: QueueOptions, openPool: OpenPool): Promise<RedisQueue> {
    const tasks = options.localWorkers > 0 ? await taskNames(true) : [];
    const redis = await Connection.open(url, options.notify);
    try {
      for (const risk of redis.server.risks) options.notify(`warning: ${risk}`);
      return new RedisQueue(redis, options, openPool, tasks);
    } catch (error) {
      redis.close();
      throw error;
    }
  }

  async enqueue(jobs: TrialJob[]): Promise<void> {
    for (const job of jobs) {
      this.folder.forgetModel(job.id);
      this.shipper.pending.set(job.id, job);
    }
    await this.shipper.ship();
  }

  room(job: TrialJob): Promise<number> {
    return this.shipper.room(job);
  }

  holding(trials: string[]): Promise<Set<string>> {
    return this.shipper.inTurn(async () => {
      const pending = trials.filter((trial) => this.shipper.pending.has(trial));
      return new Set([...pending, ...(await this.inBatches<string[]>("coordinator/holding", trials)).flat()]);
    });
  }

  consume(handle: (event: TrialEvent) => void, fail = (error: unknown): void => this.options.notify(`${error}`)): void {
    this.handle = handle;
    this.fail = (error) => this.closing ?? fail(explainDiskError(error, this.folder.path));
    this.reader.run(handle).catch(this.fail);
    this.ownWorkers?.start().catch(this.fail);
    this.shipAgain = setTimeout(() => {
      this.shipper.ship().then(() => !this.closing && this.shipAgain?.refresh(), this.fail);
    }, SHIP_AGAIN_MS);
  }

  stop(trials: string[]): Promise<void> {
    return this.shipper.inTurn(async () => {
      for (const trial of trials) if (this.shipper.pending.delete(trial)) this.handle?.(stoppedUnstarted(trial));
      await this.inBatches("coordinator/stop", trials);
    });
  }

  async workers(): Promise<WorkerInfo[]> {
    const own = this.ownWorkers?.heartbeat();
    const others = (await heartbeats(this.redis)).filter(
      ({ database, slots }) =>
        (database === undefined || database === this.options.databaseId) && slots[0].name !== own?.slots[0].name,
    );
    return describeWorkers(own ? [own, ...others] : others, this.prefix);
  }

  windDown(): string[] {
    return this.ownWorkers?.windDown().map(({ job }) => job.id) ?? [];
  }

  close(): Promise<void> {
    this.closing ??= this.leave();
    return this.closing;
  }

  private async leave(): Promise<void> {
    const { redis, shipper } = this;
    clearTimeout(this.shipAgain);
    if (shipper.pending.size > 0) {
      redis.notify(`warning: ${shipper.pending.size} trials are not in Redis yet. Run the sweep again to add them.`);
    }
    shipper.pending.clear();
    const acknowledged = this.reader.stop().catch(() => {});
    await this.ownWorkers?.close();
    const tidied = acknowledged.then(() =>
      redis.run("coordinator/tidy", [this.prefix, redis.id, ...shipper.queues.keys()]),
    );
    await atMost(redis.client.status === "ready" ? TIDY_MS : 0, tidied);
    redis.close();
  }

  private async inBatches<T>(script: Script, trials: string[]): Promise<T[]> {
    const replies: T[] = [];
    for (let start = 0; start < trials.length; start += BATCH) {
      replies.push(await this.redis.run<T>(script, [this.prefix, ...trials.slice(start, start + BATCH)]));
    }
    return replies;
  }
}
