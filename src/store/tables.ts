// The tables and files of a sweep folder, which the queries over whole sweeps are built from.

import { join } from "node:path";
import type { Database } from "./database.js";
import { History } from "./history.js";
import { Provenance } from "./provenance.js";
import { Runs } from "./runs.js";
import { Sweeps } from "./sweeps.js";
import { Trials } from "./trials.js";
import { Usage } from "./usage.js";
import { Versions } from "./versions.js";

export class Tables {
  readonly dir: string;
  /** The tables, for the coordinator. Changes to `sweeps` and `trials` belong inside `database.write`. */
  readonly sweeps: Sweeps;
  readonly trials: Trials;
  readonly runs: Runs;
  readonly history: History;
  readonly usage: Usage;
  readonly provenance: Provenance;
  readonly versions: Versions;

  constructor(readonly database: Database) {
    this.dir = database.dir;
    this.sweeps = new Sweeps(database);
    this.trials = new Trials(database);
    this.runs = new Runs(database, this.trials);
    this.history = new History(database);
    this.provenance = new Provenance(database);
    this.versions = new Versions(database);
    this.usage = new Usage(database);
  }

  /** Keeps this database's jobs and results apart from others' in a shared Redis. */
  get id(): string {
    return this.database.sql<string>("SELECT uuid FROM identity").pluck().get() as string;
  }

  logFile(trial: string): string {
    return join(this.dir, "logs", `${trial}.log`);
  }

  modelFolder(trial: string): string {
    return join(this.dir, "models", trial);
  }
}
