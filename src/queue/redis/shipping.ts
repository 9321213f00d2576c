// Puts trials and their inputs into Redis, in order. Those whose inputs do not fit yet wait here until they do.
import { createHash, randomBytes } from "node:crypto";
import { open } from "node:fs/promises";
import { Queue } from "bullmq";
import { InputError } from "../../support/errors.js";
import { sha256 } from "../../support/hash.js";
import { taskName } from "../../task/registry.js";
import type { InputFile } from "../../task/task.js";
import type { TrialJob } from "../queue.js";
import { chunksOf, megabytes, uploadFile } from "./blobs.js";
import { type Connection, infoField } from "./connection.js";
import { BYTES, databasePrefix, type JobData, type Manifest, NEWS, type QueueEntry, queueName } from "./names.js";

const BATCH = 1000;
const FILES_AT_ONCE = 8;
/** Shares of the budget: for one trial's inputs, and up to which inputs may fill it, leaving the rest to checkpoints. */
const ONE_TRIAL = 1 / 2;
const ALL_INPUTS = 3 / 4;

/** Jobs may fill Redis up to this share of its memory, counting the files' budget as spent. Results need the rest. */
const FULLEST = 0.9;
/** What Redis takes for a job's keys, beyond its data. */
const JOB_BYTES = 1000;

interface Listing {
  id: string;
  text: string;
}

export class Shipper {
  /** The trials that are not in Redis yet. */
  readonly pending = new Map<string, TrialJob>();
  readonly queues = new Map<string, Queue<JobData>>();
  private readonly prefix: string;
  private readonly listings = new WeakMap<InputFile[], Listing>();
  private readonly told = new Set<string>();
  private shipping: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly redis: Connection,
    private readonly database: string,
  ) {
    this.prefix = databasePrefix(database);
  }

  /** Ships what is pending, as far as it fits. */
  ship(): Promise<void> {
    return this.inTurn(async () => {
      for (let batch = this.nextBatch(); batch.length > 0; batch = this.nextBatch()) {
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
    const [info, files] = await redis.patiently(() =>
      Promise.all([redis.client.info("memory"), redis.client.hget(BYTES, "total")]),
    );
    const free = limit * FULLEST - Number(infoField(info, "used_memory")) - Math.max(0, budget - Number(files));
    return Math.max(0, Math.floor(free / (JOB_BYTES + 1.25 * Buffer.byteLength(JSON.stringify(job)))));
  }

  /** Runs `work` while no batch is half way into Redis. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.shipping.then(work);
    this.shipping = done.catch(() => {});
    return done;
  }

  /** The first pending trials that share their task and inputs. */
  private nextBatch(): TrialJob[] {
    const batch: TrialJob[] = [];
    const kind = ({ task, inputs }: TrialJob): string => taskName(task) + this.listing(inputs).id;
    for (const job of this.pending.values()) {
      if (batch.length === BATCH || kind(job) !== kind(batch[0] ?? job)) break;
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
        room -= input.bytes;
        if (room < 0) {
          const size = megabytes(input.bytes);
          this.tellOnce(`${input.path} (${size}) does not fit in Redis, so each worker needs it at that path`);
        }
        return { ...input, shipped: room >= 0 };
      });
    const text = JSON.stringify(manifest);
    const listing = { id: sha256(text), text };
    this.listings.set(inputs, listing);
    return listing;
  }

  private async add(batch: TrialJob[]): Promise<boolean> {
    const { redis, database } = this;
    const [{ task, inputs }] = batch;
    const name = queueName(database, task);
    const entry: QueueEntry = { database, task: taskName(task) };
    const { id: manifest, text } = this.listing(inputs);
    const reply = await redis.run<[hashes: string[], jobIds: string[]] | null>("coordinator/register", [
      ...[this.prefix, redis.id, name, JSON.stringify(entry), randomBytes(4).toString("hex")],
      ...[manifest, text, redis.server.budget * ALL_INPUTS],
      ...batch.map(({ id }) => id),
    ]);
    if (!reply) return false;
    const [hashes, jobIds] = reply;
    const byHash = new Map(hashes.length > 0 ? inputs.map((input) => [input.sha256, input]) : []);
    const uploadRest = async (): Promise<boolean> => {
      for (let hash = hashes.pop(); hash; hash = hashes.pop()) {
        if (!(await this.upload(byHash.get(hash) as InputFile))) return false;
      }
      return true;
    };
    const arrived = await Promise.all(Array.from({ length: FILES_AT_ONCE }, uploadRest));
    if (arrived.includes(false)) return this.add(batch);

    const jobs = batch
      .map(({ inputs: _inputs, ...job }, index) => {
        return { name: task.kind, data: { ...job, manifest }, opts: { jobId: jobIds[index], removeOnComplete: true } };
      })
      .filter(({ opts }) => opts.jobId);
    await redis.patiently(() => this.queue(name).addBulk(jobs));
    await redis.patiently(() => redis.client.publish(NEWS, "work"));
    return true;
  }

  private async upload({ path, sha256: expected, bytes }: InputFile): Promise<boolean> {
    const changed = new InputError(`${path} has changed since the sweep was planned. Run the sweep again to use it.`);
    const file = await open(path).catch(() => Promise.reject(changed));
    const hash = createHash("sha256");
    await uploadFile(file.fd, bytes, 0, (field, chunk) => {
      hash.update(chunk);
      return this.redis.run("coordinator/put-input-chunk", [this.prefix, expected, field, chunk]);
    }).finally(() => file.close());
    if (hash.digest("hex") !== expected) throw changed;
    return (await this.redis.run("coordinator/input-ready", [this.prefix, expected, chunksOf(bytes)])) === 1;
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

  private tellOnce(message: string): void {
    if (!this.told.has(message)) this.redis.notify(`warning: ${message}`);
    this.told.add(message);
  }
}
