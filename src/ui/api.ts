// What the dashboard's server sends to its page.
import type { TrialRecord } from "../store/records.js";
import type { SweepStatus } from "../store/status.js";
import type { Metric } from "../task/task.js";

export interface Overview {
  /** The latest first. */
  sweeps: string[];
  /** Null until the folder has a sweep. */
  status: SweepStatus | null;
}

export type TrialSummary = Pick<
  TrialRecord,
  "id" | "experiment" | "params" | "seed" | "state" | "attempts" | "metrics" | "worker" | "seconds" | "error"
> & { device?: string };

export interface TrialList {
  /** The metrics that the experiments select by. */
  goals: Metric[];
  /** The metrics that have learning curves. */
  stepMetrics: string[];
  trials: TrialSummary[];
}
