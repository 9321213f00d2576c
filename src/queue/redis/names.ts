// The names of everything in Redis, and the shape of what is stored under them.
import type { StoreFolder } from "../../artifacts/bundle.js";
import { taskName } from "../../task/registry.js";
import type { InputFile, Resources } from "../../task/task.js";
import type { Progress } from "../claim.js";
import type { TrialJob, TrialNeeds } from "../queue.js";
import { resourcesKey } from "../resources.js";

/** Rises whenever a worker or a coordinator would misread what the other writes. Versions never share a queue. */
export const PROTOCOL = 3;
/** Rises only when a database's own keys can no longer be read, so results that wait outlast an upgrade. */
const LAYOUT = 1;

/** A hash from each BullMQ queue's name to its `QueueEntry`. Workers find their work through it. */
export const QUEUES = `sweep:${PROTOCOL}:queues`;
/** A hash from a worker process's id to its last heartbeat. */
export const WORKERS = `sweep:${PROTOCOL}:workers`;
/** Workers of other releases beat under these, and are given no trials. */
export const OTHER_WORKERS = [1, PROTOCOL - 1, PROTOCOL + 1].map((protocol) => `sweep:${protocol}:workers`);
/** With a machine's id, a hash like `WORKERS` of how many slots each of its workers has. */
export const MACHINE = `sweep:${PROTOCOL}:machine:`;
/** With a queue's name, a hash from each trial that waits for a better worker to its `Retry`. */
export const RETRIES = `sweep:${PROTOCOL}:retries:`;
/** A hash from each blob's key to its size, with their `total`. */
export const BYTES = "sweep:bytes";
/**
 * A channel: `work QUEUE COUNT`, `queues`, `stopped TOKEN`, `paused TOKEN` or
 * `recovered TRIAL`. It only saves waiting, and a missed message is made up for by a timer.
 */
export const NEWS = `sweep:${PROTOCOL}:news`;
/** With a connection's id, a channel whose subscription shows that the process is still there. */
export const ALIVE = "sweep:alive:";
/** With a card's UUID, its page of the `CardLedger`. */
export const CARD = `sweep:${PROTOCOL}:card:`;

/**
 * The start of a database's own keys:
 *
 *   held        set of the trials that are waiting, running, or finished and not yet acknowledged
 *   trial:ID    hash: its job's key, the token of the worker that holds it, its counts, its blobs
 *   steps:ID    hash of its steps so far
 *   events      stream of `Report`s to the coordinator
 *   readers     hash from each coordinator to the last event that it has handled
 *   state       hash: the last event acknowledged and logged, and the log bytes and models that wait
 *   queues      set of its BullMQ queues
 *   manifests   hash of the lists of inputs that trials share; `uses` counts the trials of each
 *   inputs      hash from an input's SHA-256 to `shipping` or `ready`
 *   stores      hash from each place that `--files` has named to the folder in use there
 *   blob:NAME   hash of the chunks of an input, a checkpoint or a model
 */
export function databasePrefix(databaseId: string): string {
  return `sweep:${LAYOUT}:${databaseId}:`;
}

/** One queue a database, task and set of resources, so that users take turns and a worker takes only what it can run. */
export function queueName(databaseId: string, { task, resources }: TrialNeeds): string {
  return ["sweep", PROTOCOL, taskName(task), databaseId, resourcesKey(resources)].filter(Boolean).join("-");
}

export interface QueueEntry {
  database: string;
  task: string;
  resources?: Resources;
}

/** `resume` is the progress of a trial that brings a checkpoint from the sweep folder among its inputs. */
export type RedisJob = TrialJob & { resume?: Progress };

/** A job's inputs stand apart, under `manifest`, since thousands of jobs may share a long list of them. */
export type JobData = Omit<RedisJob, "inputs"> & { manifest: string; store?: StoreFolder };

/** `shipped` is false for a file that is not in Redis. Without a store, each worker must then have it at `path`. */
export type Manifest = (InputFile & { shipped: boolean })[];

/** An entry of the `events` stream. `events` is a JSON list of `TrialEvent`s, and `model` a `Bundle` or empty. */
export type Report = Record<"trial" | "events" | "log" | "model", string>;
