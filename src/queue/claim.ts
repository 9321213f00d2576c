// What a worker needs of a queue. The local and the BullMQ queue each provide it, and so drive the same worker code.

import type { Observation } from "../project/observation.js";
import type { Step } from "../task/protocol.js";
import type { InputFile, Resources } from "../task/task.js";
import type { AttemptUsage } from "../task/usage.js";
import type { Profile } from "./profile.js";
import type { Stop, TrialJob, TrialOutcome, TrialQueue } from "./queue.js";

/**
 * What a failed attempt says about the next. `crash`: it may go better anywhere. `machine`: only on another machine.
 * `trial`: nowhere. `worker`: the worker could not do its own part, so the trial was not really tried. `full card` and
 * `full host`: it ran out of that one's memory beside others, which is nobody's fault, and is to be tried alone.
 */
export type FailureKind = "crash" | "machine" | "trial" | "worker" | "full card" | "full host";

/** The attempts at a trial that failed in one place. */
export interface Failure {
  /** As `Device.id`: several for a trial that held several cards. */
  sites: string[];
  host: string;
  /** That of the latest. */
  kind: FailureKind;
  /** How many of the trial's `crashes` these are. */
  count: number;
}

/** A trial's failures, as one worker leaves them to the next. */
export interface FailureHistory {
  crashes: number;
  failures: Failure[];
  /** The error that the trial ends with if no attempt follows. */
  reason?: string;
}

/** What earlier attempts at a trial, on any worker, came to. */
export interface Progress extends FailureHistory {
  attempts: number;
  /** The workers that went silent while they ran it, since its last checkpoint. */
  deaths: number;
  seconds: number;
  steps: Step[];
}

/** A `Stop` is the coordinator's. `lost`: to another worker. `leaving`: this worker must give the trial back. */
export type Interruption = Stop | "lost" | "leaving";

/** One worker's hold on one trial. It ends with `finish`, `handOver` or `giveBack`. */
export interface Claim {
  readonly job: TrialJob;
  readonly progress: Progress;
  /** The trial's own folder, which holds `checkpoint/` and `output/`. */
  readonly folder: string;
  /** Whether that folder outlives the worker, so that the next attempt finds what this one left. */
  readonly keepsFolder: boolean;
  /** Aborted with an `Interruption` or an error, by the queue or by the worker. */
  readonly control: AbortController;
  /** Brings the last checkpoint into `folder`. */
  restore(): Promise<void>;
  /** A file on this machine that has the input's content. */
  locate(input: InputFile): Promise<string>;
  started(attempt: number, crashes: number): void;
  step(step: Step): void;
  /** What the steps so far were made from, since a trial that is killed or stopped may never say. */
  observed(observation: Observation): void;
  /** An attempt's usage so far, which replaces what was said of that attempt before. */
  used(usage: AttemptUsage): void;
  log(text: string): void;
  /** The trial was told to stop and has ended by itself, so what lies in its folder is a whole checkpoint. */
  saved(): void;
  /** Throws a TrialFailure, and has not ended, if the trial's output cannot be kept. */
  finish(outcome: TrialOutcome): Promise<void>;
  /** Sets the trial aside as a `Retry`, for whichever worker is best placed. */
  handOver(history: FailureHistory): Promise<void>;
  giveBack(): Promise<void>;
}

/** A trial that waits for its next attempt. */
export interface Retry extends FailureHistory {
  /** As `TrialJob.retries`. */
  retries: number;
  waitedMs: number;
}

/** Trials that wait: all that need the same of a worker, or one retry. */
export interface Offer {
  /** Tells it from the source's other offers, for as long as it lasts. */
  key: string;
  database: string;
  /** As `KIND@VERSION`. */
  task: string;
  resources?: Resources;
  retry?: Retry;
}

/** A worker process, as the queue that feeds it sees it. */
export interface Consumer {
  readonly slots: Slot[];
  profile(): Profile;
  /** There may be new offers. */
  work(): void;
  /** Another worker has completed a trial that had failed before. */
  recovered(trial: string): void;
  fail(error: unknown): void;
}

export interface SourceFacts {
  /** For the workers that share a card and no disk. */
  ledger?: CardLedger;
  /** Whether no other worker can ever join, so that a trial which this one cannot run is an error. */
  alone: boolean;
  /** Whether the worker runs in the coordinator's process. */
  atHome: boolean;
  /** Removed when the worker ends, however it does. */
  scratch: string;
}

/** One worker's end of a queue. */
export interface TrialSource {
  readonly facts: SourceFacts;
  /** Makes the worker known to the coordinator and to other workers. */
  join(worker: Consumer): Promise<void>;
  /** The worker's profile has changed in a way that others should learn of soon. */
  changed(): void;
  /** Asked whenever a slot is free. */
  offers(): Offer[];
  take(offer: Offer, worker: string): Promise<Claim | undefined>;
  /** The other workers that take trials of this offer's database and task, with those that are missing. */
  peers(offer: Offer): Promise<Profile[]>;
  /** The trials that may run at once on this machine, counting other processes' where the queue knows of them. */
  slotsOnMachine(): number;
  /** The worker takes no further trial. What only it could run is no longer held. */
  windDown(): void;
  /** Whether to go on waiting for trials that have had their time to save, and are still being given back. */
  isPatient(): boolean;
  /** An error that ends the worker, in the user's terms. */
  explain(error: unknown): unknown;
  close(): Promise<void>;
}

/** A page of text for each card, shared by all the processes that may use that card. */
export interface CardLedger {
  /** How long a process that has gone silent keeps its cards. */
  leaseMs: number;
  /** Replaces the cards' pages in one step. `change` may be called again if another process came between. */
  update(cards: string[], change: (pages: string[], now: number) => string[]): Promise<void>;
}

export interface Slot {
  name: string;
  device: string;
  claim?: Claim;
}

/** Both ends of a queue. */
export interface Queue extends TrialQueue {
  /** For a worker in this process, which takes this database's trials alone. Close that worker before the queue. */
  source(): Promise<TrialSource>;
}
