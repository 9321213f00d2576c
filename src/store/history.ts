// What searches proposed and pruned in earlier runs. A run replaces its experiments' members, but never their history.
import type { Params } from "../task/task.js";
import type { Database } from "./database.js";
import type { ExperimentRecord, SearchKeys } from "./records.js";

export interface Remembered {
  trial: string;
  params: Params;
  /** Undefined where the run had other settings than now, so that its decision does not hold. */
  pruned?: boolean;
}

type Row = { trial: string; params: string; pruned: number | null };

export class History {
  constructor(private readonly database: Database) {}

  /** For an experiment whose members are about to be replaced. */
  keep(sweep: string, { name, search }: ExperimentRecord): void {
    if (!search || search.fixed) return;
    this.database
      .sql(
        `INSERT INTO history SELECT sweep, experiment, @sampling, @pruning, trial, stopped IS 'pruned', params
         FROM members WHERE sweep = @sweep AND experiment = @name ORDER BY position
         ON CONFLICT DO UPDATE SET pruned = excluded.pruned`,
      )
      .run({ sweep, name, sampling: search.sampling, pruning: search.pruning });
  }

  /**
   * The trials of the runs that sampled as this one does: first those of the very same settings, then the last run's,
   * whose keys are `last`, and then the rest.
   */
  recall(sweep: string, name: string, { sampling, pruning }: SearchKeys, last: SearchKeys | undefined): Remembered[] {
    const kept = (same: number): Row[] =>
      this.database
        .sql<Row>(
          `SELECT trial, params, iif(@same, pruned, NULL) AS pruned FROM history
           WHERE sweep = @sweep AND experiment = @name AND sampling = @sampling AND (pruning = @pruning) = @same
           ORDER BY rowid`,
        )
        .all({ sweep, name, sampling, pruning, same });
    const members = this.database.sql<Row>(
      `SELECT trial, params, iif(?, stopped IS 'pruned', NULL) AS pruned FROM members
       WHERE sweep = ? AND experiment = ? ORDER BY position`,
    );
    const latest = last?.sampling === sampling ? members.all(Number(last.pruning === pruning), sweep, name) : [];
    return [...kept(1), ...latest, ...kept(0)].map(({ trial, params, pruned }) => {
      return { trial, params: JSON.parse(params), pruned: pruned === null ? undefined : pruned === 1 };
    });
  }
}
