// A sweep folder's database, results.sqlite. Any number of processes may read and write it at once.
import type { WorkerInfo } from "../queue/queue.js";
import { openDatabase } from "./database.js";
import { type MergeSummary, mergeResults } from "./merge.js";
import type { SweepResults, TrialRecord } from "./records.js";
import { readResults, readTrial } from "./results.js";
import { readStatus, type SweepStatus } from "./status.js";
import { Tables } from "./tables.js";

export const DEFAULT_DIR = ".sweep";

export class Store extends Tables {
  /** The latest first. */
  sweepNames(): string[] {
    return this.database.read(() => this.sweeps.names());
  }

  /** Without a name, the latest sweep, and without `at` its latest version. Trials that are still running have their steps so far. */
  results(name?: string, { curves = true, at }: { curves?: boolean; at?: number } = {}): SweepResults {
    return this.database.read(() => readResults(this, name, curves, at));
  }

  /** Counts, running trials, workers and the time left. `workers` stand in for those that a coordinator last saw. */
  status(name?: string, workers?: WorkerInfo[]): SweepStatus {
    return this.database.read(() => readStatus(this, name, workers));
  }

  /** The one trial whose id starts with `prefix`, as the latest sweep that has it sees it. */
  trial(prefix: string): TrialRecord {
    return this.database.read(() => readTrial(this, prefix));
  }

  merge(results: SweepResults): MergeSummary {
    return this.database.writeDurably(() => mergeResults(this, results));
  }

  close(): void {
    this.database.close();
  }
}

/** Makes the folder and the database where they are missing, unless `readOnly`: then it has no sweep. */
export function openStore(dir: string, { readOnly = false }: { readOnly?: boolean } = {}): Store {
  return new Store(openDatabase(dir, readOnly));
}

/** Opens the store for the length of `work`. */
export async function withStore<T>(
  dir: string,
  options: { readOnly?: boolean },
  work: (store: Store) => T | Promise<T>,
): Promise<T> {
  const store = openStore(dir, options);
  try {
    return await work(store);
  } finally {
    store.close();
  }
}
