// Where and when each attempt at a trial ran, and what it used. This names hosts, so it is never exported.
import type { AttemptUsage } from "../task/usage.js";
import type { Database } from "./database.js";

export type TimelineEntry = Omit<AttemptUsage, "samples"> & { trial: string };

const COLUMNS = "worker, started_at AS startedAt, seconds";

export class Usage {
  constructor(private readonly database: Database) {}

  /** An attempt that is added again replaces what it was. */
  add(trial: string, attempts: AttemptUsage[]): void {
    for (const { startedAt, worker, seconds, samples } of attempts) {
      this.database
        .sql("REPLACE INTO usage SELECT id, ?, ?, ?, ? FROM trials WHERE id = ?")
        .run(startedAt, worker, seconds, JSON.stringify(samples), trial);
    }
  }

  /** The first attempt comes first. */
  of(trial: string): AttemptUsage[] {
    return this.database
      .sql<Omit<AttemptUsage, "samples"> & { samples: string }>(
        `SELECT ${COLUMNS}, samples FROM usage WHERE trial = ? ORDER BY started_at`,
      )
      .all(trial)
      .map((attempt) => ({ ...attempt, samples: JSON.parse(attempt.samples) }));
  }

  timeline(sweep: string): TimelineEntry[] {
    return this.database
      .sql<TimelineEntry>(
        `SELECT trial, ${COLUMNS} FROM usage
         WHERE trial IN (SELECT trial FROM members WHERE sweep = ?) ORDER BY started_at`,
      )
      .all(sweep);
  }
}
