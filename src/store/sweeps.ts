// Sweeps, and which trials their experiments consist of.
import { InputError, suggestion } from "../support/errors.js";
import type { Params } from "../task/task.js";
import type { Database } from "./database.js";
import type { SweepRecord } from "./records.js";
import { NEXT_REVISION } from "./trials.js";

export type StopReason = "pruned" | "cancelled";

export interface Member {
  experiment: string;
  /** Counts the experiment's trials in the order that they were planned. */
  position: number;
  trial: string;
  params: Params;
  stopped?: StopReason;
}

export class Sweeps {
  constructor(private readonly database: Database) {}

  /** The latest first. */
  names(): string[] {
    return this.database.sql<string>("SELECT name FROM sweeps ORDER BY recency DESC").pluck().all();
  }

  find(name: string): SweepRecord | undefined {
    const record = this.database.sql<string>("SELECT record FROM sweeps WHERE name = ?").pluck().get(name);
    return record === undefined ? undefined : JSON.parse(record);
  }

  /** Without a name, the latest. */
  get(name?: string): SweepRecord {
    const names = this.names();
    const record = this.find(name ?? names[0] ?? "");
    if (record) return record;
    throw new InputError(
      names.length === 0
        ? `there is no sweep in ${this.database.dir}. Start one with \`sweep run FILE\`, or name its folder with --dir.`
        : `there is no sweep named "${name}" in ${this.database.dir}. ${suggestion(name ?? "", names)}`,
    );
  }

  /** Makes it the latest sweep. Experiments that the record no longer names lose their members. */
  save(record: SweepRecord): void {
    this.database
      .sql("REPLACE INTO sweeps VALUES (?, (SELECT coalesce(max(recency), 0) + 1 FROM sweeps), ?)")
      .run(record.name, JSON.stringify(record));
    this.database
      .sql("DELETE FROM members WHERE sweep = ? AND experiment NOT IN (SELECT value FROM json_each(?))")
      .run(record.name, JSON.stringify(record.experiments.map(({ name }) => name)));
  }

  members(sweep: string, experiment: string): (Member & { seed: number })[] {
    return this.database
      .sql<{ position: number; trial: string; params: string; stopped: StopReason | null; seed: number }>(
        `SELECT position, trial, members.params, stopped, seed FROM members JOIN trials ON id = trial
         WHERE sweep = ? AND members.experiment = ? ORDER BY position`,
      )
      .all(sweep, experiment)
      .map((row) => ({ ...row, experiment, params: JSON.parse(row.params), stopped: row.stopped ?? undefined }));
  }

  /** How many of the experiment's trials have completed or been pruned, and the seconds that they took together. */
  timing(sweep: string, experiment: string): { timed: number; seconds: number } {
    return this.database
      .sql<unknown>(
        `SELECT count(seconds) AS timed, total(seconds) AS seconds FROM members JOIN trials ON id = trial
         WHERE sweep = ? AND members.experiment = ? AND (state = 'completed' OR stopped = 'pruned')`,
      )
      .get(sweep, experiment) as { timed: number; seconds: number };
  }

  hasMembers(sweep: string, experiment: string): boolean {
    const first = this.database.sql("SELECT 1 FROM members WHERE sweep = ? AND experiment = ? LIMIT 1");
    return first.get(sweep, experiment) !== undefined;
  }

  clear(sweep: string, experiment: string): void {
    this.database.sql("DELETE FROM members WHERE sweep = ? AND experiment = ?").run(sweep, experiment);
  }

  add(sweep: string, { experiment, position, trial, stopped, params }: Member): void {
    this.database
      .sql("REPLACE INTO members VALUES (?, ?, ?, ?, ?, ?)")
      .run(sweep, experiment, position, trial, stopped ?? null, JSON.stringify(params));
  }

  prune(sweep: string, { experiment, position, trial }: Member): void {
    this.database
      .sql("UPDATE members SET stopped = 'pruned' WHERE sweep = ? AND experiment = ? AND position = ?")
      .run(sweep, experiment, position);
    // Its owner may be another coordinator, which learns of it this way.
    this.database.sql(`UPDATE trials SET revision = ${NEXT_REVISION} WHERE id = ?`).run(trial);
  }

  /** Marks what is unfinished as cancelled, and gives how many trials that is. */
  cancel(sweep: string): number {
    return this.database
      .sql(
        `UPDATE members SET stopped = 'cancelled' WHERE sweep = ? AND stopped IS NULL
         AND (SELECT state FROM trials WHERE id = trial) IN ('queued', 'running')`,
      )
      .run(sweep).changes;
  }
}
