// Puts trials and their inputs into Redis, in order. Those that do not fit yet wait here until they do.

import { createHash, randomBytes } from "node:crypto";
import { Queue } from "bullmq";
import { megabytes, moveEach } from "../../artifacts/bundle.js";
import { sendInput } from "../../artifacts/inputs.js";
import { chunksOf, uploadFile } from "../../artifacts/redis.js";
import { sha256 } from "../../support/hash.js";
import { once, warning } from "../../support/messages.js";
import { taskName } from "../../task/registry.js";
import type { InputFile } from "../../task/task.js";
import type { TrialJob } from "../queue.js";
import { type Connection, infoField } from "./connection.js";
import type { LargeFiles } from "./large-files.js";
import {
  BYTES,
  databasePrefix,
  type JobData,
  type Manifest,
  NEWS,
  type QueueEntry,
  queueName,
  type RedisJob,
} from "./names.js";

const BATCH = 1000;
/** Shares of the budget: for one trial's inputs, and up to which inputs may fill it, leaving the rest to checkpoints. */
const ONE_TRIAL = 1 / 2;
const ALL_INPUTS = 3 / 4;

/** Jobs may fill Redis up to this share of its memory, counting the files' budget as spent. Results need the rest. */
const FULLEST = 0.9;
/** What Redis takes for a job's keys, beyond its data. */
const JOB_BYTES = 1000;
/** This many trials may eat into the files' budget, so that a sweep also runs in a Redis that has other data. */
const FEWEST_TRIALS = 1000;
const ROOM_KNOWN_MS = 1000;

type Registered = [hashes: string[], jobIds: string[], generation: string];

interface Listing {
  id: string;
  text: string;
}

export class Shipper {
  /** The trials that are not in Redis yet. */
  readonly pending = new Map<string, RedisJob>();
  readonly queues = new Map<string, Queue<JobData>>();
  private readonly prefix: string;
  private readonly listings = new WeakMap<InputFile[], Listing>();
  private readonly tellOnce = once((message) => this.redis.notify(warning(message)));
  private known = { room: 0, at: 0 };
  private shipping: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly redis: Connection,
    private readonly database: string,
    private readonly large: LargeFiles,
  ) {
    this.prefix = databasePrefix(database);
  }

  /** Ships what is pending, as far as it fits. */
  ship(): Promise<void> {
    return this.inTurn(async () => {
      for (let batch = this.nextBatch(); batch.length > 0; batch = this.nextBatch()) {
        if (batch.length > this.known.room || performance.now() - this.known.at > ROOM_KNOWN_MS) {
          this.known = { room: await this.room(batch[0]), at: performance.now() };
        }
        batch = batch.slice(0, this.known.room);
        this.known.room -= batch.length;
        if (batch.length === 0) {
          this.tellOnce("Redis has no room for more trials, so some wait here until others have finished");
          return;
        }
        if (!(await this.add(batch))) {
          this.tellOnce("Redis has no room for more inputs, so some trials wait here until others have finished");
          return;
        }
        for (const { id } of batch) this.pending.delete(id);
      }
    });
  }

  async room({ inputs: _inputs, ...job }: TrialJob): Promise<number> {
    const { redis } = this;
    const { limit, budget } = redis.server;
    if (limit === 0) return Number.POSITIVE_INFINITY;
    const [info, files, held] = await redis.patiently(() =>
      Promise.all([
        redis.client.info("memory"),
        redis.client.hget(BYTES, "total"),
        redis.client.scard(`${this.prefix}held`),
      ]),
    );
    const free = limit * FULLEST - Number(infoField(info, "used_memory"));
    const forFiles = this.large.location ? 0 : Math.max(0, budget - Number(files));
    const each = JOB_BYTES + 1.25 * Buffer.byteLength(JSON.stringify(job));
    return Math.floor(Math.max(0, (free - forFiles) / each, Math.min(free / each / 4, FEWEST_TRIALS) - held));
  }

  /** Runs `work` while no batch is half way into Redis. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.shipping.then(work);
    this.shipping = done.catch(() => {});
    return done;
  }

  /** The first pending trials that share their queue and inputs. */
  private nextBatch(): TrialJob[] {
    const batch: TrialJob[] = [];
    let first: string | undefined;
    for (const job of this.pending.values()) {
      const kind = queueName(this.database, job) + this.listing(job.inputs).id;
      first ??= kind;
      if (batch.length === BATCH || kind !== first) break;
      batch.push(job);
    }
    return batch;
  }

  private listing(inputs: InputFile[]): Listing {
    const known = this.listings.get(inputs);
    if (known) return known;
    let room = this.redis.server.budget * ONE_TRIAL;
    const manifest: Manifest = inputs
      .toSorted((a, b) => a.bytes - b.bytes)
      .map((input) => {
        if (this.large.location) return { ...input, shipped: false };
        room -= input.bytes;
        return { ...input, shipped: room >= 0 };
      });
    const left = this.large.location ? [] : manifest.filter(({ shipped }) => !shipped);
    const largest = left.at(-1);
    if (largest) {
      const others = left.length > 1 ? ` Nor do ${left.length - 1} smaller files.` : "";
      this.tellOnce(
        `${largest.path} (${megabytes(largest.bytes)}) does not fit in Redis, so each worker needs it at that path. See --files.${others}`,
      );
    }
    const text = JSON.stringify(manifest);
    const listing = { id: sha256(text), text };
    this.listings.set(inputs, listing);
    return listing;
  }

  private async add(batch: TrialJob[]): Promise<boolean> {
    const { redis, database, large } = this;
    const [{ task, inputs, resources }] = batch;
    const name = queueName(database, batch[0]);
    const entry: QueueEntry = { database, task: taskName(task), resources };
    const { id: manifest, text } = this.listing(inputs);
    const reply = await redis.run<Registered | null>("coordinator/register", [
      ...[this.prefix, redis.id, name, JSON.stringify(entry), randomBytes(4).toString("hex")],
      ...[manifest, text, redis.server.budget * ALL_INPUTS, large.location ?? ""],
      ...batch.map(({ id }) => id),
    ]);
    if (!reply) return false;
    const [hashes, jobIds, generation] = reply;
    const byHash = new Map(hashes.length > 0 ? inputs.map((input) => [input.sha256, input]) : []);
    const missing = hashes.map((hash) => byHash.get(hash) as InputFile);
    if (!(await moveEach(missing, (input) => this.upload(input)))) return this.add(batch);
    const store = await large.provide(generation, inputs);

    const jobs = batch
      .map(({ inputs: _inputs, ...job }, index) => {
        const opts = { jobId: jobIds[index], removeOnComplete: true };
        return { name: task.kind, data: { ...job, manifest, store }, opts };
      })
      .filter(({ opts }) => opts.jobId);
    await redis.patiently(() => this.queue(name).addBulk(jobs));
    await redis.patiently(() => redis.client.publish(NEWS, `work ${name} ${jobs.length}`));
    return true;
  }

  private async upload(input: InputFile): Promise<boolean> {
    const { sha256: name, bytes } = input;
    await sendInput(input, async (descriptor) => {
      const hash = createHash("sha256");
      await uploadFile(descriptor, bytes, 0, (field, chunk) => {
        hash.update(chunk);
        return this.redis.run("coordinator/put-input-chunk", [this.prefix, name, field, chunk]);
      });
      return hash.digest("hex");
    });
    return (await this.redis.run("coordinator/input-ready", [this.prefix, name, chunksOf(bytes)])) === 1;
  }

  private queue(name: string): Queue<JobData> {
    let queue = this.queues.get(name);
    if (!queue) {
      queue = new Queue<JobData>(name, { connection: this.redis.client, skipMetasUpdate: true });
      // The connection reports its own troubles.
      queue.on("error", () => {});
      this.queues.set(name, queue);
    }
    return queue;
  }
}
