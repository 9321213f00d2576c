// Results as reports, exports and the library see them. Keys are in snake case because they are the export's.
import type { ReportSpec } from "../spec/report.js";
import type { Runtime, Step, TrialResult } from "../task/protocol.js";
import type { DataSource, Metric, Params } from "../task/task.js";

export type TrialState = "queued" | "running" | "completed" | "pruned" | "failed" | "cancelled";

/** `metrics` is empty until the trial has some. */
export interface TrialRecord extends TrialResult {
  id: string;
  experiment: string;
  /** The configuration as the sweep file gave it. Trials of an experiment with equal `params` differ by seed alone. */
  params: Params;
  seed: number;
  state: TrialState;
  attempts: number;
  task: { kind: string; version: number };
  steps: Step[];
  sources: DataSource[];
  runtime?: Runtime;
  worker?: string;
  seconds?: number;
  error?: string;
}

export interface SweepRecord {
  name: string;
  /** The command that repeats the sweep, without a Redis URL or an absolute path. */
  command: string[];
  /** The version of this package that ran it. */
  version: string;
  /** In the sweep file's order, including those that `--only` left out. */
  experiments: { name: string; metric?: Metric }[];
  report?: ReportSpec;
}

export interface SweepResults {
  sweep: SweepRecord;
  /** In the order that they were planned. A trial that two experiments share stands once for each. */
  trials: TrialRecord[];
}
