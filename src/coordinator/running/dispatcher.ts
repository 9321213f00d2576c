// Keeps a queue in line with a plan: each wanted trial is in exactly one queue, and no trial that nobody wants runs on.
// A trial is put in a queue by its owner alone, and passes to another run only when that owner has gone.
import type { TrialJob, TrialQueue } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import type { TrialStanding } from "../../store/trials.js";
import { plural } from "../format.js";
import type { Plan, PlannedTrial } from "../planning/plan.js";
import { hasScoring, jobFor } from "./jobs.js";

/** Trials that are enqueued between two looks at the results, so that a huge grid starts at once. */
const BATCH = 1000;

/** The queue is asked about its oldest trials alone, unless one of them is missing. */
const AUDITED = 64;

function first(ids: Iterable<string>, count: number): string[] {
  const some: string[] = [];
  for (const id of ids) if (some.push(id) === count) break;
  return some;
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
  /** Wanted, and not yet claimed. */
  private readonly unplaced = new Set<string>();
  /** Wanted, but owned by another run or waiting for another trial's model. */
  private readonly postponed = new Set<string>();
  private readonly owned = new Set<string>();
  /** No longer wanted by this run, and perhaps still in a queue. */
  private readonly doubtful = new Set<string>();
  /** Owned, and left to go on for as long as another run needs them. */
  private readonly kept = new Set<string>();
  /** Needed by no run. Their owner stops them, unless it leaves first. */
  private readonly othersToStop = new Set<string>();
  private readonly stopping = new Set<string>();
  /** By training id: the trial that trains the model, then those that wait for it. */
  private readonly training = new Map<string, Set<string>>();
  private living = "";
  private readonly wanted: ReadonlyMap<string, PlannedTrial>;

  constructor(private readonly options: DispatcherOptions) {
    this.wanted = options.plan?.wanted ?? new Map();
    for (const id of this.wanted.keys()) this.unplaced.add(id);
  }

  get hasWork(): boolean {
    return this.unplaced.size + this.doubtful.size > 0;
  }

  get isStopping(): boolean {
    return this.stopping.size + this.othersToStop.size > 0;
  }

  /** Takes a trial that has joined or left the wanted ones. */
  reconsider({ id, trainingId }: PlannedTrial): void {
    if (this.wanted.has(id)) {
      this.unplaced.add(id);
      return;
    }
    this.unplaced.delete(id);
    this.postponed.delete(id);
    this.doubtful.add(id);
    const sharing = this.training.get(trainingId);
    sharing?.delete(id);
    for (const waiting of sharing ?? []) if (this.postponed.delete(waiting)) this.unplaced.add(waiting);
  }

  /** Takes a change that any coordinator has stored. */
  notice({ id, owner }: TrialStanding): void {
    const isWanted = this.wanted.has(id);
    if (owner === this.options.run) {
      if (!isWanted && !this.stopping.has(id)) this.doubtful.add(id);
      return;
    }
    for (const set of [this.owned, this.kept, this.stopping]) set.delete(id);
    if (owner !== null) return;
    for (const set of [this.doubtful, this.othersToStop]) set.delete(id);
    if (isWanted) this.unplaced.add(id);
  }

  /** Takes over, and stops, what ended runs left in Redis and no sweep wants any more. Gives how many that is. */
  adoptAbandoned(): number {
    const { store, run } = this.options;
    const left = store.runs.list().flatMap(({ id, alive }) => (alive ? [] : store.trials.ownedBy(id)));
    const abandoned = store.runs.unneeded(left.filter((id) => !this.wanted.has(id)));
    const claimed = store.database.write(() => store.trials.claim(abandoned, run, store.runs.living()));
    for (const id of claimed) {
      this.owned.add(id);
      this.doubtful.add(id);
    }
    return claimed.length;
  }

  async dispatch(): Promise<void> {
    if (this.doubtful.size > 0) await this.stopUnwanted();
    if (this.unplaced.size === 0) return;
    const { store, run } = this.options;
    const ids = first(this.unplaced, BATCH);
    const ready = ids.filter((id) => !this.waitsForTraining(id));
    const claimed = store.database.write(() => store.trials.claim(ready, run, store.runs.living()));
    for (const id of ids) {
      this.unplaced.delete(id);
      this.postponed.add(id);
    }
    for (const id of claimed) {
      this.postponed.delete(id);
      this.owned.add(id);
    }
    await this.enqueue(await this.missing(claimed));
  }

  /** Makes up for what Redis has lost, and for other coordinators that have gone. */
  async audit(): Promise<void> {
    const { store, notify } = this.options;
    const living = store.runs.living().join();
    if (living !== this.living || this.postponed.size <= BATCH) for (const id of this.postponed) this.unplaced.add(id);
    this.living = living;
    for (const unsettled of [this.kept, this.othersToStop]) {
      for (const id of unsettled) this.doubtful.add(id);
      unsettled.clear();
    }

    const sample = [...first(this.stopping, AUDITED), ...first(this.owned, AUDITED)];
    if ((await this.missing(sample)).length === 0) return;
    const missing = await this.missing([...this.owned]);
    const lost = missing.filter((id) => this.wanted.has(id));
    store.database.write(() => {
      for (const id of missing) if (!this.wanted.has(id)) store.trials.release(id);
    });
    if (lost.length > 0) notify(`The queue no longer has ${plural(lost.length, "trial")}. Enqueuing again.`);
    await this.enqueue(lost);
  }

  private waitsForTraining(id: string): boolean {
    const trial = this.wanted.get(id);
    if (!trial || !this.options.shareTraining || !hasScoring(trial)) return false;
    const sharing = this.training.get(trial.trainingId) ?? new Set();
    this.training.set(trial.trainingId, sharing.add(id));
    return first(sharing, 1)[0] !== id;
  }

  /** The queue is asked first: an outcome leaves it only once it is stored, so none can slip between the two looks. */
  private async missing(ids: string[]): Promise<string[]> {
    const { store, queue, run } = this.options;
    if (ids.length === 0) return [];
    const held = await queue.holding(ids);
    return store.database.read(() => ids.filter((id) => !held.has(id) && store.trials.standing(id)?.owner === run));
  }

  private async enqueue(ids: string[]): Promise<void> {
    const { store, queue, plan } = this.options;
    if (!plan || ids.length === 0) return;
    store.database.write(() => {
      for (const id of ids) store.trials.requeue(id);
    });
    const jobs: TrialJob[] = [];
    for (const id of ids) jobs.push(await jobFor(store, plan.context.spec, this.wanted.get(id) as PlannedTrial));
    await queue.enqueue(jobs);
  }

  /** A trial that another run needs is left to finish. The last run to let go of it sees to it that it stops. */
  private async stopUnwanted(): Promise<void> {
    const { store, queue, run } = this.options;
    const unneeded = store.database.read(() => {
      const unwanted = [...this.doubtful].filter((id) => !this.wanted.has(id) && store.trials.standing(id)?.owner);
      for (const id of unwanted) if (this.owned.has(id)) this.kept.add(id);
      return store.runs.unneeded(unwanted);
    });
    this.doubtful.clear();
    if (unneeded.length === 0) return;
    const mine = store.database.write(() => {
      // Read again under the write lock, since another coordinator may have stored an outcome meanwhile.
      const queued = unneeded.filter((id) => store.trials.standing(id)?.owner);
      for (const id of queued) this.othersToStop.add(id);
      return store.trials.claim(queued, run, store.runs.living());
    });
    for (const id of mine) {
      for (const set of [this.kept, this.othersToStop]) set.delete(id);
      for (const set of [this.owned, this.stopping]) set.add(id);
    }
    await queue.stop(mine);
  }
}
