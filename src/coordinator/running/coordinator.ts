// One run of a sweep, from its first plan until every search is over. Events go into the store, whoever's trial they
// are of, and the plan follows the store: so it makes no difference which coordinator an event reaches.

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { WorkerPool } from "../../../workers/pool.js";
import type { Cluster } from "../../cluster/options.js";
import type { TrialQueue, WorkerInfo } from "../../queue/queue.js";
import { placesFor } from "../../queue/resources.js";
import type { Store } from "../../store/store.js";
import { InputError, NeedsCoordinatorError } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { unlessAborted, Waker } from "../../support/waiting.js";
import { taskName } from "../../task/registry.js";
import type { Task } from "../../task/task.js";
import { plural } from "../format.js";
import type { RunOptions } from "../options.js";
import type { Plan } from "../planning/plan.js";
import { firstPlan, missedReruns, unplannedTrials } from "../planning/planning.js";
import type { CheckedSweep } from "../planning/resume.js";
import { sweepRecord } from "../planning/sweep-record.js";
import { FailureWatch } from "./failures.js";
import { jobFor, PlanDemand } from "./jobs.js";
import { RunLogger } from "./logger.js";
import { Reconciler } from "./reconciler.js";
import { Retention } from "./retention.js";
import { clearCheckpoints, draining } from "./winding-down.js";

/** How soon a cancel, or a result that another coordinator stored, is noticed. */
const POLL_MS = 200;
const AUDIT_MS = 1000;
/** How long a run waits for the queue to give up what is left of its trials. */
const CLEARED_WITHIN_MS = 5000;

export type Ending = "finished" | "detached" | "cancelled" | "interrupted" | "out of time";

/** The workers that a run starts itself. Others may join through Redis. */
export interface Workforce {
  local: number;
  pool?: WorkerPool;
  cluster?: Cluster;
}

export class Coordinator {
  plan?: Plan;
  private readonly waker = new Waker();
  private readonly failure = new AbortController();
  private readonly halt: AbortSignal;
  private readonly logger: RunLogger;
  private readonly drain: () => number;
  /** Its own plan is done, and its workers are finishing other runs' trials. */
  private isDraining = false;
  private workers: WorkerInfo[] = [];
  private places = 0;
  private consuming = false;
  private audited = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly sweep: CheckedSweep,
    private readonly store: Store,
    private readonly queue: TrialQueue,
    private readonly run: number,
    private readonly options: RunOptions,
    private readonly workforce: Workforce,
  ) {
    this.halt = AbortSignal.any(
      [this.failure.signal, options.signal, workforce.cluster?.failed].flatMap((signal) => signal ?? []),
    );
    this.logger = new RunLogger(sweep, store, options, queue.isDurable);
    this.drain = draining(store, workforce.pool);
  }

  async coordinate(): Promise<Ending> {
    try {
      return await unlessAborted(this.work(), this.halt);
    } catch (error) {
      if (this.options.signal?.aborted) return this.isDraining ? "finished" : "interrupted";
      throw error;
    }
  }

  private async work(): Promise<Ending> {
    const { store, queue, run, options } = this;
    // The user may go on editing from here, also while this run waits for its turn.
    await this.sweep.project?.taken();
    if (!(await this.awaitTurn())) return "cancelled";
    const revision = store.trials.latestRevision();
    await this.lookAtWorkers();
    const plan = await firstPlan(this.sweep, store, options, this.capacity());
    this.halt.throwIfAborted();
    if (options.detach && plan.context.reuse.foreign.size > 0) {
      const reason = "trials from before an edit are still in Redis, and the sweep needs its coordinator to check them";
      throw new NeedsCoordinatorError(`${reason}. Leave out detach.`);
    }
    if (options.detach) await this.refuseOverflow(plan);
    this.adopt(plan);

    const { notify } = this.logger;
    const demand = new PlanDemand(plan, !options.detach);
    const reconciler = new Reconciler(store, queue, run, demand, notify);
    plan.onChange = (trial) => {
      for (const id of demand.affectedBy(trial)) reconciler.reconsider(id);
    };
    const abandoned = reconciler.findAbandoned();
    if (abandoned > 0) notify(`Stopping ${plural(abandoned, "queued trial")} that no sweep has any more.`);
    if (!options.detach) return this.follow(plan, reconciler, revision);

    reconciler.capacity = Number.POSITIVE_INFINITY;
    while (reconciler.hasWork) await reconciler.update();
    this.seeToWorkers(plan, reconciler);
    return plan.wanted.size > 0 ? "detached" : "finished";
  }

  /** `planned` is the store's revision before the plan read it. */
  private async follow(plan: Plan, reconciler: Reconciler, planned: number): Promise<Ending> {
    const { store, run } = this;
    let revision = planned;
    let stopped: "cancelled" | "out of time" | undefined;
    const deadline = performance.now() + 1000 * (this.sweep.spec.budget?.seconds ?? Number.POSITIVE_INFINITY);
    const failures = new FailureWatch(plan);
    const retention = new Retention(plan);
    plan.onVerdict = (entry, stored) => {
      this.logger.verdict(plan, entry, stored);
      failures.count(entry);
    };
    for (;;) {
      this.halt.throwIfAborted();
      const seen = this.waker.count;
      const changes = store.trials.changedSince(revision);
      revision = changes.at(-1)?.revision ?? revision;
      for (const stored of changes) {
        if (!stopped) plan.absorb(stored);
        reconciler.notice(stored);
      }
      if (!stopped) {
        if (store.runs.isCancelled(run)) stopped = "cancelled";
        else {
          failures.judge();
          await plan.extend(this.capacity());
          if (plan.wanted.size > 0 && performance.now() > deadline) stopped = "out of time";
        }
        plan.save();
        if (stopped) plan.abandon(stopped === "cancelled" ? "cancelled" : "deferred");
      }
      reconciler.capacity = this.capacity();
      await reconciler.update();
      if (plan.isDone && !reconciler.isStopping && (stopped || !this.drains())) break;
      this.consume();
      if (performance.now() - this.audited > AUDIT_MS) {
        await this.audit(plan, reconciler);
        await retention.sweep();
        this.logger.likelyGains(plan);
      }
      this.logger.status();
      await (reconciler.hasWork ? nextTurn() : this.waker.wait(POLL_MS, seen));
    }
    this.logger.likelyGains(plan, true);
    await this.clearQueue(plan, reconciler);
    clearCheckpoints(plan);
    await retention.sweep({ isLast: true });
    store.database.checkPresent();
    const missed = !stopped && missedReruns(plan);
    if (missed) this.logger.notify(warning(missed));
    return stopped && !this.isDraining ? stopped : "finished";
  }

  private drains(): boolean {
    const trials = this.drain();
    if (trials > 0 && !this.isDraining) {
      this.isDraining = true;
      this.store.runs.leaveExperiments(this.run);
      this.logger.draining(trials);
    }
    return trials > 0;
  }

  /** After a kill, the queue may still have an outcome that is already stored, or a second job for its trial. */
  private async clearQueue(plan: Plan, reconciler: Reconciler): Promise<void> {
    let held = [...(await this.queue.holding([...plan.trials.keys()]))];
    for (const deadline = performance.now() + CLEARED_WITHIN_MS; performance.now() < deadline; await sleep(100)) {
      held = (await reconciler.look(held)).flatMap(({ type, trial }) => (type === "stop" ? trial.id : []));
      if (held.length === 0) return;
      this.consume();
    }
  }

  /** No coordinator will be there to add more as trials end, so all must fit now. */
  private async refuseOverflow(plan: Plan): Promise<void> {
    const missing = [...plan.wanted.values()].filter(({ origin }) => origin !== "underway");
    if (missing.length === 0) return;
    const room = await this.queue.room(await jobFor(plan.context, missing[0]));
    if (missing.length <= room) return;
    throw new InputError(
      `Redis has room for about ${plural(room, "trial")}, and this sweep needs ${missing.length}. Raise its maxmemory, ` +
        "or leave out --detach, so that the trials are added as others end.",
    );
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
      if (!announced) this.logger.notify(`${name} is already running in process ${ahead.pid}. Waiting for it.`);
      // Meanwhile this run's own workers take their share from Redis.
      if (!this.options.detach) this.consume();
      if (this.store.sweeps.find(name)) this.logger.status();
      await sleep(POLL_MS);
      this.halt.throwIfAborted();
    }
    return false;
  }

  /** The plan replaces the experiments' earlier members in one step, so that a kill leaves the old or the new. */
  private adopt(plan: Plan): void {
    const { store, sweep, options } = this;
    store.database.write(() => {
      const records = plan.studies.map(({ record }) => record);
      for (const before of store.sweeps.find(sweep.spec.name)?.experiments ?? [])
        store.history.keep(sweep.spec.name, before);
      plan.context.reuse.beginRun();
      store.sweeps.save(sweepRecord(store, sweep.spec, options, records, sweep.paths));
      for (const { name } of records) store.sweeps.clear(sweep.spec.name, name);
      plan.save();
    });
    this.plan = plan;
    this.logger.planned(plan);
  }

  private consume(): void {
    if (this.consuming) return;
    this.consuming = true;
    this.queue.consume(
      (events) => {
        this.store.trials.record(events);
        if (events.some(({ type }) => type !== "started")) this.waker.wake();
      },
      (error) => this.failure.abort(error),
    );
    void this.workforce.pool?.start((error) => this.failure.abort(error));
  }

  private async audit(plan: Plan, reconciler: Reconciler): Promise<void> {
    const { store } = this;
    await this.lookAtWorkers();
    store.runs.publish(this.run, this.workers, unplannedTrials(this.sweep.spec, plan));
    this.seeToWorkers(plan, reconciler);
    await reconciler.audit(this.workers);
    this.audited = performance.now();
  }

  private seeToWorkers(plan: Plan, reconciler: Reconciler): void {
    const { cluster } = this.workforce;
    cluster?.steer(
      reconciler.queued.flatMap((id) => plan.wanted.get(id) ?? []),
      this.workers,
    );
    this.logger.troubles(this.workers, this.queue.isDurable && !cluster ? plan.studies : []);
  }

  /** How many trials can run at once. */
  private capacity(): number {
    return Math.max(1, this.workforce.local, this.workforce.cluster?.capacity ?? 0, this.places);
  }

  private async lookAtWorkers(): Promise<void> {
    const { spec, tasks } = this.sweep;
    this.workers = await this.queue.workers();
    const places = spec.experiments.map(({ name, resources }) => {
      const task = taskName(tasks.get(name) as Task);
      const able = this.workers.filter((worker) => worker.tasks.includes(task));
      return resources ? placesFor(able, resources) : able.length;
    });
    this.places = Math.max(...places);
  }
}
