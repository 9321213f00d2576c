// The coordinators that work on this database. Each holds a file lock that the system frees when its process ends,
// which tells the living from the dead at once: no heartbeat to miss in a laptop's sleep, no process id to be reused.
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import type { WorkerInfo } from "../queue/queue.js";
import type { Database } from "./database.js";
import type { StopReason } from "./sweeps.js";
import type { Trials } from "./trials.js";

export interface Run {
  id: number;
  sweep: string;
  experiments: string[];
  queue: "local" | "redis";
  pid: number;
  /** A run that has ended is listed for as long as trials that it left in Redis, or shares there, have no outcome. */
  alive: boolean;
  cancelled: boolean;
  /** Trials that its searches have yet to propose. */
  unplanned: number;
  workers: WorkerInfo[];
}

type RunRow = Omit<Run, "experiments" | "alive" | "cancelled" | "workers"> & {
  experiments: string;
  cancelled: number;
  workers: string;
};

/** Its own, or ones that it shares with their owner. A later run of the same experiment replaces it instead. */
const HAS_TRIALS_IN_REDIS = `SELECT EXISTS (SELECT 1 FROM trials WHERE owner = @id) OR EXISTS (
  SELECT 1 FROM runs AS ended CROSS JOIN runs AS holder
  CROSS JOIN json_each(ended.experiments) AS its
  CROSS JOIN trials ON owner = holder.id
  CROSS JOIN members INDEXED BY members_by_trial ON trial = trials.id
  WHERE ended.id = @id AND holder.queue = 'redis'
    AND NOT (holder.sweep = ended.sweep AND its.value IN (SELECT value FROM json_each(holder.experiments)))
    AND members.sweep = ended.sweep AND members.experiment = its.value AND stopped IS NULL)`;

/** Node has no file locks of its own, so the lock is that of an empty SQLite database. */
function isLocked(file: string): boolean {
  if (!existsSync(file)) return false;
  let probe: Sqlite.Database | undefined;
  try {
    probe = new Sqlite(file, { readonly: true, timeout: 0 });
    probe.pragma("schema_version");
    return false;
  } catch (error) {
    return (error as { code?: string }).code === "SQLITE_BUSY";
  } finally {
    probe?.close();
  }
}

export class Runs {
  private readonly locks = new Map<number, Sqlite.Database>();

  constructor(
    private readonly database: Database,
    private readonly trials: Trials,
  ) {}

  /** Oldest first. */
  list(): Run[] {
    return this.all().filter((run) => this.isCurrent(run));
  }

  living(): number[] {
    return this.all().flatMap(({ id, alive }) => (alive ? [id] : []));
  }

  /** `needed`: one of `runs` has the trial and has not stopped it. `paused`: some sweep may take it up later. */
  demandFor(runs: Run[], trial: string): "needed" | "paused" | undefined {
    const members = this.database
      .sql<{ sweep: string; experiment: string; stopped: StopReason | null }>(
        "SELECT sweep, experiment, stopped FROM members WHERE trial = ?",
      )
      .all(trial);
    const isAwaited = ({ sweep, experiment, stopped }: (typeof members)[number]): boolean =>
      !stopped && runs.some((run) => run.sweep === sweep && run.experiments.includes(experiment));
    if (members.some(isAwaited)) return "needed";
    return members.some(({ stopped }) => stopped === "paused" || stopped === "deferred") ? "paused" : undefined;
  }

  begin(sweep: string, experiments: string[], queue: Run["queue"]): number {
    return this.database.write(() => {
      const { lastInsertRowid } = this.database
        .sql("INSERT INTO runs (sweep, experiments, queue, pid) VALUES (?, ?, ?, ?)")
        .run(sweep, JSON.stringify(experiments), queue, process.pid);
      const id = Number(lastInsertRowid);
      mkdirSync(dirname(this.lockFile(id)), { recursive: true });
      this.locks.set(id, new Sqlite(this.lockFile(id)).exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE"));
      this.forgetEnded();
      return id;
    });
  }

  publish(id: number, workers: WorkerInfo[], unplanned: number): void {
    this.database.write(() =>
      this.database
        .sql("UPDATE runs SET workers = ?, unplanned = ? WHERE id = ?")
        .run(JSON.stringify(workers), unplanned, id),
    );
  }

  /** For a run that has finished its experiments and stays a while, so that no later run of them waits for it. */
  leaveExperiments(id: number): void {
    this.database.write(() => this.database.sql("UPDATE runs SET experiments = '[]' WHERE id = ?").run(id));
  }

  cancel(sweep: string): void {
    this.database.write(() => this.database.sql("UPDATE runs SET cancelled = 1 WHERE sweep = ?").run(sweep));
  }

  isCancelled(id: number): boolean {
    return this.database.sql<number>("SELECT cancelled FROM runs WHERE id = ?").pluck().get(id) === 1;
  }

  /** Writes nothing, so that it works on a full disk: readers treat a run that ended like one that was killed. */
  end(id: number): void {
    this.locks.get(id)?.close();
    this.locks.delete(id);
    rmSync(this.lockFile(id), { force: true });
  }

  private all(): Run[] {
    return this.database
      .sql<RunRow>("SELECT * FROM runs ORDER BY id")
      .all()
      .map((row) => ({
        ...row,
        experiments: JSON.parse(row.experiments),
        workers: JSON.parse(row.workers),
        cancelled: row.cancelled === 1,
        alive: this.locks.has(row.id) || isLocked(this.lockFile(row.id)),
      }));
  }

  private isCurrent({ id, alive, queue }: Run): boolean {
    return alive || (queue === "redis" && this.database.sql<number>(HAS_TRIALS_IN_REDIS).pluck().get({ id }) === 1);
  }

  private forgetEnded(): void {
    for (const { id } of this.all().filter((run) => !this.isCurrent(run))) {
      for (const trial of this.trials.ownedBy(id)) this.trials.move(trial, "release");
      this.database.sql("DELETE FROM runs WHERE id = ?").run(id);
      rmSync(this.lockFile(id), { force: true });
    }
  }

  private lockFile(id: number): string {
    return join(this.database.dir, "runs", `${id}.lock`);
  }
}
