// What trials chose for themselves as they ran, as those of an Optuna script do.
import type { Choice } from "../task/choice.js";
import type { Database } from "./database.js";

/** For a query of `trials`. Such a trial ran to its end, and is stored as completed. */
export const PRUNED_ITSELF = "EXISTS (SELECT 1 FROM choices WHERE choices.trial = trials.id AND pruned)";

export class Choices {
  constructor(private readonly database: Database) {}

  of(trial: string): Choice | undefined {
    const row = this.database
      .sql<{ params: string; pruned: number; data: string }>("SELECT params, pruned, data FROM choices WHERE trial = ?")
      .get(trial);
    return row && { params: JSON.parse(row.params), pruned: row.pruned === 1, data: JSON.parse(row.data) };
  }

  /** Every sweep that has the trial then shows it with these parameters. */
  set(trial: string, choice: Choice | undefined): void {
    this.database.sql("DELETE FROM choices WHERE trial = ?").run(trial);
    if (!choice) return;
    const params = JSON.stringify(choice.params);
    this.database
      .sql("INSERT INTO choices VALUES (?, ?, ?, ?)")
      .run(trial, params, Number(choice.pruned), JSON.stringify(choice.data));
    this.database.sql("UPDATE members SET params = ? WHERE trial = ?").run(params, trial);
    this.database.sql("UPDATE trials SET params = ? WHERE id = ?").run(params, trial);
  }
}
