// The coordinator's view of a queue. The BullMQ and the local queue both implement it.

import type { Observation } from "../project/observation.js";
import type { Json } from "../support/json.js";
import type { Choice } from "../task/choice.js";
import type { Runtime, Step, TrialResult } from "../task/protocol.js";
import type { Fold, InputFile, Metric, Resources, Segment } from "../task/task.js";
import type { AttemptUsage } from "../task/usage.js";

export interface TrialJob {
  /** The trial's id. */
  id: string;
  task: { kind: string; version: number };
  payload: Json;
  inputs: InputFile[];
  seed: number;
  metric?: Metric;
  /** Further attempts after a crash. A worker's death uses none. */
  retries: number;
  /** An attempt that prints nothing for this long has hung. */
  timeoutSeconds: number;
  /** The trial fails, with no further attempt, once all its attempts together have run for this long. */
  maxSeconds?: number;
  fold?: Fold;
  segment?: Segment;
  /** The parameters that the program must take, or the trial fails. */
  decisive?: string[];
  resources?: Resources;
}

/** What decides which workers can run a trial. */
export type TrialNeeds = Pick<TrialJob, "task" | "resources">;

/** A paused trial keeps its checkpoint in the sweep folder, and carries on from it when it is next enqueued. */
export type Stop = "stopped" | "paused";

export interface TrialOutcome {
  /** The coordinator knows whether a stop was pruning or cancelling. */
  state: "completed" | "failed" | Stop;
  attempts: number;
  /** The whole curve, over all attempts. */
  steps: Step[];
  result?: TrialResult;
  error?: string;
  runtime?: Runtime;
  choice?: Choice;
  /** What it read of its project, over all attempts. */
  observation?: Observation;
  worker: string;
  seconds: number;
}

/** Events may come twice or late. Only `finished` is certain to come. */
export type TrialEvent = {
  /** Rises from each of the queue's messages to the next, where several coordinators may be given the same one. */
  order?: number;
} & (
  | { type: "started"; trial: string; worker: string; attempt: number }
  | { type: "step"; trial: string; step: Step }
  | { type: "observed"; trial: string; observation: Observation }
  | { type: "usage"; trial: string; usage: AttemptUsage }
  | { type: "finished"; trial: string; outcome: TrialOutcome }
);

export function stoppedUnstarted(trial: string, state: Stop): TrialEvent {
  return { type: "finished", trial, outcome: { state, attempts: 0, steps: [], worker: "", seconds: 0 } };
}

/** One place where a trial can run. A worker process that runs several at once has an entry for each. */
export interface WorkerInfo {
  name: string;
  host: string;
  device: string;
  /** The tasks that it takes, as `KIND@VERSION`. */
  tasks: string[];
  /** The trials that it is running for this database. */
  trials: string[];
  /** The process. Its entries share the cards, cores and memory below. */
  pool?: string;
  gpus?: number;
  cpus?: number;
  memoryBytes?: number;
  tags?: string[];
  /** The Slurm job that it runs in. */
  job?: string;
  /** Why it takes fewer trials than it could, or none. A task that it has stopped taking is not among its `tasks`. */
  trouble?: string;
}

export interface QueueOptions {
  /** Without it the queue is local and ends with this process. */
  redis?: string;
  /** The database's UUID, which keeps its jobs, results and blobs apart from other users'. */
  databaseId: string;
  /** The sweep folder. The queue appends to `logs/TRIAL.log` and fills `models/TRIAL/` before `finished`. */
  dir: string;
  /** A shared folder or `s3://BUCKET/PREFIX` that holds inputs, checkpoints and models in place of Redis. */
  files?: string;
  notify(message: string): void;
}

export type EventHandler = (events: TrialEvent[]) => void;

/** A trial's events gather for this long, so that a very short trial costs one message and one write. */
export const GATHER_MS = 25;

export interface TrialQueue {
  /** Whether it outlives this process, with its trials. Then workers may join it from elsewhere. */
  readonly isDurable: boolean;
  /** Ships the inputs and adds the jobs. A trial that the queue already holds is not added again. */
  enqueue(jobs: TrialJob[]): Promise<void>;
  /** How many more jobs like this one the queue has memory for now. `enqueue` holds back the rest until they fit. */
  room(job: TrialJob): Promise<number>;
  /**
   * Those of `trials` that are waiting, running, or finished with an outcome that is not yet acknowledged. One that
   * waits for other workers than `needs` says is left out. Enqueuing it then changes what it waits for, and keeps its checkpoint.
   */
  holding(trials: string[], needs?: ReadonlyMap<string, TrialNeeds>): Promise<Set<string>>;
  /**
   * Hands over this database's events in batches, acknowledging each only after `handle` has returned. `fail` gets
   * what `handle` threw, or why the queue cannot go on (an InputError for a full disk); the caller should then close it.
   */
  consume(handle: EventHandler, fail?: (error: unknown) => void): void;
  /** Removes waiting trials and ends running ones. Each that was held ends with a `finished` event. */
  stop(trials: string[], how?: Stop): Promise<void>;
  workers(): Promise<WorkerInfo[]>;
  /** What no trial needs leaves Redis. */
  close(): Promise<void>;
}
