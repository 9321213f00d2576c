// The life of a trial in the database. Storing an event twice, or late, changes nothing.
import type { TrialEvent, TrialOutcome, WorkerInfo } from "../queue/queue.js";
import { bestStep, type Step, type TrialResult } from "../task/protocol.js";
import type { DataSource, GitState, Metric, Metrics, Params } from "../task/task.js";
import type { Database } from "./database.js";
import { Usage } from "./usage.js";

/** Every change to a trial takes the next revision, so that each coordinator can follow what the others store. */
export const NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM trials WHERE revision > 0)";

const UNFINISHED = "state IN ('queued', 'running')";

/** Waiting for the disk takes milliseconds, which a trial that ran this long is well worth. */
const DURABLE_FROM_SECONDS = 2;

export interface NewTrial {
  id: string;
  trainingId?: string;
  task: { kind: string; version: number };
  experiment: string;
  params: Params;
  seed: number;
  fold?: number;
  git?: GitState;
  metric?: Metric;
  sources: DataSource[];
  expectedSteps?: number;
}

export interface StoredTrial {
  id: string;
  state: "queued" | "running" | "completed" | "failed";
  owner: number | null;
  revision: number;
  seconds: number | null;
  error: string | null;
}

const STORED = "SELECT id, state, owner, revision, seconds, error FROM trials";

export function isFinished({ state }: Pick<StoredTrial, "state">): boolean {
  return state === "completed" || state === "failed";
}

export function jsonOrNull(value: unknown): string | null {
  return value === undefined ? null : JSON.stringify(value);
}

export class Trials {
  constructor(private readonly database: Database) {}

  find(id: string): StoredTrial | undefined {
    return this.database.sql<StoredTrial>(`${STORED} WHERE id = ?`).get(id);
  }

  latestRevision(): number {
    return (this.database.sql<number>(`SELECT ${NEXT_REVISION}`).pluck().get() ?? 1) - 1;
  }

  /**
   * The second condition lets SQLite use the partial index, and must stay second, or it scans all of that. Without the
   * `+ 0`, it would plan the query afresh for each value.
   */
  changedSince(revision: number): StoredTrial[] {
    return this.database
      .sql<StoredTrial>(`${STORED} WHERE revision > ? + 0 AND revision > 0 ORDER BY revision`)
      .all(revision);
  }

  ownedBy(run: number): string[] {
    return this.database.sql<string>("SELECT id FROM trials WHERE owner = ?").pluck().all(run);
  }

  /** The first to be planned comes first. */
  completedWithTraining(trainingId: string): string[] {
    const ids = "SELECT id FROM trials WHERE training_id = ? AND state = 'completed' ORDER BY rowid";
    return this.database.sql<string>(ids).pluck().all(trainingId);
  }

  steps(id: string, after = Number.NEGATIVE_INFINITY): Step[] {
    return this.database
      .sql<{ step: number; metrics: string }>(
        "SELECT step, metrics FROM steps WHERE trial = ? AND step > ? ORDER BY step",
      )
      .all(id, after)
      .map(({ step, metrics }) => ({ step, metrics: JSON.parse(metrics) }));
  }

  result(id: string): TrialResult | undefined {
    const completed = this.database.sql<string | null>(
      "SELECT result FROM trials WHERE id = ? AND state = 'completed'",
    );
    const stored = completed.pluck().get(id);
    return stored ? JSON.parse(stored) : undefined;
  }

  /** Those of a completed trial's result, or of the best step so far of any other. */
  metrics(id: string, metric: Metric | undefined): Metrics {
    if (!metric) return {};
    const stored = this.database
      .sql<string | null>("SELECT result -> 'metrics' FROM trials WHERE id = ? AND state = 'completed'")
      .pluck()
      .get(id);
    return stored ? JSON.parse(stored) : (bestStep(this.steps(id), metric)?.metrics ?? {});
  }

  /** Leaves alone those that are already here. */
  add(trials: Iterable<NewTrial>): void {
    const sourceIds = new Map<string, number>();
    const insert = this.database.sql(
      `INSERT OR IGNORE INTO trials
         (id, state, training_id, task_kind, task_version, seed, params, experiment, metric, sources, expected_steps,
          fold, git)
       VALUES (?, 'queued', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    );
    for (const {
      id,
      trainingId,
      task,
      seed,
      params,
      experiment,
      metric,
      sources,
      expectedSteps,
      fold,
      git,
    } of trials) {
      const list = JSON.stringify(sources);
      if (!sourceIds.has(list)) sourceIds.set(list, this.sourcesId(list));
      insert.run(
        ...[id, trainingId ?? null, task.kind, task.version, seed, JSON.stringify(params), experiment],
        ...[jsonOrNull(metric), sourceIds.get(list), expectedSteps ?? null, fold ?? null, jsonOrNull(git)],
      );
    }
  }

  /** Forgets an outcome, so that the trial runs again. False for a trial that is in a queue. */
  reset(id: string): boolean {
    const wasReset = this.update(id, "state = 'queued', error = NULL, result = NULL, seconds = NULL", "owner IS NULL");
    if (wasReset) this.replaceSteps(id, []);
    return wasReset;
  }

  /** For trials that no sweep has. */
  remove(ids: string[]): void {
    const latest = this.latestRevision();
    for (const id of ids) {
      this.database.sql("DELETE FROM trials WHERE id = ?").run(id);
      this.database.sql("DELETE FROM steps WHERE trial = ?").run(id);
      this.database.sql("DELETE FROM history WHERE trial = ?").run(id);
    }
    // Revisions must not fall, or a running coordinator would pass over the next few changes.
    const carry = "UPDATE trials SET revision = ? WHERE rowid = (SELECT max(rowid) FROM trials)";
    if (this.latestRevision() < latest) this.database.sql(carry).run(latest);
  }

  /** Takes those of `ids` that are unfinished and that none of the `living` runs has. */
  claim(ids: Iterable<string>, run: number, living: number[]): string[] {
    const others = JSON.stringify(living.filter((other) => other !== run));
    const claim = this.database.sql(
      `UPDATE trials SET owner = ? WHERE id = ? AND ${UNFINISHED}
       AND (owner IS NULL OR owner NOT IN (SELECT value FROM json_each(?)))`,
    );
    return [...ids].filter((id) => claim.run(run, id, others).changes > 0);
  }

  /** For a trial that no worker is running, whatever was last heard of it. */
  requeue(id: string): void {
    this.update(id, "state = 'queued'", "state = 'running'");
  }

  /** For a trial that is about to run, perhaps from another commit than the one that first planned it. */
  setGit(id: string, git: GitState): void {
    this.database.sql("UPDATE trials SET git = ? WHERE id = ?").run(JSON.stringify(git), id);
  }

  setTrainedBy(id: string, trained: string | undefined): void {
    this.database.sql("UPDATE trials SET trained_by = ? WHERE id = ?").run(trained ?? null, id);
  }

  /** For a trial that is in no queue. */
  release(id: string): void {
    this.update(id, "state = 'queued', owner = NULL", UNFINISHED);
  }

  /** A worker that dies sends no event, so what workers say they run decides. `settledMs` allows for their news being old. */
  followWorkers(workers: WorkerInfo[], settledMs: number): void {
    const running = new Map(workers.flatMap(({ name, trials }) => trials.map((trial) => [trial, name] as const)));
    const settled = this.database.sql<string>(
      "SELECT id FROM trials WHERE state = 'running' AND started_at <= ? AND owner IN (SELECT id FROM runs WHERE queue = 'redis')",
    );
    for (const id of settled.pluck().all(Date.now() - settledMs)) if (!running.has(id)) this.requeue(id);
    for (const [id, worker] of running) {
      this.update(
        id,
        "state = 'running', worker = ?",
        "state = 'queued' AND owner IS NOT NULL AND started_at IS NOT NULL",
        worker,
      );
    }
  }

  /** Stores them all in one transaction. */
  record(events: TrialEvent[]): void {
    const isCostly = events.some((event) => event.type === "finished" && event.outcome.seconds >= DURABLE_FROM_SECONDS);
    this.database[isCostly ? "writeDurably" : "write"](() => {
      for (const event of events) this.recordOne(event);
    });
  }

  private recordOne(event: TrialEvent): void {
    const { trial } = event;
    if (event.type === "finished") new Usage(this.database).add(trial, event.outcome.usage);
    // A trial without an owner is in no queue, so news of its progress is late.
    const queued = `${UNFINISHED} AND owner IS NOT NULL`;
    if (event.type === "started") {
      const start = "state = 'running', worker = ?, attempts = ?, started_at = ?, last_step = NULL";
      this.update(trial, start, queued, event.worker, event.attempt, Date.now());
    } else if (event.type === "step") {
      if (this.update(trial, "state = 'running', last_step = ?", queued, event.step.step))
        this.putStep(trial, event.step);
    } else if (event.outcome.state === "stopped" && event.outcome.steps.length === 0) {
      // An attempt that was stopped before its first step must not wipe out the steps of an earlier one.
      this.release(trial);
    } else {
      this.finish(trial, this.withTrainingTime(trial, event.outcome));
    }
  }

  /** A completed trial never changes; a failed one can still complete. */
  finish(id: string, outcome: Omit<TrialOutcome, "worker" | "seconds"> & Partial<TrialOutcome>): void {
    const { state, attempts, worker, seconds, runtime, error, result, steps } = outcome;
    const changed = this.update(
      id,
      "state = ?, owner = NULL, attempts = ?, worker = ?, seconds = ?, runtime = ?, error = ?, result = ?",
      state === "completed" ? "state <> 'completed'" : UNFINISHED,
      ...[state === "stopped" ? "queued" : state, attempts, worker ?? null, seconds ?? null],
      ...[jsonOrNull(runtime), error ?? null, jsonOrNull(result)],
    );
    if (changed) this.replaceSteps(id, steps);
  }

  /** A trial that only scored another's model counts that model's time too, as it would have without the shortcut. */
  private withTrainingTime(id: string, outcome: TrialOutcome): TrialOutcome {
    const training = this.database
      .sql<number | null>("SELECT seconds FROM trials WHERE id = (SELECT trained_by FROM trials WHERE id = ?)")
      .pluck()
      .get(id);
    return training && outcome.state === "completed" ? { ...outcome, seconds: outcome.seconds + training } : outcome;
  }

  private update(id: string, change: string, condition: string, ...values: unknown[]): boolean {
    const text = `UPDATE trials SET ${change}, revision = ${NEXT_REVISION} WHERE id = ? AND ${condition}`;
    return this.database.sql(text).run(...values, id).changes > 0;
  }

  private replaceSteps(id: string, steps: Step[]): void {
    this.database.sql("DELETE FROM steps WHERE trial = ?").run(id);
    for (const step of steps) this.putStep(id, step);
  }

  private putStep(id: string, { step, metrics }: Step): void {
    this.database.sql("REPLACE INTO steps VALUES (?, ?, ?)").run(id, step, JSON.stringify(metrics));
  }

  private sourcesId(list: string): number {
    const known = this.database.sql<number>("SELECT id FROM sources WHERE list = ?").pluck().get(list);
    return known ?? Number(this.database.sql("INSERT INTO sources (list) VALUES (?)").run(list).lastInsertRowid);
  }
}
