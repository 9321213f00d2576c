// What the dashboard's routes answer with. docs/dashboard.md lists them, and the page uses no others.
import type { ExperimentRecord, TrialRecord, TrialState } from "../store/records.js";
import type { SweepStatus } from "../store/status.js";
import type { Metric, Metrics, Params } from "../task/task.js";

/** `/api/overview` */
export interface Overview {
  /** The latest first. */
  sweeps: string[];
  /** Null where the folder has no such sweep. */
  status: SweepStatus | null;
  /** Changes with the sweep's results. Requests that name the same one are answered from one reading of them. */
  revision?: string;
  /** Why all this may be out of date. */
  notice?: string;
}

type TrialFacts = "id" | "experiment" | "params" | "seed" | "fold" | "lineage" | "state" | "attempts" | "metrics";

export interface ListedTrial extends Pick<TrialRecord, TrialFacts | "worker" | "seconds" | "error"> {
  /** The id of its configuration. */
  configuration: string;
  device?: string;
  /** The variant that its metrics are those of, which need not be the one chosen for its configuration. */
  variant?: Params;
}

/** `/api/trials` */
export interface TrialList {
  /** The metrics that the experiments select by. */
  goals: Metric[];
  /** The metrics that have learning curves. */
  stepMetrics: string[];
  experiments: Pick<ExperimentRecord, "name" | "metric" | "objectives" | "seed_parameter">[];
  trials: ListedTrial[];
}

/** `/api/configurations` lists each experiment's in the order of its ranking. */
export interface ListedConfiguration {
  id: string;
  experiment: string;
  state: TrialState;
  params: Params;
  member?: number;
  generation?: number;
  /** Means over the trials that count, with their standard deviations and their lowest and highest trials. */
  metrics: Metrics;
  spreads: Record<string, number | undefined>;
  ranges: Record<string, [number, number] | undefined>;
  /** Such as "2 of 3 seeds". */
  repeats: string;
  /** The trials that do not count, such as "1 failed". */
  lost?: string;
  lostTrials?: number;
  /** That of the first trial that failed. */
  error?: string;
  seconds: number;
  /** Why it cannot be the best. */
  doubt?: string;
}

/** `/api/command` answers with null for a sweep that no command can narrow. */
export interface RunCommand {
  line: string;
  /** Why the line may not be exact. */
  caveat?: string;
}

/** An entry of `sweep best`, as it is shown. */
export interface Winner {
  configuration: string;
  scores: { name: string; mean: string; sd?: string }[];
  /** Such as "3 seeds". */
  repeats: string;
  settings: [name: string, value: string][];
  trials: string[];
  command: RunCommand | null;
}

/** `/api/best` has one for each experiment that has trials. */
export interface Outcome {
  experiment: string;
  /** One, or the points of a Pareto front. */
  winners: Winner[];
  notes: string[];
}

export type FigureName =
  "history" | "importance" | "pareto" | "lineage" | "curves" | "scatter" | "parallel" | "usage" | "timeline";

/** A figure's route, with `format=json`. */
export interface Drawing {
  /** Absent when there is nothing to draw; the notes say why. */
  svg?: string;
  /** With the best so far: what more budget is likely to gain. */
  outlook?: string[];
  notes: string[];
}

/** `/api/files` */
export interface OutputFile {
  path: string;
  bytes: number;
  kind: "image" | "text" | "other";
}

export type Resource = "cpu" | "memory" | "cardBusy" | "cardMemory";

/** `/api/resources`: the mean cores and busy share of a card, and the most bytes. What was not measured is absent. */
export type TrialUse = { trial: string } & Partial<Record<Resource, number>>;

/** `/api/versions` lists the latest first. */
export interface ListedVersion {
  version: number;
  changed: string[];
  trials: number;
  /** In milliseconds since 1970. */
  startedAt: number | null;
  best: { experiment: string; metric: string; mean: number; sd?: number }[];
}

export interface FileDifference {
  path: string;
  note?: string;
  /** As in a unified diff. */
  lines: string[];
}

/** What happened to one experiment's metric, in the configurations that both versions scored. */
export interface Effect {
  experiment: string;
  metric: string;
  shared: number;
  rose: number;
  fell: number;
  /** The later version's best few. The difference is over the seeds and folds that both have, with its 95% interval. */
  pairs: { settings: string; before: number; after: number; difference: number; low?: number; high?: number }[];
}

/** `/api/difference` */
export interface Difference {
  files: FileDifference[];
  effects: Effect[];
}
