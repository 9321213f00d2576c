// What a worker needs of a queue. The local and the BullMQ queue each provide it, and so drive the same worker code.

import type { Step } from "../task/protocol.js";
import type { InputFile } from "../task/task.js";
import type { TrialJob, TrialOutcome } from "./queue.js";

/** What earlier attempts at a trial, on any worker, came to. */
export interface Progress {
  attempts: number;
  crashes: number;
  seconds: number;
  steps: Step[];
}

/** `stopped`: by the coordinator. `lost`: to another worker. `leaving`: this worker must give the trial back. */
export type Interruption = "stopped" | "lost" | "leaving";

/** A failure that another attempt would repeat. */
export class TrialFailure extends Error {}

/** A failure that another attempt on this machine would repeat, though one on another machine may not. */
export class MachineFailure extends TrialFailure {}

/** One worker's hold on one trial. It ends with `finish` or `giveBack`. */
export interface Claim {
  readonly job: TrialJob;
  readonly progress: Progress;
  /** The trial's own folder, which holds `checkpoint/` and `output/`. */
  readonly folder: string;
  /** Aborted with an `Interruption`, by the queue or by the worker. */
  readonly control: AbortController;
  /** Brings the last checkpoint into `folder`. */
  restore(): Promise<void>;
  /** A file on this machine that has the input's content. */
  locate(input: InputFile): Promise<string>;
  started(attempt: number, crashes: number): void;
  step(step: Step): void;
  log(text: string): void;
  /** The trial was told to stop and has ended by itself, so what lies in its folder is a whole checkpoint. */
  saved(): void;
  finish(outcome: TrialOutcome): Promise<void>;
  giveBack(): Promise<void>;
}

export interface TrialSource {
  /** False when `take` would certainly give nothing. */
  mayHaveWork(): boolean;
  take(worker: string): Promise<Claim | undefined>;
  /** Calls `wake` whenever there may be new work. */
  onWork(wake: () => void): void;
  /** The trials that may run at once on this machine, counting other processes' where the queue knows of them. */
  slotsOnMachine(): number;
}

/** Takes the named lease unless another holds it, and keeps it alive. Gives the function that releases it. */
export type TakeLease = (name: string, lost: () => void) => Promise<(() => Promise<void>) | undefined>;

export interface Slot {
  name: string;
  device: string;
  claim?: Claim;
}

/** The workers that a queue feeds in its own process. */
export interface Pool {
  readonly slots: Slot[];
  start(source: TrialSource): void;
  /** Starts no further trial. Gives those that are still running. */
  windDown(): Claim[];
  /** Kills the running trials and gives them back. */
  leave(): Promise<void>;
  close(): Promise<void>;
}

/** What a queue gives the workers that it feeds. */
export interface PoolHost {
  takeLease: TakeLease;
  /** Whether the pool runs in the coordinator's process. */
  atHome: boolean;
  /** Removed when the worker ends, however it does. */
  scratch: string;
  /** The worker itself cannot go on, as on a full disk. Its trial has been given back. */
  fail(error: unknown): void;
}

export type OpenPool = (host: PoolHost) => Pool;
