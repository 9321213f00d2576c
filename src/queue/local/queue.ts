// The queue for one machine. It lives in the coordinator's memory and feeds workers in the same process.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { taskName } from "../../task/registry.js";
import type { Claim, Interruption, OpenPool, Pool, TrialSource } from "../claim.js";
import { explainDiskError, SweepFolder } from "../folder.js";
import {
  type QueueOptions,
  stoppedUnstarted,
  type TrialEvent,
  type TrialJob,
  type TrialQueue,
  type WorkerInfo,
} from "../queue.js";
import { TrialFolders } from "../trial-folders.js";
import { LocalClaim } from "./claim.js";
import { takeFileLease } from "./leases.js";

export class LocalQueue implements TrialQueue, TrialSource {
  readonly folders: TrialFolders;
  private readonly folder: SweepFolder;
  private readonly pool: Pool;
  /** Every trial from `enqueue` until its outcome has been handled. */
  private readonly held = new Set<string>();
  private readonly waiting = new Map<string, TrialJob>();
  /** Kept between takes, since a fresh iterator steps over every entry deleted so far. */
  private readonly next = this.waiting.values();
  /** Those met so far. These workers take any, but naming the built-in ones would mean loading them. */
  private readonly tasks = new Set<string>();
  private readonly running = new Map<string, Claim>();
  private events: TrialEvent[] = [];
  private handle?: (event: TrialEvent) => void;
  private fail: (error: unknown) => void = () => {};
  private wake: () => void = () => {};

  constructor(
    private readonly options: QueueOptions,
    openPool: OpenPool,
  ) {
    this.folder = new SweepFolder(options.dir);
    const scratch = this.folder.trialPath("work", `scratch-${randomUUID()}`);
    this.folders = new TrialFolders(scratch);
    this.pool = openPool({ scratch, takeLease: takeFileLease, atHome: true, fail: (error) => this.fail(error) });
  }

  async enqueue(jobs: TrialJob[]): Promise<void> {
    for (const job of jobs) {
      if (this.held.has(job.id)) continue;
      this.held.add(job.id);
      this.tasks.add(taskName(job.task));
      this.waiting.set(job.id, job);
    }
    this.wake();
  }

  async room(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  async holding(trials: string[]): Promise<Set<string>> {
    return new Set(trials.filter((trial) => this.held.has(trial)));
  }

  consume(handle: (event: TrialEvent) => void, fail = (error: unknown): void => this.options.notify(`${error}`)): void {
    this.handle = handle;
    this.fail = (error) => fail(explainDiskError(error, this.folder.path));
    queueMicrotask(() => this.deliver());
    this.pool.start(this);
  }

  async stop(trials: string[]): Promise<void> {
    for (const trial of trials) {
      this.running.get(trial)?.control.abort("stopped" satisfies Interruption);
      if (this.waiting.delete(trial)) this.emit(stoppedUnstarted(trial));
    }
  }

  async workers(): Promise<WorkerInfo[]> {
    const tasks = [...this.tasks];
    return this.pool.slots.map(({ name, device, claim }) => {
      return { name, host: hostname(), device, tasks, trials: claim ? [claim.job.id] : [] };
    });
  }

  windDown(): string[] {
    for (const trial of this.waiting.keys()) this.held.delete(trial);
    this.waiting.clear();
    return this.pool.windDown().map(({ job }) => job.id);
  }

  async close(): Promise<void> {
    await this.pool.leave();
    this.deliver();
    this.handle = undefined;
    await this.pool.close();
  }

  mayHaveWork(): boolean {
    return this.waiting.size > 0;
  }

  async take(worker: string): Promise<Claim | undefined> {
    if (this.waiting.size === 0) return undefined;
    const job = this.next.next().value as TrialJob;
    this.waiting.delete(job.id);
    const claim = new LocalClaim(job, worker, this.folder, this);
    this.running.set(job.id, claim);
    return claim;
  }

  onWork(wake: () => void): void {
    this.wake = wake;
  }

  slotsOnMachine(): number {
    return this.options.localWorkers;
  }

  putBack(job: TrialJob): void {
    this.running.delete(job.id);
    this.waiting.set(job.id, job);
  }

  /** Events are handled later, so that a handler is never entered from within its own call to the queue. */
  emit(event: TrialEvent): void {
    if (event.type === "finished") this.running.delete(event.trial);
    if (this.events.push(event) === 1) queueMicrotask(() => this.deliver());
  }

  private deliver(): void {
    if (!this.handle) return;
    const events = this.events;
    this.events = [];
    try {
      for (const event of events) {
        // The handler may enqueue the trial afresh.
        if (event.type === "finished") this.held.delete(event.trial);
        this.handle(event);
        if (event.type === "finished") this.folders.discard(this.folder.trialPath("work", event.trial));
      }
    } catch (error) {
      this.handle = undefined;
      this.fail(error);
    }
  }
}
