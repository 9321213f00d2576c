// Sweeps, and which trials their experiments consist of.
import { InputError, suggestion } from "../support/errors.js";
import type { Params } from "../task/task.js";
import type { Database } from "./database.js";
import type { Lineage, SweepRecord } from "./records.js";
import { recordWithoutSecrets } from "./secrets.js";
import { jsonOrNull, NEXT_REVISION } from "./trials.js";

/** For a query that joins `members` and `trials`. */
export const SHOWN_SEED = "coalesce(members.seed, trials.seed)";

/** A search has `paused` a trial, whereas `deferred` is one that its run had no time for. Both keep their checkpoints. */
export type StopReason = "pruned" | "cancelled" | "paused" | "deferred";

export interface Member {
  experiment: string;
  /** Counts the experiment's trials in the order that they were planned. */
  position: number;
  trial: string;
  params: Params;
  stopped?: StopReason;
  /** A trial may have been stored with another, by a sweep that did not take one of its parameters as the seed. */
  seed: number;
  lineage?: Lineage;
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
      .run(record.name, JSON.stringify(recordWithoutSecrets(record)));
    this.database
      .sql("DELETE FROM members WHERE sweep = ? AND experiment NOT IN (SELECT value FROM json_each(?))")
      .run(record.name, JSON.stringify(record.experiments.map(({ name }) => name)));
  }

  members(sweep: string, experiment: string): (Member & { fold?: number })[] {
    type Row = Pick<Member, "position" | "trial" | "seed"> &
      Record<"params", string> & { stopped: StopReason | null; fold: number | null; lineage: string | null };
    return this.database
      .sql<Row>(
        `SELECT position, trial, members.params, stopped, ${SHOWN_SEED} AS seed, fold, lineage
         FROM members JOIN trials ON id = trial WHERE sweep = ? AND members.experiment = ? ORDER BY position`,
      )
      .all(sweep, experiment)
      .map(({ params, stopped, fold, lineage, ...row }) => ({
        ...row,
        experiment,
        params: JSON.parse(params),
        stopped: stopped ?? undefined,
        fold: fold ?? undefined,
        lineage: lineage === null ? undefined : JSON.parse(lineage),
      }));
  }

  /** The experiments, of any sweep, that have the trial. */
  holders(trial: string): { sweep: string; experiment: string }[] {
    const holders = "SELECT DISTINCT sweep, experiment FROM members WHERE trial = ?";
    return this.database.sql<{ sweep: string; experiment: string }>(holders).all(trial);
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

  add(sweep: string, { experiment, position, trial, stopped, params, seed, lineage }: Member): void {
    this.database
      .sql("REPLACE INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
      .run(sweep, experiment, position, trial, stopped ?? null, JSON.stringify(params), seed, jsonOrNull(lineage));
  }

  /** Stores whether, and why, the search has stopped it. */
  mark(sweep: string, { experiment, position, trial, stopped }: Member): void {
    this.database
      .sql("UPDATE members SET stopped = ? WHERE sweep = ? AND experiment = ? AND position = ?")
      .run(stopped ?? null, sweep, experiment, position);
    // Its owner may be another coordinator, which learns of it this way.
    this.database.sql(`UPDATE trials SET revision = ${NEXT_REVISION} WHERE id = ?`).run(trial);
  }

  /** Marks what is unfinished as stopped, in one experiment or in all, and gives how many trials that is. */
  cancel(sweep: string, experiment?: string, reason: StopReason = "cancelled"): number {
    return this.database
      .sql(
        `UPDATE members SET stopped = ? WHERE sweep = ? AND experiment = coalesce(?, experiment)
         AND stopped IS NULL AND (SELECT state FROM trials WHERE id = trial) NOT IN ('completed', 'failed')`,
      )
      .run(reason, sweep, experiment ?? null).changes;
  }
}
