// Keeps a queue in line with a plan: each wanted trial is in exactly one queue, and no trial that nobody wants runs on.
// A trial is put in a queue by its owner alone, and passes to another run only when that owner has gone.
import type { TrialJob, TrialQueue } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import type { StoredTrial } from "../../store/trials.js";
import { canonicalJson } from "../../support/json.js";
import { plural } from "../format.js";
import type { Plan } from "../planning/plan.js";
import type { PlannedTrial } from "../planning/study.js";
import { hasScoring, jobFor } from "./jobs.js";
import { type Placement, Placements } from "./placements.js";

/** Trials that are enqueued between two looks at the results, so that a huge grid starts at once. */
const BATCH = 1000;

/** The queue is asked about its oldest trials alone, unless one of them is missing. */
const AUDITED = 64;

/** The window is filled up again once this share of it is free, since each call to the queue has a cost. */
const REFILL_SHARE = 0.1;

const IN_OWN_QUEUE: Placement[] = ["queued", "kept", "stopping"];

/** Trials that no worker can take must not fill the window of those that one can. */
function kindOf({ task, resources }: PlannedTrial): string {
  return resources ? task.kind + canonicalJson(resources) : task.kind;
}

export interface DispatcherOptions {
  store: Store;
  queue: TrialQueue;
  run: number;
  /** Without one it only stops trials. */
  plan?: Plan;
  /** Whether a trial may be held back until another has trained its model. */
  shareTraining?: boolean;
  notify(message: string): void;
}

export class Dispatcher {
  /** The most trials of one kind that the queue is given at a time. */
  window: number = Number.POSITIVE_INFINITY;
  private readonly trials = new Placements();
  /** By training id: the trial that trains the model, then those that wait for it. */
  private readonly training = new Map<string, Set<string>>();
  private living = "";
  private readonly wanted: ReadonlyMap<string, PlannedTrial>;

  constructor(private readonly options: DispatcherOptions) {
    this.wanted = options.plan?.wanted ?? new Map();
    for (const trial of this.wanted.values()) this.reconsider(trial);
  }

  get hasWork(): boolean {
    return this.trials.count("doubtful") > 0 || this.kindsWithRoom().length > 0;
  }

  get isStopping(): boolean {
    return this.trials.count("stopping") + this.trials.count("others to stop") > 0;
  }

  /** The wanted trials that are in this run's queue, waiting or running. */
  get queued(): PlannedTrial[] {
    return this.trials.list("queued").flatMap((id) => this.wanted.get(id) ?? []);
  }

  /** Takes a trial that has joined or left the wanted ones. */
  reconsider(trial: PlannedTrial): void {
    const { id, trainingId } = trial;
    const isWanted = this.wanted.has(id);
    this.trials.set(id, isWanted ? "unplaced" : "doubtful", kindOf(trial));
    if (isWanted) return;
    const sharing = this.training.get(trainingId);
    sharing?.delete(id);
    for (const waiting of sharing ?? [])
      if (this.trials.of(waiting) === "postponed") this.trials.set(waiting, "unplaced");
  }

  /** Takes a change that any coordinator has stored. */
  notice({ id, owner }: StoredTrial): void {
    const placement = this.trials.of(id);
    const isWanted = this.wanted.has(id);
    if (owner === this.options.run) {
      if (!isWanted && placement !== "stopping") this.trials.set(id, "doubtful");
    } else if (owner === null || (placement && IN_OWN_QUEUE.includes(placement))) {
      if (isWanted) this.trials.set(id, "unplaced");
      else this.trials.forget(id);
    }
  }

  /** Takes over, and stops, what ended runs left in Redis and no sweep wants any more. Gives how many that is. */
  adoptAbandoned(): number {
    const { store, run } = this.options;
    const left = store.runs.list().flatMap(({ id, alive }) => (alive ? [] : store.trials.ownedBy(id)));
    const abandoned = store.runs.unneeded(left.filter((id) => !this.wanted.has(id)));
    const claimed = store.database.write(() => store.trials.claim(abandoned, run, store.runs.living()));
    for (const id of claimed) this.trials.set(id, "doubtful");
    return claimed.length;
  }

  async dispatch(): Promise<void> {
    if (this.trials.count("doubtful") > 0) await this.stopUnwanted();
    const ids = this.kindsWithRoom().flatMap((kind) =>
      this.trials.list("unplaced", Math.min(BATCH, this.roomFor(kind)), kind),
    );
    if (ids.length === 0) return;
    const { store, run } = this.options;
    const ready = ids.filter((id) => !this.waitsForTraining(id));
    const claimed = new Set(store.database.write(() => store.trials.claim(ready, run, store.runs.living())));
    for (const id of ids) this.trials.set(id, claimed.has(id) ? "queued" : "postponed");
    await this.enqueue(await this.missing([...claimed]));
  }

  /** Makes up for what Redis has lost, and for other coordinators that have gone. */
  async audit(): Promise<void> {
    const { store, notify } = this.options;
    const { trials } = this;
    const living = store.runs.living().join();
    if (living !== this.living || trials.count("postponed") <= BATCH) trials.moveAll("postponed", "unplaced");
    this.living = living;

    const inQueue = (most?: number): string[] => IN_OWN_QUEUE.flatMap((placement) => trials.list(placement, most));
    const missing = (await this.missing(inQueue(AUDITED))).length > 0 ? await this.missing(inQueue()) : [];
    trials.moveAll("kept", "doubtful");
    trials.moveAll("others to stop", "doubtful");
    if (missing.length === 0) return;
    const lost = missing.filter((id) => this.wanted.has(id));
    store.database.write(() => {
      for (const id of missing) if (!this.wanted.has(id)) store.trials.release(id);
    });
    if (lost.length > 0) notify(`The queue no longer has ${plural(lost.length, "trial")}. Enqueuing again.`);
    await this.enqueue(lost);
  }

  private roomFor(kind: string): number {
    return this.window - this.trials.count("queued", kind);
  }

  private kindsWithRoom(): string[] {
    return this.trials.kinds("unplaced").filter((kind) => this.roomFor(kind) >= this.window * REFILL_SHARE);
  }

  private waitsForTraining(id: string): boolean {
    const trial = this.wanted.get(id);
    if (!trial || !this.options.shareTraining || !hasScoring(trial)) return false;
    const sharing = this.training.get(trial.trainingId) ?? new Set();
    this.training.set(trial.trainingId, sharing.add(id));
    return sharing.values().next().value !== id;
  }

  /** The queue is asked first: an outcome leaves it only once it is stored, so none can slip between the two looks. */
  private async missing(ids: string[]): Promise<string[]> {
    const { store, queue, run } = this.options;
    if (ids.length === 0) return [];
    // A trial that is no longer wanted is only waited for, whatever it asked for.
    const needs = ids.every((id) => this.wanted.has(id)) ? (id: string) => this.wanted.get(id)?.resources : undefined;
    const held = await queue.holding(ids, needs);
    return store.database.read(() => ids.filter((id) => !held.has(id) && store.trials.find(id)?.owner === run));
  }

  private async enqueue(ids: string[]): Promise<void> {
    const { store, queue, plan } = this.options;
    if (!plan || ids.length === 0) return;
    const trials = ids.map((id) => this.wanted.get(id) as PlannedTrial);
    store.database.write(() => {
      for (const { id, git } of trials) {
        store.trials.requeue(id);
        if (git) store.trials.setGit(id, git);
      }
    });
    const jobs: TrialJob[] = [];
    for (const trial of trials) jobs.push(await jobFor(plan.context, trial));
    await queue.enqueue(jobs);
  }

  /** A trial that another run needs is left to finish. The last run to let go of it sees to it that it stops. */
  private async stopUnwanted(): Promise<void> {
    const { store, queue, run } = this.options;
    const unneeded = store.database.read(() => {
      const inQueues = this.trials.list("doubtful").filter((id) => {
        const owner = store.trials.find(id)?.owner;
        if (owner === run) this.trials.set(id, "kept");
        else this.trials.forget(id);
        return owner;
      });
      return store.runs.unneeded(inQueues);
    });
    if (unneeded.length === 0) return;
    const mine = store.database.write(() => {
      // Read again under the write lock, since another coordinator may have stored an outcome meanwhile.
      const queued = unneeded.filter((id) => store.trials.find(id)?.owner);
      for (const id of queued) this.trials.set(id, "others to stop");
      return store.trials.claim(queued, run, store.runs.living());
    });
    for (const id of mine) this.trials.set(id, "stopping");
    await queue.stop(mine);
  }
}
