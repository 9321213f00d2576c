// Knows what waits in the BullMQ queues that a worker can serve, and takes their jobs.
import { join } from "node:path";
import { createRedisBackend, Job, Worker } from "bullmq";
import { Artifacts } from "../../artifacts/artifacts.js";
import { InputCache } from "../../artifacts/cache.js";
import type { Claim, Offer, Retry } from "../claim.js";
import type { Stop } from "../queue.js";
import { type Capacity, resourcesKey, timesFitting } from "../resources.js";
import { TrialFolders } from "../trial-folders.js";
import { RESUMED_FOLDER } from "../work-folder.js";
import { type Lock, RedisClaim, type Shared } from "./claim.js";
import type { Connection } from "./connection.js";
import { type QueueState, readQueues } from "./fleet-status.js";
import { databasePrefix, type JobData, type Manifest, NEWS } from "./names.js";

const MOST_MANIFESTS = 100;
/** Of each queue, at each look. They are a random few, so a large fleet does not rush for the same one. */
const RETRIES_SEEN = 32;

export interface SourceOptions {
  tasks: string[];
  database?: string;
  onlyResources?: string;
  atHome: boolean;
  scratch: string;
}

interface Served {
  offer: Offer;
  prefix: string;
  bull: Worker<JobData>;
  /** At most this many jobs wait. Other workers may have taken them. */
  waiting: number;
  /** The source's `news` when `waiting` last came from there. A reply to an earlier question must not lower it. */
  heardAt: number;
  retries: Map<string, Retry>;
}

type Begun = [counts: (string | null)[], steps: string[]];

export class JobSource {
  private readonly served = new Map<string, Served>();
  private news = 0;
  /** Work may be announced before its queue is known. */
  private readonly early = new Map<string, number>();
  private tokens = 0;
  private readonly claims = new Map<string, RedisClaim>();
  private readonly manifests = new Map<string, Manifest>();
  private readonly shared: Shared;

  constructor(
    private readonly redis: Connection,
    private readonly options: SourceOptions,
  ) {
    const { scratch, atHome } = options;
    const artifacts = new Artifacts(redis);
    this.shared = {
      redis,
      artifacts,
      folders: new TrialFolders(scratch),
      inputs: new InputCache(artifacts, scratch, atHome),
    };
  }

  /** Brings the served queues up to date, and gives the tasks of those that this worker must leave alone. */
  async refresh(capacity: Capacity): Promise<string[]> {
    const { tasks, database, onlyResources } = this.options;
    const askedAt = this.news;
    this.early.clear();
    const all = (await readQueues(this.redis, RETRIES_SEEN))
      .filter((queue) => (database ?? queue.database) === queue.database)
      .filter(
        ({ resources }) => onlyResources === undefined || onlyResources.split(",").includes(resourcesKey(resources)),
      );
    const mine = all.filter(({ task, resources }) => tasks.includes(task) && timesFitting(capacity, resources) > 0);
    for (const state of mine) {
      const queue = this.served.get(state.name) ?? this.serve(state);
      queue.waiting = Math.max(state.waiting, queue.heardAt > askedAt ? queue.waiting : 0);
      queue.retries = state.retries;
    }
    await this.forgetQueues(mine.map(({ name }) => name));
    return all.map(({ task }) => task).filter((task) => !tasks.includes(task));
  }

  /** Gives whether the queue is served. */
  hearOfWork(name: string, added: number): boolean {
    const queue = this.served.get(name);
    this.news++;
    if (queue) Object.assign(queue, { waiting: Math.max(0, queue.waiting) + added, heardAt: this.news });
    else this.early.set(name, (this.early.get(name) ?? 0) + added);
    return queue !== undefined;
  }

  offers(): Offer[] {
    return [...this.served.values()].flatMap(({ offer, waiting, retries }) => [
      ...[...retries].map(([trial, retry]) => ({ ...offer, key: `${offer.key} ${trial}`, retry })),
      ...(waiting > 0 ? [offer] : []),
    ]);
  }

  async take({ key, retry }: Offer, worker: string): Promise<Claim | undefined> {
    const [name, trial] = key.split(" ");
    const queue = this.served.get(name);
    if (!queue) return undefined;
    const token = `${this.redis.id}-${this.tokens++}`;
    const job = await (retry ? this.takeRetry(queue, trial, retry, token) : this.takeNext(queue, token));
    return job && this.begin(queue, job, token, worker);
  }

  /** The coordinator has stopped or paused the trial that is held under this token. */
  revoke(token: string, how: Stop): void {
    this.claims.get(token)?.control.abort(how);
  }

  async forgetQueues(sparing: string[] = []): Promise<void> {
    const gone = [...this.served].filter(([name]) => !sparing.includes(name));
    await Promise.all(
      gone.map(async ([name, { bull }]) => {
        this.served.delete(name);
        await bull.close(true);
        await this.redis.run("worker/forget-queue", ["", name]);
      }),
    );
  }

  close(): void {
    for (const claim of this.claims.values()) claim.abandon();
    // Their timers would keep the process.
    for (const { bull } of this.served.values()) bull.close(true).catch(() => {});
    this.shared.artifacts.close();
  }

  /** BullMQ's own loop serves one queue, so jobs are fetched by hand here, and no queue needs a blocking connection. */
  private serve({ name, database, task, resources }: QueueState): Served {
    const { client, lockMs } = this.redis;
    const bull = new Worker<JobData>(
      name,
      null,
      {
        connection: client,
        lockDuration: lockMs,
        stalledInterval: Math.ceil(lockMs / 4),
        // A worker's death is no fault of the trial.
        maxStalledCount: Number.MAX_SAFE_INTEGER,
      },
      (queue, options) => createRedisBackend(queue, options),
    );
    // The connection reports its own troubles.
    bull.on("error", () => {});
    bull.startStalledCheckTimer().catch(() => {});
    const offer = { key: name, database, task, resources };
    const [prefix, waiting] = [databasePrefix(database), this.early.get(name) ?? 0];
    const queue = { offer, prefix, bull, waiting, heardAt: this.news, retries: new Map() };
    this.served.set(name, queue);
    return queue;
  }

  private async takeNext(queue: Served, token: string): Promise<Job<JobData> | undefined> {
    const askedAt = this.news;
    queue.waiting--;
    const job = await this.redis.patiently(() => queue.bull.getNextJob(token, { block: false }));
    if (!job && queue.heardAt <= askedAt) queue.waiting = 0;
    return job;
  }

  private async takeRetry(
    queue: Served,
    trial: string,
    retry: Retry,
    token: string,
  ): Promise<Job<JobData> | undefined> {
    const { redis } = this;
    queue.retries.delete(trial);
    const args = [queue.prefix, trial, token, queue.offer.key, retry.crashes, redis.lockMs];
    const id = await redis.run<string | null>("worker/take-retry", args);
    return id ? redis.patiently(() => Job.fromId<JobData>(queue.bull, id)) : undefined;
  }

  private async begin(queue: Served, job: Job<JobData>, token: string, worker: string): Promise<Claim | undefined> {
    const { prefix, offer } = queue;
    const end: Lock["end"] = async (how) => {
      this.claims.delete(token);
      // Either fails if the lock has gone, and then the job is another worker's or BullMQ's to put back.
      if (how === "complete") await job.moveToCompleted(null, token, false).catch(() => {});
      if (how !== "wait") return;
      await job.moveToWait(token).catch(() => {});
      await this.redis.client.publish(NEWS, `work ${offer.key} 1`).catch(() => {});
    };
    const { manifest, store, resume, ...rest } = job.data;
    const [begun, inputs] = await Promise.all([
      this.redis.run<Begun | null>("worker/begin", [prefix, rest.id, token, offer.key, job.id as string, worker]),
      this.manifest(prefix, manifest),
    ]);
    if (!begun || !inputs) {
      await end("complete");
      return undefined;
    }
    const [[attempts, crashes, deaths, seconds, history, bundle], steps] = begun;
    const { failures = [], reason }: Partial<Retry> = JSON.parse(history ?? "{}");
    const isResumed = ({ name }: Manifest[number]): boolean => name.startsWith(`${RESUMED_FOLDER}/`);
    const claim = new RedisClaim(this.shared, {
      job: { ...rest, inputs: resume ? inputs.filter((input) => !isResumed(input)) : inputs },
      resumed: resume ? inputs.filter(isResumed) : [],
      isResumed: resume !== undefined && attempts === null,
      progress:
        resume && attempts === null
          ? { ...resume, deaths: Number(deaths) }
          : {
              attempts: Number(attempts),
              crashes: Number(crashes),
              deaths: Number(deaths),
              seconds: Number(seconds),
              steps: steps.map((step) => JSON.parse(step)),
              failures,
              reason,
            },
      checkpoint: bundle ? JSON.parse(bundle) : undefined,
      folder: join(this.options.scratch, token),
      worker,
      prefix,
      store,
      lock: { token, end },
    });
    this.claims.set(token, claim);
    return claim;
  }

  private async manifest(prefix: string, id: string): Promise<Manifest | undefined> {
    const known = this.manifests.get(id);
    if (known) return known;
    const text = await this.redis.patiently(() => this.redis.client.hget(`${prefix}manifests`, id));
    if (!text) return undefined;
    if (this.manifests.size >= MOST_MANIFESTS) this.manifests.clear();
    return this.manifests.set(id, JSON.parse(text)).get(id);
  }
}
