// The queue for one machine. It lives in the coordinator's memory and feeds workers in the same process.

import { randomUUID } from "node:crypto";
import { warning } from "../../support/messages.js";
import { taskName } from "../../task/registry.js";
import type { Claim, Consumer, FailureHistory, Offer, Queue, SourceFacts, TrialSource } from "../claim.js";
import { SweepFolder } from "../folder.js";
import { describePool, type Profile } from "../profile.js";
import {
  type EventHandler,
  GATHER_MS,
  type QueueOptions,
  type Stop,
  stoppedUnstarted,
  type TrialEvent,
  type TrialJob,
  type WorkerInfo,
} from "../queue.js";
import { resourcesKey } from "../resources.js";
import { TrialFolders } from "../trial-folders.js";
import { LocalClaim } from "./claim.js";

/** The waiting trials that need the same of a worker, in order. */
interface WaitingJobs {
  offer: Offer;
  jobs: Map<string, TrialJob>;
  /** Kept between takes, since a fresh iterator steps over every entry deleted so far. */
  next: Iterator<TrialJob>;
}

export class LocalQueue implements Queue, TrialSource {
  readonly isDurable = false;
  readonly folders: TrialFolders;
  private readonly folder: SweepFolder;
  readonly facts: SourceFacts;
  /** Every trial from `enqueue` until its outcome has been handled. */
  private readonly held = new Set<string>();
  private readonly groups = new Map<string, WaitingJobs>();
  /** Trials that failed on one card and wait for another. */
  private readonly retries = new Map<string, { job: TrialJob; history: FailureHistory; since: number }>();
  private readonly running = new Map<string, Claim>();
  private events: TrialEvent[] = [];
  /** Runs from a trial's start. Only an outcome is delivered before it is up. */
  private gathering?: NodeJS.Timeout;
  private isDeliveryDue = false;
  private handle?: EventHandler;
  private fail: (error: unknown) => void = () => {};
  private worker?: Consumer;

  constructor(private readonly options: QueueOptions) {
    this.folder = new SweepFolder(options.dir);
    if (options.files !== undefined) options.notify(warning("--files has no effect without --redis or --cluster"));
    const scratch = this.folder.trialPath("work", `scratch-${randomUUID()}`);
    this.folders = new TrialFolders(scratch);
    this.facts = { scratch, alone: true, atHome: true };
  }

  async enqueue(jobs: TrialJob[]): Promise<void> {
    for (const job of jobs) {
      if (this.held.has(job.id)) continue;
      this.held.add(job.id);
      this.groupOf(job).jobs.set(job.id, job);
    }
    this.worker?.work();
  }

  async room(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  async holding(trials: string[]): Promise<Set<string>> {
    return new Set(trials.filter((trial) => this.held.has(trial)));
  }

  consume(handle: EventHandler, fail = (error: unknown): void => this.options.notify(`${error}`)): void {
    this.handle = handle;
    this.fail = (error) => fail(this.folder.explain(error));
    queueMicrotask(() => this.deliver());
  }

  async stop(trials: string[], how: Stop = "stopped"): Promise<void> {
    for (const trial of trials) {
      this.running.get(trial)?.control.abort(how);
      if (this.waiting.some((jobs) => jobs.delete(trial))) this.emit(stoppedUnstarted(trial, how));
    }
  }

  async workers(): Promise<WorkerInfo[]> {
    // These workers take any task, but naming the built-in ones would mean loading them.
    const tasks = new Set([...this.groups.values()].map(({ offer }) => offer.task));
    if (!this.worker) return [];
    const shared = describePool(this.worker.profile(), [...tasks], this.options.databaseId);
    return this.worker.slots.map(({ name, device, claim }) => {
      return { name, device, trials: claim ? [claim.job.id] : [], ...shared };
    });
  }

  async source(): Promise<TrialSource> {
    return this;
  }

  async join(worker: Consumer): Promise<void> {
    this.worker = worker;
  }

  changed(): void {}

  windDown(): void {
    for (const waiting of this.waiting) {
      for (const trial of waiting.keys()) this.held.delete(trial);
      waiting.clear();
    }
  }

  isPatient(): boolean {
    return true;
  }

  explain(error: unknown): unknown {
    return this.folder.explain(error);
  }

  async close(): Promise<void> {
    this.deliver();
    this.handle = undefined;
  }

  offers(): Offer[] {
    const retries = [...this.retries].map(([key, { job, history, since }]): Offer => {
      const retry = { ...history, retries: job.retries, waitedMs: performance.now() - since };
      return { ...this.groupOf(job).offer, key, retry };
    });
    return [...retries, ...[...this.groups.values()].flatMap(({ offer, jobs }) => (jobs.size > 0 ? [offer] : []))];
  }

  async take({ key, retry }: Offer, worker: string): Promise<Claim | undefined> {
    const group = this.groups.get(key);
    const waiting = retry ? this.retries.get(key) : undefined;
    const job: TrialJob | undefined = group?.jobs.size ? group.next.next().value : waiting?.job;
    if (!job) return undefined;
    (group?.jobs ?? this.retries).delete(job.id);
    const claim = new LocalClaim(job, worker, this.folder, this, waiting?.history);
    if (claim.progress.outcome) return void (await claim.finish(claim.progress.outcome));
    this.running.set(job.id, claim);
    return claim;
  }

  async peers(): Promise<Profile[]> {
    return [];
  }

  slotsOnMachine(): number {
    return this.worker?.slots.length ?? 1;
  }

  putBack(job: TrialJob, history?: FailureHistory): void {
    const reason = this.running.get(job.id)?.control.signal.reason;
    this.running.delete(job.id);
    if (reason === "stopped" || reason === "paused") this.emit(stoppedUnstarted(job.id, reason));
    else if (history) this.retries.set(job.id, { job, history, since: performance.now() });
    else this.groupOf(job).jobs.set(job.id, job);
  }

  /** Events are handled later, so that a handler is never entered from within its own call to the queue. */
  emit(event: TrialEvent): void {
    if (event.type === "finished") this.running.delete(event.trial);
    this.events.push(event);
    if (event.type === "started") this.gathering ??= setTimeout(() => this.deliver(), GATHER_MS);
    if (this.isDeliveryDue || (this.gathering && event.type !== "finished")) return;
    this.isDeliveryDue = true;
    queueMicrotask(() => this.deliver());
  }

  private groupOf({ task, resources }: TrialJob): WaitingJobs {
    const key = `${taskName(task)} ${resourcesKey(resources)}`;
    let group = this.groups.get(key);
    if (!group) {
      const jobs = new Map<string, TrialJob>();
      group = {
        offer: { key, database: this.options.databaseId, task: taskName(task), resources },
        jobs,
        next: jobs.values(),
      };
      this.groups.set(key, group);
    }
    return group;
  }

  /** All that hold trials which are not running, by id. */
  private get waiting(): Map<string, unknown>[] {
    return [this.retries, ...[...this.groups.values()].map(({ jobs }) => jobs)];
  }

  private deliver(): void {
    clearTimeout(this.gathering);
    [this.gathering, this.isDeliveryDue] = [undefined, false];
    const { events, handle } = this;
    if (!handle || events.length === 0) return;
    this.events = [];
    const finished = events.filter((event) => event.type === "finished");
    try {
      // The handler may enqueue a trial afresh.
      for (const { trial } of finished) this.held.delete(trial);
      handle(events);
      for (const { trial, outcome } of finished)
        if (outcome.state !== "paused") void this.folders.discard(this.folder.trialPath("work", trial));
    } catch (error) {
      this.handle = undefined;
      this.fail(error);
    }
  }
}
