// Takes jobs from the BullMQ queues that a worker can serve, each queue in turn.
import { join } from "node:path";
import { createRedisBackend, type Job, Worker } from "bullmq";
import type { Claim, Interruption } from "../claim.js";
import { TrialFolders } from "../trial-folders.js";
import { RedisClaim } from "./claim.js";
import type { Connection } from "./connection.js";
import { InputCache } from "./input-cache.js";
import { databasePrefix, type JobData, type Manifest, NEWS, QUEUES, type QueueEntry } from "./names.js";

const MOST_MANIFESTS = 100;

export interface SourceOptions {
  tasks: string[];
  /** Set for a coordinator's own workers, which run commands and so must not take other users' jobs. */
  database?: string;
  lockMs: number;
  scratch: string;
}

interface Served {
  name: string;
  prefix: string;
  bull: Worker<JobData>;
}

type Begun = [counts: (string | null)[], steps: string[]];

export class JobSource {
  private served: Served[] = [];
  private turn = 0;
  private tokens = 0;
  private readonly claims = new Map<string, Claim>();
  private readonly manifests = new Map<string, Manifest>();
  private readonly inputs: InputCache;
  private readonly folders: TrialFolders;

  constructor(
    private readonly redis: Connection,
    private readonly options: SourceOptions,
  ) {
    this.folders = new TrialFolders(options.scratch);
    this.inputs = new InputCache(redis, options.scratch, options.database !== undefined);
  }

  get hasQueues(): boolean {
    return this.served.length > 0;
  }

  /** Brings the served queues up to date, and gives the tasks of those that this worker must leave alone. */
  async refresh(): Promise<string[]> {
    const { tasks, database } = this.options;
    const entries = Object.entries(await this.redis.patiently(() => this.redis.client.hgetall(QUEUES)))
      .map(([name, text]) => ({ name, ...(JSON.parse(text) as QueueEntry) }))
      .filter((entry) => database === undefined || entry.database === database);
    const before = this.served;
    this.served = entries
      .filter(({ task }) => tasks.includes(task))
      .map((entry) => before.find(({ name }) => name === entry.name) ?? this.serve(entry.name, entry.database));
    await Promise.all(before.filter((queue) => !this.served.includes(queue)).map((queue) => this.forget(queue)));
    return entries.map(({ task }) => task).filter((task) => !tasks.includes(task));
  }

  async take(worker: string): Promise<Claim | undefined> {
    for (let empty = 0, index = this.turn; empty < this.served.length; index++) {
      const queue = this.served[index % this.served.length];
      const token = `${this.redis.id}-${this.tokens++}`;
      const job = await this.redis.patiently(() => queue.bull.getNextJob(token, { block: false }));
      empty = job ? 0 : empty + 1;
      if (job) this.turn = index + 1;
      const claim = job && (await this.begin(queue, job, token, worker));
      if (claim) return claim;
    }
    return undefined;
  }

  /** The coordinator has stopped the trial that is held under this token. */
  revoke(token: string): void {
    this.claims.get(token)?.control.abort("lost" satisfies Interruption);
  }

  async close(): Promise<void> {
    await Promise.all(this.served.splice(0).map((queue) => this.forget(queue)));
  }

  /** BullMQ's own loop serves one queue, so jobs are fetched by hand here, and no queue needs a blocking connection. */
  private serve(name: string, database: string): Served {
    const { lockMs } = this.options;
    const bull = new Worker<JobData>(
      name,
      null,
      {
        connection: this.redis.client,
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
    return { name, prefix: databasePrefix(database), bull };
  }

  private async forget({ name, bull }: Served): Promise<void> {
    await bull.close(true);
    await this.redis.run("worker/forget-queue", ["", name]);
  }

  private async begin(queue: Served, job: Job<JobData>, token: string, worker: string): Promise<Claim | undefined> {
    const { prefix, bull } = queue;
    const [base, jobId] = [bull.toKey(""), job.id as string];
    const end = async (how: "complete" | "wait"): Promise<void> => {
      this.claims.delete(token);
      // Either fails if the lock has gone, and then the job is another worker's or BullMQ's to put back.
      await (how === "wait" ? job.moveToWait(token) : job.moveToCompleted(null, token, false)).catch(() => {});
      if (how === "wait") await this.redis.client.publish(NEWS, "work").catch(() => {});
    };
    const { manifest, ...rest } = job.data;
    const [begun, inputs] = await Promise.all([
      this.redis.run<Begun | null>("worker/begin", [prefix, rest.id, token, base + jobId, worker]),
      this.manifest(prefix, manifest),
    ]);
    if (!begun || !inputs) {
      await end("complete");
      return undefined;
    }
    const [[attempts, crashes, seconds, bundle], steps] = begun;
    const claim = new RedisClaim(this.redis, this.inputs, this.folders, {
      job: { ...rest, inputs },
      progress: {
        attempts: Number(attempts),
        crashes: Number(crashes),
        seconds: Number(seconds),
        steps: steps.map((step) => JSON.parse(step)),
      },
      checkpoint: bundle ? JSON.parse(bundle) : undefined,
      folder: join(this.options.scratch, token),
      worker,
      prefix,
      lock: { token, base, jobId, ms: this.options.lockMs, end },
    });
    this.claims.set(token, claim);
    return claim;
  }

  private async manifest(prefix: string, id: string): Promise<Manifest | undefined> {
    if (!this.manifests.has(id)) {
      const text = await this.redis.patiently(() => this.redis.client.hget(`${prefix}manifests`, id));
      if (this.manifests.size >= MOST_MANIFESTS) this.manifests.clear();
      if (text) this.manifests.set(id, JSON.parse(text));
    }
    return this.manifests.get(id);
  }
}
