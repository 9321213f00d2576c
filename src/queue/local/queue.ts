// The queue for one machine. It lives in the coordinator's memory and feeds workers in the same process.
import { randomUUID } from "node:crypto";
import { taskName } from "../../task/registry.js";
import type { Claim, Interruption, Offer, OpenPool, Pool, Setbacks, SourceListener, TrialSource } from "../claim.js";
import { SweepFolder } from "../folder.js";
import { describePool, type Profile } from "../profile.js";
import {
  type EventHandler,
  GATHER_MS,
  type QueueOptions,
  stoppedUnstarted,
  type TrialEvent,
  type TrialJob,
  type TrialQueue,
  type WorkerInfo,
} from "../queue.js";
import { resourcesKey } from "../resources.js";
import { TrialFolders } from "../trial-folders.js";
import { LocalClaim } from "./claim.js";

/** The waiting trials that need the same of a worker, in order. */
interface Lane {
  offer: Offer;
  jobs: Map<string, TrialJob>;
  /** Kept between takes, since a fresh iterator steps over every entry deleted so far. */
  next: Iterator<TrialJob>;
}

export class LocalQueue implements TrialQueue, TrialSource {
  readonly folders: TrialFolders;
  private readonly folder: SweepFolder;
  private readonly pool: Pool;
  /** Every trial from `enqueue` until its outcome has been handled. */
  private readonly held = new Set<string>();
  private readonly lanes = new Map<string, Lane>();
  /** Trials that failed on one card and wait for another. */
  private readonly retries = new Map<string, { job: TrialJob; setbacks: Setbacks; since: number }>();
  private readonly running = new Map<string, Claim>();
  private events: TrialEvent[] = [];
  /** Runs from a trial's start. Only an outcome is delivered before it is up. */
  private gathering?: NodeJS.Timeout;
  private isDeliveryDue = false;
  private handle?: EventHandler;
  private fail: (error: unknown) => void = () => {};
  private listener?: SourceListener;

  constructor(
    private readonly options: QueueOptions,
    openPool: OpenPool,
  ) {
    this.folder = new SweepFolder(options.dir);
    if (options.files !== undefined) options.notify("warning: --files has no effect without --redis or --cluster");
    const scratch = this.folder.trialPath("work", `scratch-${randomUUID()}`);
    this.folders = new TrialFolders(scratch);
    const fail = (error: unknown): void => this.fail(error);
    this.pool = openPool({ scratch, alone: true, atHome: true, changed() {}, fail });
  }

  async enqueue(jobs: TrialJob[]): Promise<void> {
    for (const job of jobs) {
      if (this.held.has(job.id)) continue;
      this.held.add(job.id);
      this.laneOf(job).jobs.set(job.id, job);
    }
    this.listener?.work();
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
    this.pool.start(this);
  }

  async stop(trials: string[]): Promise<void> {
    for (const trial of trials) {
      this.running.get(trial)?.control.abort("stopped" satisfies Interruption);
      if (this.waiting.some((jobs) => jobs.delete(trial))) this.emit(stoppedUnstarted(trial));
    }
  }

  async workers(): Promise<WorkerInfo[]> {
    // These workers take any task, but naming the built-in ones would mean loading them.
    const tasks = new Set([...this.lanes.values()].map(({ offer }) => offer.task));
    const shared = describePool(this.pool.profile(), [...tasks], this.options.databaseId);
    return this.pool.slots.map(({ name, device, claim }) => {
      return { name, device, trials: claim ? [claim.job.id] : [], ...shared };
    });
  }

  windDown(): string[] {
    for (const waiting of this.waiting) {
      for (const trial of waiting.keys()) this.held.delete(trial);
      waiting.clear();
    }
    return this.pool.windDown().map(({ job }) => job.id);
  }

  async close(): Promise<void> {
    await this.pool.leave();
    this.deliver();
    this.handle = undefined;
    await this.pool.close();
  }

  offers(): Offer[] {
    const retries = [...this.retries].map(([key, { job, setbacks, since }]): Offer => {
      const retry = { ...setbacks, retries: job.retries, waitedMs: performance.now() - since };
      return { ...this.laneOf(job).offer, key, retry };
    });
    return [...retries, ...[...this.lanes.values()].flatMap(({ offer, jobs }) => (jobs.size > 0 ? [offer] : []))];
  }

  async take({ key, retry }: Offer, worker: string): Promise<Claim | undefined> {
    const lane = this.lanes.get(key);
    const waiting = retry ? this.retries.get(key) : undefined;
    const job: TrialJob | undefined = lane?.jobs.size ? lane.next.next().value : waiting?.job;
    if (!job) return undefined;
    (lane?.jobs ?? this.retries).delete(job.id);
    const claim = new LocalClaim(job, worker, this.folder, this, waiting?.setbacks);
    this.running.set(job.id, claim);
    return claim;
  }

  listen(listener: SourceListener): void {
    this.listener = listener;
  }

  async peers(): Promise<Profile[]> {
    return [];
  }

  slotsOnMachine(): number {
    return this.options.localWorkers;
  }

  putBack(job: TrialJob, setbacks?: Setbacks): void {
    const stopped = this.running.get(job.id)?.control.signal.reason === "stopped";
    this.running.delete(job.id);
    if (stopped) this.emit(stoppedUnstarted(job.id));
    else if (setbacks) this.retries.set(job.id, { job, setbacks, since: performance.now() });
    else this.laneOf(job).jobs.set(job.id, job);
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

  private laneOf({ task, resources }: TrialJob): Lane {
    const key = `${taskName(task)} ${resourcesKey(resources)}`;
    let lane = this.lanes.get(key);
    if (!lane) {
      const jobs = new Map<string, TrialJob>();
      lane = {
        offer: { key, database: this.options.databaseId, task: taskName(task), resources },
        jobs,
        next: jobs.values(),
      };
      this.lanes.set(key, lane);
    }
    return lane;
  }

  /** All that hold trials which are not running, by id. */
  private get waiting(): Map<string, unknown>[] {
    return [this.retries, ...[...this.lanes.values()].map(({ jobs }) => jobs)];
  }

  private deliver(): void {
    clearTimeout(this.gathering);
    [this.gathering, this.isDeliveryDue] = [undefined, false];
    const { events, handle } = this;
    if (!handle || events.length === 0) return;
    this.events = [];
    const finished = events.filter(({ type }) => type === "finished");
    try {
      // The handler may enqueue a trial afresh.
      for (const { trial } of finished) this.held.delete(trial);
      handle(events);
      for (const { trial } of finished) void this.folders.discard(this.folder.trialPath("work", trial));
    } catch (error) {
      this.handle = undefined;
      this.fail(error);
    }
  }
}
