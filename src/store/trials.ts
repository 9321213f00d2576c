// Trials in the database. Their states change only in `move`, by the table in lifecycle.ts.

import { rmSync } from "node:fs";
import { join } from "node:path";
import type { TrialEvent, TrialOutcome } from "../queue/queue.js";
import { bestStep, type Step, type TrialResult } from "../task/protocol.js";
import type { DataSource, GitState, Metric, Metrics, Params } from "../task/task.js";
import { Choices } from "./choices.js";
import type { Database } from "./database.js";
import { OWNED, type State, TRANSITIONS, type Transition } from "./lifecycle.js";
import { Provenance } from "./provenance.js";
import { Reruns } from "./reruns.js";
import { Usage } from "./usage.js";

/** Every change to a trial takes the next revision, so that each coordinator can follow what the others store. */
export const NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM trials WHERE revision > 0)";

/** For each transition, what it sets and where it applies. */
const MOVES = new Map(
  Object.entries(TRANSITIONS).map(([name, rows]) => {
    const cases = Object.entries(rows).map(([from, to]) => `WHEN '${from}' THEN '${to}'`);
    const owner = Object.values(rows).some((to) => OWNED.includes(to)) ? "" : ", owner = NULL";
    const from = Object.keys(rows).map((state) => `'${state}'`);
    return [name, { set: `state = CASE state ${cases.join(" ")} END${owner}`, where: `state IN (${from.join()})` }];
  }),
);

const ENDINGS = { completed: "complete", failed: "fail", stopped: "stop", paused: "pause" } as const;

type Outcome = Omit<TrialOutcome, "worker" | "seconds"> & Partial<TrialOutcome>;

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
  state: State;
  owner: number | null;
  revision: number;
  seconds: number | null;
  error: string | null;
  /** When its latest attempt began. */
  startedAt: number | null;
  /** The steps that it has made again, because it did not carry on from where it was. */
  repeatedSteps: number;
}

const STORED =
  "SELECT id, state, owner, revision, seconds, error, started_at AS startedAt, repeated_steps AS repeatedSteps FROM trials";

export function jsonOrNull(value: unknown): string | null {
  return value === undefined ? null : JSON.stringify(value);
}

export class Trials {
  readonly choices: Choices;
  readonly reruns: Reruns<Outcome>;

  constructor(private readonly database: Database) {
    this.choices = new Choices(database);
    this.reruns = new Reruns(database);
  }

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

  running(): string[] {
    return this.database.sql<string>("SELECT id FROM trials WHERE state = 'running'").pluck().all();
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
       VALUES (?, 'pending', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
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

  /** Gives false, and changes nothing, where the transition does not apply to the trial's state. */
  move(id: string, transition: Transition, columns: Record<string, unknown> = {}): boolean {
    const { set, where } = MOVES.get(transition) as Record<"set" | "where", string>;
    const others = Object.keys(columns).map((column) => `, ${column} = ?`);
    const text = `UPDATE trials SET ${set}${others.join("")}, revision = ${NEXT_REVISION} WHERE id = ? AND ${where}`;
    return this.database.sql(text).run(...Object.values(columns), id).changes > 0;
  }

  /** Makes a trial that is in no queue run again from the start. A result that it has comes back if that fails. */
  reset(id: string): void {
    type Row = Pick<Outcome, "attempts" | "worker" | "seconds"> & { runtime: string | null };
    const earlier = this.database
      .sql<Row>("SELECT attempts, worker, seconds, runtime FROM trials WHERE id = ? AND state = 'completed'")
      .get(id);
    if (earlier) {
      const runtime = JSON.parse(earlier.runtime ?? "null") ?? undefined;
      this.reruns.keep(id, { ...earlier, state: "completed", runtime, result: this.result(id), steps: this.steps(id) });
    }
    if (!this.move(id, "reset", { error: null, result: null, seconds: null, repeated_steps: 0 })) return;
    this.replaceSteps(id, []);
    rmSync(join(this.database.dir, "work", id), { recursive: true, force: true });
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

  /** For a trial that is about to run, perhaps from another commit than the one that first planned it. */
  setGit(id: string, git: GitState): void {
    this.database.sql("UPDATE trials SET git = ? WHERE id = ?").run(JSON.stringify(git), id);
  }

  setTrainedBy(id: string, trained: string | undefined): void {
    this.database.sql("UPDATE trials SET trained_by = ? WHERE id = ?").run(trained ?? null, id);
  }

  /** Stores them all in one transaction. */
  record(events: TrialEvent[]): void {
    const isCostly = events.some((event) => event.type === "finished" && event.outcome.seconds >= DURABLE_FROM_SECONDS);
    this.database[isCostly ? "writeDurably" : "write"](() => {
      for (const event of events.filter((each) => !this.isKnown(each))) {
        this.recordOne(event);
        if (event.order)
          this.database.sql("UPDATE trials SET last_event = ? WHERE id = ?").run(event.order, event.trial);
      }
    });
  }

  /** A result is never passed over, since after a failover the order rests on another machine's clock. */
  private isKnown(event: TrialEvent): boolean {
    const isResult = event.type === "finished" && ["completed", "failed"].includes(event.outcome.state);
    const isLater = this.database.sql("SELECT 1 FROM trials WHERE id = ? AND last_event >= ?");
    return event.order !== undefined && !isResult && isLater.get(event.trial, event.order) !== undefined;
  }

  private recordOne(event: TrialEvent): void {
    const { trial } = event;
    if (event.type === "started") {
      const { worker, attempt: attempts } = event;
      this.move(trial, "start", { worker, attempts, started_at: Date.now(), last_step: null });
    } else if (event.type === "step") this.recordStep(trial, event.step);
    else if (event.type === "usage") new Usage(this.database).add(trial, [event.usage]);
    else if (event.type === "observed") {
      if (this.find(trial)?.owner) new Provenance(this.database).observe(trial, event.observation, false);
    } else this.finish(trial, this.withTrainingTime(trial, event.outcome));
  }

  private recordStep(id: string, step: Step): void {
    // The latest step may be reported again with more metrics. As in a budget, only steps with the metric count.
    this.database
      .sql(
        `UPDATE trials SET repeated_steps = repeated_steps + 1 WHERE id = @id AND owner IS NOT NULL
         AND last_step IS NOT @step AND EXISTS (
           SELECT 1 FROM steps, json_each(steps.metrics) WHERE trial = @id AND step = @step
           AND key = coalesce(trials.metric ->> 'name', key))`,
      )
      .run({ id, step: step.step });
    if (this.move(id, "start", { last_step: step.step })) this.putStep(id, step);
  }

  finish(id: string, outcome: Outcome): void {
    const { state, attempts, worker = null, seconds = null, runtime, error = null, result, steps } = outcome;
    // An attempt that was ended before its first step must not wipe out what an earlier one left.
    const isEmpty = (state === "stopped" || state === "paused") && steps.length === 0 && !result;
    const columns = { attempts, worker, seconds, runtime: jsonOrNull(runtime), error, result: jsonOrNull(result) };
    if (!this.move(id, ENDINGS[state], isEmpty ? {} : columns)) return;
    if (!isEmpty) this.replaceSteps(id, steps);
    const earlier = state !== "paused" && this.reruns.end(id, state === "completed" ? "new" : "earlier");
    if (!earlier || state === "completed") {
      if (state === "failed" || (state === "completed" && outcome.choice)) this.choices.set(id, outcome.choice);
      if (outcome.observation) new Provenance(this.database).observe(id, outcome.observation, state === "completed");
      return;
    }
    this.finish(id, {
      ...earlier,
      error: error ? `its rerun failed, so this is its earlier result: ${error}` : undefined,
    });
  }

  /** A trial that only scored another's model counts that model's time too, as it would have without the shortcut. */
  private withTrainingTime(id: string, outcome: TrialOutcome): TrialOutcome {
    const training = this.database
      .sql<number | null>("SELECT seconds FROM trials WHERE id = (SELECT trained_by FROM trials WHERE id = ?)")
      .pluck()
      .get(id);
    return training && outcome.state === "completed" ? { ...outcome, seconds: outcome.seconds + training } : outcome;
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
