// One run of a sweep, from its first plan until every search is over. Events go into the store, whoever's trial they
// are of, and the plan follows the store: so it makes no difference which coordinator an event reaches.
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { TrialQueue, WorkerInfo } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import { Bell, unlessAborted } from "../../support/waiting.js";
import { taskName } from "../../task/registry.js";
import { plural } from "../format.js";
import type { RunOptions } from "../options.js";
import type { Plan } from "../planning/plan.js";
import { type CheckedSweep, firstPlan, unplannedTrials } from "../planning/planning.js";
import { sweepRecord } from "../planning/sweep-record.js";
import { Dispatcher } from "./dispatcher.js";
import { Narrator } from "./narrator.js";
import { clearCheckpoints, clearRedis, Overtime } from "./winding-down.js";

/** How soon a cancel, or a result that another coordinator stored, is noticed. */
const POLL_MS = 200;
const AUDIT_MS = 1000;
/** How long the list of workers may take to show a trial that has started. */
const HEARD_WITHIN_MS = 3000;

export type Ending = "finished" | "detached" | "cancelled" | "interrupted";

export class Coordinator {
  plan?: Plan;
  private readonly bell = new Bell();
  private readonly failure = new AbortController();
  private readonly halt: AbortSignal;
  private readonly narrator: Narrator;
  private readonly overtime: Overtime;
  private workers: WorkerInfo[] = [];
  private consuming = false;
  private audited = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly sweep: CheckedSweep,
    private readonly store: Store,
    private readonly queue: TrialQueue,
    private readonly run: number,
    private readonly options: RunOptions,
    private readonly localWorkers: number,
  ) {
    this.halt = AbortSignal.any([this.failure.signal, ...(options.signal ? [options.signal] : [])]);
    this.narrator = new Narrator(sweep, store, options);
    this.overtime = new Overtime(store, queue, run, (trials) => this.narrator.overtime(trials));
  }

  async coordinate(): Promise<Ending> {
    try {
      return await unlessAborted(this.work(), this.halt);
    } catch (error) {
      if (this.options.signal?.aborted) return this.overtime.hasBegun ? "finished" : "interrupted";
      throw error;
    }
  }

  private async work(): Promise<Ending> {
    const { store, queue, run, options } = this;
    if (!(await this.awaitTurn())) return "cancelled";
    const revision = store.trials.latestRevision();
    this.workers = await queue.workers();
    const plan = await firstPlan(this.sweep, store, options, this.capacity());
    this.halt.throwIfAborted();
    this.adopt(plan);

    const { notify } = this.narrator;
    const dispatcher = new Dispatcher({ store, queue, run, plan, shareTraining: !options.detach, notify });
    plan.onChange = (trial) => dispatcher.reconsider(trial);
    const abandoned = options.redis ? dispatcher.adoptAbandoned() : 0;
    if (abandoned > 0) notify(`Stopping ${plural(abandoned, "queued trial")} that no sweep has any more.`);

    if (options.detach) {
      while (dispatcher.hasWork) await dispatcher.dispatch();
      this.narrator.workers(this.workers, plan);
      return plan.wanted.size > 0 ? "detached" : "finished";
    }

    return this.follow(plan, dispatcher, revision);
  }

  /** `planned` is the store's revision before the plan read it. */
  private async follow(plan: Plan, dispatcher: Dispatcher, planned: number): Promise<Ending> {
    const { store, queue, run, options } = this;
    let revision = planned;
    let cancelled = false;
    for (;;) {
      this.halt.throwIfAborted();
      const rings = this.bell.rings;
      if (!cancelled && store.runs.isCancelled(run)) {
        cancelled = true;
        store.database.write(() => store.sweeps.cancel(this.sweep.spec.name));
        plan.cancel();
      }
      const changes = store.trials.changedSince(revision);
      revision = changes.at(-1)?.revision ?? revision;
      for (const standing of changes) {
        if (!cancelled) plan.absorb(standing);
        dispatcher.notice(standing);
      }
      if (!cancelled) await plan.extend(this.capacity());
      plan.save();
      await dispatcher.dispatch();
      if (plan.wanted.size === 0 && !dispatcher.isStopping && (cancelled || !this.overtime.goesOn())) break;
      this.consume();
      if (performance.now() - this.audited > AUDIT_MS) await this.audit(plan, dispatcher);
      this.narrator.status();
      await (dispatcher.hasWork ? nextTurn() : this.bell.wait(POLL_MS, rings));
    }
    if (options.redis) await clearRedis(plan, queue, () => this.consume());
    else clearCheckpoints(plan);
    return cancelled && !this.overtime.hasBegun ? "cancelled" : "finished";
  }

  /** Two searches over one experiment would propose different trials, so the later run waits. False if cancelled. */
  private async awaitTurn(): Promise<boolean> {
    const { name, experiments } = this.sweep.spec;
    for (let announced = false; !this.store.runs.isCancelled(this.run); announced = true) {
      const ahead = this.store.runs
        .list()
        .filter(({ id, alive, sweep }) => alive && id < this.run && sweep === name)
        .find((run) => experiments.some((experiment) => run.experiments.includes(experiment.name)));
      if (!ahead) return true;
      if (!announced) this.narrator.notify(`${name} is already running in process ${ahead.pid}. Waiting for it.`);
      // Meanwhile this run's own workers take their share from Redis.
      if (!this.options.detach) this.consume();
      if (this.store.sweeps.find(name)) this.narrator.status();
      await sleep(POLL_MS);
      this.halt.throwIfAborted();
    }
    return false;
  }

  /** The plan replaces the experiments' earlier members in one step, so that a kill leaves the old or the new. */
  private adopt(plan: Plan): void {
    const { store, sweep, options } = this;
    store.database.write(() => {
      const records = plan.lanes.map(({ record }) => record);
      store.sweeps.save(sweepRecord(store, sweep.spec, options, records, sweep.paths));
      for (const { name } of records) store.sweeps.clear(sweep.spec.name, name);
      plan.save();
    });
    this.plan = plan;
    this.narrator.planned(plan);
    plan.onVerdict = (entry, standing) => this.narrator.verdict(plan, entry, standing);
  }

  private consume(): void {
    if (this.consuming) return;
    this.consuming = true;
    this.queue.consume(
      (event) => {
        this.store.trials.record(event);
        this.bell.ring();
      },
      (error) => this.failure.abort(error),
    );
  }

  private async audit(plan: Plan, dispatcher: Dispatcher): Promise<void> {
    const { store } = this;
    this.workers = await this.queue.workers();
    store.database.write(() => {
      store.runs.publish(this.run, this.workers, unplannedTrials(this.sweep.spec, plan));
      if (this.options.redis) store.trials.followWorkers(this.workers, HEARD_WITHIN_MS);
    });
    if (this.localWorkers === 0) this.narrator.workers(this.workers, plan);
    await dispatcher.audit();
    this.audited = performance.now();
  }

  private capacity(): number {
    const task = taskName(this.sweep.task);
    return Math.max(1, this.localWorkers, this.workers.filter(({ tasks }) => tasks.includes(task)).length);
  }
}
