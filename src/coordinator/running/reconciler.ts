// Gathers the facts for `reconcile`, and carries out its actions. A sweep may have a million trials, so this remembers
// which of them are worth a look, and when. It decides nothing by that.
import type { TrialJob, TrialNeeds, TrialQueue, WorkerInfo } from "../../queue/queue.js";
import { resourcesKey } from "../../queue/resources.js";
import type { Store } from "../../store/store.js";
import type { StoredTrial } from "../../store/trials.js";
import { plural } from "../format.js";
import { type Action, type ActionType, reconcile, type TrialFacts } from "./reconcile.js";

/** The queue is given this many trials of one kind at a time, or this many for each place if that is more. */
const LEAST_WINDOW = 1000;
const WINDOW_A_PLACE = 4;
/** The window is filled up again once this share of it is free, since each call to the queue has a cost. */
const REFILL_SHARE = 0.1;
/** The queue is asked about its oldest trials alone, unless one of them is missing. */
const AUDITED = 64;
/** How long the list of workers may take to show a trial that has started. */
const HEARD_WITHIN_MS = 3000;

/** What the reconciler needs of a plan. */
export interface Demand {
  wanted: ReadonlyMap<string, TrialNeeds>;
  isPostponed(id: string): boolean;
  jobsFor(ids: string[]): Promise<TrialJob[]>;
}

export const NO_DEMAND: Demand = { wanted: new Map(), isPostponed: () => false, jobsFor: async () => [] };

type Group = Set<string>;

function firstOf(group: Group, most: number): string[] {
  const some: string[] = [];
  for (const id of group) if (some.push(id) >= most) break;
  return some;
}

export class Reconciler {
  /** How many trials can run at once. */
  capacity = 1;
  /** The wanted trials, by what they need, so that those which no worker can take do not fill the others' window. */
  private readonly kinds = new Map<string, { backlog: Group; queued: Group }>();
  /** Unwanted trials to look at now. */
  private readonly changed: Group = new Set();
  /** These two are looked at again with each audit: the trials that others have or need, and those that must end. */
  private readonly watched: Group = new Set();
  private readonly stopping: Group = new Set();
  private readonly groups = new Map<string, Group>();
  private living = "";

  /** Without a `run` it may own no trial, and only records which are running. */
  constructor(
    private readonly store: Store,
    private readonly queue: TrialQueue,
    private readonly run: number | undefined,
    private readonly demand: Demand,
    private readonly notify: (message: string) => void,
  ) {
    for (const id of demand.wanted.keys()) this.reconsider(id);
  }

  get hasWork(): boolean {
    return this.changed.size > 0 || this.refills().length > 0;
  }

  get isStopping(): boolean {
    return this.stopping.size + this.changed.size > 0;
  }

  /** The wanted trials that are in this run's queue, waiting or running. */
  get queued(): string[] {
    return [...this.kinds.values()].flatMap(({ queued }) => [...queued]);
  }

  /** Takes a trial whose place in the plan has changed. */
  reconsider(id: string): void {
    this.file(id, this.kindOf(id)?.backlog ?? this.changed);
  }

  /** Takes a change that any coordinator has stored. */
  notice({ id, owner }: StoredTrial): void {
    const kind = this.kindOf(id);
    if (kind) {
      if (owner === null || (owner !== this.run && kind.queued.has(id))) this.file(id, kind.backlog);
    } else if (owner === null) this.file(id, undefined);
    else if (owner === this.run && !this.stopping.has(id)) this.file(id, this.changed);
  }

  /** Looks at what ended runs have left in the queue, and no sweep wants any more. Gives how many trials that is. */
  findAbandoned(): number {
    const { runs, trials } = this.store;
    const listed = this.queue.isDurable ? runs.list() : [];
    const left = listed.flatMap(({ id, alive }) => (alive ? [] : trials.ownedBy(id)));
    const abandoned = left.filter((id) => !this.demand.wanted.has(id) && runs.demandFor(listed, id) !== "needed");
    for (const id of abandoned) this.reconsider(id);
    return abandoned.length;
  }

  /** Acts on what has changed, and fills the window. */
  async update(): Promise<void> {
    await this.look([...this.changed, ...this.refills().flatMap(({ backlog, room }) => firstOf(backlog, room))]);
  }

  /** Makes up for what sends no word: data that the queue has lost, and workers and runs that have gone. */
  async audit(workers?: WorkerInfo[], heardWithinMs = HEARD_WITHIN_MS): Promise<void> {
    const living = this.store.runs.living().join();
    if (living !== this.living || this.watched.size <= LEAST_WINDOW) for (const id of this.watched) this.reconsider(id);
    this.living = living;

    const running = workers && new Map(workers.flatMap(({ name, trials }) => trials.map((id) => [id, name] as const)));
    const workerOf = ({ id, startedAt }: StoredTrial): string | null | undefined => {
      if (!running || startedAt === null) return undefined;
      return running.get(id) ?? (startedAt <= Date.now() - heardWithinMs ? null : undefined);
    };
    const isFollowed = (id: string): boolean => this.run === undefined || this.kindOf(id)?.queued.has(id) === true;
    const followed = running ? [...running.keys(), ...this.store.trials.running()].filter(isFollowed) : [];
    const oldest = [...this.kinds.values()].flatMap(({ queued }) => firstOf(queued, AUDITED));
    const countLost = (actions: Action[]): number =>
      actions.filter(({ type, trial }) => type === "enqueue" && trial.store.owner === "this run").length;
    let lost = countLost(await this.look([...new Set([...oldest, ...followed, ...this.stopping])], workerOf));
    if (lost === 0) return;
    lost += countLost(await this.look(this.queued));
    this.notify(`The queue no longer has ${plural(lost, "trial")}. Enqueuing again.`);
  }

  /** The queue is asked first: an outcome leaves it only once it is stored, so none can slip between the two looks. */
  async look(ids: string[], workerOf?: (trial: StoredTrial) => string | null | undefined): Promise<Action[]> {
    if (ids.length === 0) return [];
    const { store, queue, demand } = this;
    const held = await queue.holding(ids, demand.wanted);
    const actions = store.database.write(() => {
      const runs = store.runs.list();
      const facts = ids.flatMap((id): TrialFacts[] => {
        const stored = store.trials.find(id);
        if (!stored) this.file(id, undefined);
        if (!stored) return [];
        const plan = !demand.wanted.has(id) ? "unwanted" : demand.isPostponed(id) ? "postponed" : "wanted";
        const isAlive = runs.some((run) => run.id === stored.owner && run.alive);
        const other = isAlive ? "living run" : "ended run";
        const owner = stored.owner === null ? undefined : stored.owner === this.run ? "this run" : other;
        const group = (owner === "this run" && this.kindOf(id)?.queued) || this.watched;
        this.file(id, owner || plan !== "unwanted" ? group : undefined);
        const asked = plan === "unwanted" && owner ? store.runs.demandFor(runs, id) : undefined;
        const inQueue = { isHeld: held.has(id), worker: workerOf?.(stored) };
        return [{ id, plan, store: { state: stored.state, owner, demand: asked }, queue: inQueue }];
      });
      const allowed = reconcile(facts).filter(({ type }) => this.run || type === "start" || type === "requeue");
      for (const action of allowed) this.record(action);
      return allowed;
    });
    const of = (type: ActionType): string[] =>
      actions.flatMap((action) => (action.type === type ? action.trial.id : []));
    const [stopped, paused, missing] = [of("stop"), of("pause"), of("enqueue")];
    if (stopped.length > 0) await queue.stop(stopped);
    if (paused.length > 0) await queue.stop(paused, "paused");
    if (missing.length > 0) await queue.enqueue(await demand.jobsFor(missing));
    return actions;
  }

  /** The store's part of an action, which comes before the queue's. */
  private record({ type, trial: { id, store, queue } }: Action): void {
    const { trials } = this.store;
    const isEnding = (type === "stop" || type === "pause" || type === "wait") && store.owner !== undefined;
    const isQueued = type === "enqueue" || type === "adopt";
    if (isEnding || isQueued) {
      if (type !== "wait" && store.owner !== "this run") trials.move(id, "claim", { owner: this.run });
      this.file(id, isEnding ? this.stopping : this.kindOf(id)?.queued);
    }
    if (type === "requeue" || (type === "enqueue" && store.state === "running")) trials.move(id, "requeue");
    if (type === "start") trials.move(id, "start", { worker: queue.worker });
    if (type === "release") trials.move(id, "release");
  }

  private refills(): { backlog: Group; room: number }[] {
    const window = Math.max(LEAST_WINDOW, WINDOW_A_PLACE * this.capacity);
    return [...this.kinds.values()]
      .map(({ backlog, queued }) => ({ backlog, room: Math.min(LEAST_WINDOW, window - queued.size) }))
      .filter(({ backlog, room }) => backlog.size > 0 && room >= Math.min(LEAST_WINDOW, window * REFILL_SHARE));
  }

  /** Undefined for a trial that is not wanted. */
  private kindOf(id: string): { backlog: Group; queued: Group } | undefined {
    const needs = this.demand.wanted.get(id);
    if (!needs) return undefined;
    const key = `${needs.task.kind} ${resourcesKey(needs.resources)}`;
    if (!this.kinds.has(key)) this.kinds.set(key, { backlog: new Set(), queued: new Set() });
    return this.kinds.get(key);
  }

  /** One that stays in its group keeps its place, so that lost trials are enqueued again in their order. */
  private file(id: string, group: Group | undefined): void {
    if (this.groups.get(id) === group) return;
    this.groups.get(id)?.delete(id);
    if (group) this.groups.set(id, group.add(id));
    else this.groups.delete(id);
  }
}
