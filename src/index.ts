// The library: run a sweep, and read its results. docs/results.md has examples.
import { DEFAULT_DIR } from "./coordinator/options.js";
import type { SweepResults } from "./store/records.js";
import type { SweepStatus } from "./store/status.js";
import { withStore } from "./store/store.js";

export type { RunOptions } from "./coordinator/options.js";
export { type MissingTrial, planSweep, type SweepPlan } from "./coordinator/planning/dry-run.js";
export { type RunSummary, runSweep } from "./coordinator/run.js";
export { readExport } from "./store/export.js";
export type { SweepRecord, SweepResults, TrialRecord, TrialState } from "./store/records.js";
export type { SweepStatus, TrialCounts } from "./store/status.js";
export { InputError } from "./support/errors.js";

export interface ReadOptions {
  /** Default: `.sweep`. */
  dir?: string;
}

/** What `sweep export` prints. Without a name, the latest sweep. */
export function readResults(name?: string, { dir = DEFAULT_DIR }: ReadOptions = {}): Promise<SweepResults> {
  return withStore(dir, { readOnly: true }, (store) => store.results(name));
}

/** What `sweep status --json` prints. Without a name, the latest sweep. */
export function readStatus(name?: string, { dir = DEFAULT_DIR }: ReadOptions = {}): Promise<SweepStatus> {
  return withStore(dir, { readOnly: true }, (store) => store.status(name));
}
