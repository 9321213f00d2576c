// What the dashboard's server sends to its page.
import type { ExperimentRecord, TrialRecord, TrialState } from "../store/records.js";
import type { SweepStatus } from "../store/status.js";
import type { Metric, Metrics, Params } from "../task/task.js";

/** `/api/overview` */
export interface Overview {
  /** The latest first. */
  sweeps: string[];
  /** Null until the folder has a sweep. */
  status: SweepStatus | null;
  /** Changes with the sweep's results. Requests that name the same one are answered from one reading of them. */
  version?: string;
}

/** `/api/trials`, which is for scripts. The page reads rows. */
export interface TrialList {
  /** The metrics that the experiments select by. */
  goals: Metric[];
  /** The metrics that have learning curves. */
  stepMetrics: string[];
  trials: (Omit<TrialRecord, "task" | "steps" | "sources"> & { device?: string })[];
}

export type RowKind = "trials" | "configurations";

/** A trial, or a configuration with its seeds and folds grouped. */
export interface Row {
  /** A configuration has the id of its first trial. */
  id: string;
  experiment: string;
  state: TrialState;
  /** By dotted name. */
  params: Params;
  /** A configuration's are means. */
  metrics: Metrics;
  /** Why its scores cannot count as the best. */
  doubt?: string;
  seconds?: number;
  member?: number;
  generation?: number;

  /** Of a configuration: standard deviations, the lowest and highest trials, and what they are over. */
  spreads?: Record<string, number | undefined>;
  ranges?: Record<string, [number, number] | undefined>;
  repeats?: string;

  /** Of a trial. */
  configuration?: string;
  seed?: number;
  fold?: number;
  parent?: string;
  attempts?: number;
  worker?: string;
  device?: string;
  error?: string;
}

/** `/api/rows` */
export interface RowList {
  experiments: (Pick<ExperimentRecord, "name" | "metric" | "objectives"> & { isPopulation: boolean })[];
  rows: Row[];
}

/** An entry of `sweep best`, as it is shown. */
export interface Winner {
  scores: { name: string; mean: string; sd?: string }[];
  /** Such as "3 seeds". */
  repeats: string;
  settings: [name: string, value: string][];
  trials: string[];
  command: string;
}

/** `/api/best` has one for each experiment that has trials. */
export interface Outcome {
  experiment: string;
  /** One, or the points of a Pareto front. */
  winners: Winner[];
  notes: string[];
}

export type FigureName = "history" | "importance" | "pareto" | "lineage" | "curves" | "scatter";

/** `/api/figure` */
export interface Drawing {
  /** Absent when there is nothing to draw; the notes say why. */
  svg?: string;
  notes: string[];
}
