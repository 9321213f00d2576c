// The names of everything in Redis, and the shape of what is stored under them.
import { taskName } from "../../task/registry.js";
import type { InputFile } from "../../task/task.js";
import type { TrialJob } from "../queue.js";

/** Rises whenever a worker or a coordinator would misread what the other writes. Versions never share a queue. */
export const PROTOCOL = 1;

/** A hash from each BullMQ queue's name to its `QueueEntry`. Workers find their work through it. */
export const QUEUES = `sweep:${PROTOCOL}:queues`;
/** A hash from a worker process's id to its last heartbeat. */
export const WORKERS = `sweep:${PROTOCOL}:workers`;
/** A hash from each blob's key to its size, with their `total`. */
export const BYTES = "sweep:bytes";
/** A channel: `work`, `queues`, or `stop TOKEN`. It only saves waiting; a missed message is made up for by a timer. */
export const NEWS = `sweep:${PROTOCOL}:news`;
/** With a connection's id, a channel whose subscription shows that the process is still there. */
export const ALIVE = "sweep:alive:";
export const GPU_LEASE = "sweep:gpu:";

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
 *   blob:NAME   hash of the chunks of an input, a checkpoint or a model
 */
export function databasePrefix(databaseId: string): string {
  return `sweep:${PROTOCOL}:${databaseId}:`;
}

/** One queue a database and task, so that users take turns on a fleet and a worker takes only what it can run. */
export function queueName(databaseId: string, task: TrialJob["task"]): string {
  return `sweep-${PROTOCOL}-${taskName(task)}-${databaseId}`;
}

export interface QueueEntry {
  database: string;
  task: string;
}

/** A job's inputs stand apart, under `manifest`, since thousands of jobs may share a long list of them. */
export type JobData = Omit<TrialJob, "inputs"> & { manifest: string };

/** `shipped` is false for a file that is too large for Redis, which each worker must then have at `path`. */
export type Manifest = (InputFile & { shipped: boolean })[];

/** The files of a checkpoint or a model, in one blob. */
export interface Bundle {
  blob: string;
  /** A Redis that is killed may forget its last writes, so a blob counts only if it has this many. */
  chunks: number;
  files: { name: string; bytes: number; executable: boolean }[];
}

/** An entry of the `events` stream. `events` is a JSON list of `TrialEvent`s, and `model` a `Bundle` or empty. */
export type Report = Record<"trial" | "events" | "log" | "model", string>;
