// Results as reports, exports and the library see them. Keys are in snake case because they are the export's.
import type { ReportSpec } from "../spec/report.js";
import type { Runtime, Step, TrialResult } from "../task/protocol.js";
import type { DataSource, GitState, Metric, Params } from "../task/task.js";

export type TrialState = "queued" | "running" | "completed" | "pruned" | "failed" | "cancelled";

/** `metrics` is empty until the trial has some. */
export interface TrialRecord extends TrialResult {
  id: string;
  experiment: string;
  /** The configuration as the sweep file gave it. Trials of an experiment with equal `params` differ by seed and fold alone. */
  params: Params;
  seed: number;
  fold?: number;
  /** In population-based training. `parent` is the trial whose checkpoint this one started from. */
  lineage?: { member: number; generation: number; parent?: string };
  git?: GitState;
  state: TrialState;
  attempts: number;
  task: { kind: string; version: number };
  steps: Step[];
  sources: DataSource[];
  /** Trials with the same one trained the same model, and differ only in how they scored it. */
  training_id?: string;
  runtime?: Runtime;
  worker?: string;
  seconds?: number;
  error?: string;
}

export interface ExperimentRecord {
  name: string;
  metric?: Metric;
  /** Two or more, of which `metric` is the first. */
  objectives?: Metric[];
  folds?: number;
  /** The `--set` values that it last ran under. */
  set?: string[];
  /** Hashes of the settings behind its proposals and its pruning. While they hold, a later run keeps those decisions. */
  search?: { sampling: string; pruning: string };
}

export interface SweepRecord {
  name: string;
  /** The command that repeats the sweep, without a Redis URL or an absolute path. */
  command: string[];
  /** The version of this package that ran it. */
  version: string;
  /** In the sweep file's order, including those that `--only` left out. */
  experiments: ExperimentRecord[];
  report?: ReportSpec;
}

export interface SweepResults {
  sweep: SweepRecord;
  /** By experiment, in the order that they were planned. A trial that two experiments share stands once for each. */
  trials: TrialRecord[];
}
