// One run of a sweep, from its first plan until every search is over. Events go into the store, whoever's trial they
// are of, and the plan follows the store: so it makes no difference which coordinator an event reaches.

import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { WorkerPool } from "../../../workers/pool.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { TrialQueue, WorkerInfo } from "../../queue/queue.js";
import { placesFor } from "../../queue/resources.js";
import type { Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { unlessAborted, Waker } from "../../support/waiting.js";
import { taskName } from "../../task/registry.js";
import type { Task } from "../../task/task.js";
import { plural } from "../format.js";
import type { RunOptions } from "../options.js";
import type { Plan } from "../planning/plan.js";
import { firstPlan, missedReruns, unplannedTrials } from "../planning/planning.js";
import type { CheckedSweep } from "../planning/resume.js";
import { sweepRecord } from "../planning/sweep-record.js";
import { Dispatcher } from "./dispatcher.js";
import { FailureWatch } from "./failures.js";
import { jobFor } from "./jobs.js";
import { RunLogger } from "./logger.js";
import { Retention } from "./retention.js";
import { clearCheckpoints, clearRedis, Overtime } from "./winding-down.js";

/** How soon a cancel, or a result that another coordinator stored, is noticed. */
const POLL_MS = 200;
const AUDIT_MS = 1000;
/** How long the list of workers may take to show a trial that has started. */
const HEARD_WITHIN_MS = 3000;

/** Redis is given this many trials at a time, or this many for each place if that is more. */
const LEAST_WINDOW = 1000;
const WINDOW_A_PLACE = 4;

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
  private readonly overtime: Overtime;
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
    this.logger = new RunLogger(sweep, store, options);
    this.overtime = new Overtime(store, workforce.pool, run, (trials) => this.logger.overtime(trials));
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
    await this.lookAtWorkers();
    const plan = await firstPlan(this.sweep, store, options, this.capacity());
    this.halt.throwIfAborted();
    if (options.detach) await this.refuseOverflow(plan);
    this.adopt(plan);

    const { notify } = this.logger;
    const dispatcher = new Dispatcher({ store, queue, run, plan, shareTraining: !options.detach, notify });
    plan.onChange = (trial) => dispatcher.reconsider(trial);
    const abandoned = options.redis ? dispatcher.adoptAbandoned() : 0;
    if (abandoned > 0) notify(`Stopping ${plural(abandoned, "queued trial")} that no sweep has any more.`);

    if (options.detach) {
      while (dispatcher.hasWork) await dispatcher.dispatch();
      this.seeToWorkers(plan, dispatcher);
      return plan.wanted.size > 0 ? "detached" : "finished";
    }

    return this.follow(plan, dispatcher, revision);
  }

  /** `planned` is the store's revision before the plan read it. */
  private async follow(plan: Plan, dispatcher: Dispatcher, planned: number): Promise<Ending> {
    const { store, queue, run, options } = this;
    let revision = planned;
    let stopped: "cancelled" | "out of time" | undefined;
    const deadline = performance.now() + 1000 * (this.sweep.spec.budget?.seconds ?? Number.POSITIVE_INFINITY);
    const failures = new FailureWatch(plan);
    const retention = new Retention(plan);
    plan.onVerdict = (entry, standing) => {
      this.logger.verdict(plan, entry, standing);
      failures.count(entry);
    };
    for (;;) {
      this.halt.throwIfAborted();
      const rings = this.waker.count;
      const changes = store.trials.changedSince(revision);
      revision = changes.at(-1)?.revision ?? revision;
      for (const standing of changes) {
        if (!stopped) plan.absorb(standing);
        dispatcher.notice(standing);
      }
      if (!stopped) {
        if (store.runs.isCancelled(run)) stopped = "cancelled";
        else {
          failures.judge();
          await plan.extend(this.capacity());
          if (plan.wanted.size > 0 && performance.now() > deadline) stopped = "out of time";
        }
        plan.save();
        // Our own workers end with the run and hand their trials back, whereas a cancelled trial loses its checkpoint.
        if (stopped === "out of time" && (!options.redis || this.workforce.cluster)) return stopped;
        if (stopped) this.cancel(plan);
      }
      if (options.redis) dispatcher.window = Math.max(LEAST_WINDOW, WINDOW_A_PLACE * this.capacity());
      await dispatcher.dispatch();
      if (plan.wanted.size === 0 && !dispatcher.isStopping && (stopped || !this.overtime.goesOn())) break;
      this.consume();
      if (performance.now() - this.audited > AUDIT_MS) {
        await this.audit(plan, dispatcher);
        await retention.sweep();
      }
      this.logger.status();
      await (dispatcher.hasWork ? nextTurn() : this.waker.wait(POLL_MS, rings));
    }
    if (options.redis) await clearRedis(plan, queue, () => this.consume());
    else clearCheckpoints(plan);
    await retention.sweep({ isLast: true });
    store.database.checkPresent();
    const missed = !stopped && missedReruns(plan);
    if (missed) this.logger.notify(`warning: ${missed}`);
    return stopped && !this.overtime.hasBegun ? stopped : "finished";
  }

  private cancel(plan: Plan): void {
    const { store, sweep } = this;
    store.database.write(() => {
      for (const { name } of sweep.spec.experiments) store.sweeps.cancel(sweep.spec.name, name);
    });
    plan.cancel();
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

  private async audit(plan: Plan, dispatcher: Dispatcher): Promise<void> {
    const { store } = this;
    await this.lookAtWorkers();
    store.database.write(() => {
      store.runs.publish(this.run, this.workers, unplannedTrials(this.sweep.spec, plan));
      if (this.options.redis) store.trials.followWorkers(this.workers, HEARD_WITHIN_MS);
    });
    this.seeToWorkers(plan, dispatcher);
    await dispatcher.audit();
    this.audited = performance.now();
  }

  private seeToWorkers(plan: Plan, dispatcher: Dispatcher): void {
    const { cluster } = this.workforce;
    cluster?.steer(dispatcher.queued, this.workers);
    this.logger.troubles(this.workers, this.options.redis && !cluster ? plan.studies : []);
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
