// Results as reports, exports and the library see them. Keys are in snake case because they are the export's.

import type { Reads } from "../project/reads.js";
import type { StoredFloats } from "../spec/floats.js";
import type { ReportSpec } from "../spec/report.js";
import type { Runtime, Step, TrialResult } from "../task/protocol.js";
import type { DataSource, GitState, Metric, Params, Resources } from "../task/task.js";

/** The states that users see, in the order in which they are counted. */
export const TRIAL_STATES = ["completed", "paused", "pruned", "failed", "cancelled", "running", "queued"] as const;

export type TrialState = (typeof TRIAL_STATES)[number];

export function isUnfinished({ state }: { state: TrialState }): boolean {
  return state === "queued" || state === "running";
}

/** A trial's place in population-based training. `parent` is the trial whose checkpoint it started from. */
export interface Lineage {
  member: number;
  generation: number;
  parent?: string;
}

/** `metrics` is empty until the trial has some. */
export interface TrialRecord extends TrialResult {
  id: string;
  experiment: string;
  /** The configuration as the sweep file gave it. Trials of an experiment with equal `params` differ by seed and fold alone. */
  params: Params;
  seed: number;
  fold?: number;
  lineage?: Lineage;
  git?: GitState;
  /** The versions of the installed packages that it loaded. */
  packages?: Record<string, string>;
  /** For a trial in a project: the hash of what it was asked, and the states of the project for which its result holds. */
  request?: string;
  reads?: Reads[];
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

/** Hashes of the settings behind a search's proposals and its pruning. While they hold, later runs keep its decisions. */
export interface SearchKeys {
  sampling: string;
  pruning: string;
  /** No result steered it, so it has no decisions to keep. */
  fixed?: true;
}

export interface ExperimentRecord {
  name: string;
  metric?: Metric;
  /** Two or more, of which `metric` is the first. */
  objectives?: Metric[];
  folds?: number;
  resources?: Resources;
  /** The dotted names of the parameters that may take more than one value. */
  varied?: string[];
  /** The experiments that it comes after. */
  after?: string[];
  /** The `--set` values that it last ran under. */
  set?: string[];
  /** The parameter that is the seed. It stands in each trial's `params`, but is no part of its configuration. */
  seed_parameter?: string;
  search?: SearchKeys;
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
  /** The way from the sweep folder to the sweep file's, if `report` names modules. No export holds it. */
  modules?: string;
  origin?: Origin;
}

/** What it takes, beside a sweep's command, to run its trials again exactly. It names paths, so no export holds it. */
export interface Origin {
  /** The folder that the command was typed in, and the sweep file as it named it. */
  folder: string;
  file: string;
  /** Each absolute path, under the short form that results have. */
  paths: Record<string, string>;
  /** By experiment. */
  floats: Record<string, StoredFloats | undefined>;
}

export interface SweepResults {
  sweep: SweepRecord;
  /** By experiment, in the order that they were planned. A trial that two experiments share stands once for each. */
  trials: TrialRecord[];
}

/** A trial's parameters without the one that is its seed. */
export function configurationOf(params: Params, seedParameter: string | undefined): Params {
  if (seedParameter === undefined) return params;
  const entries = Object.entries(params).flatMap(([name, value]) => {
    if (name === seedParameter) return [];
    const inner = seedParameter.slice(name.length + 1);
    const isGroup =
      seedParameter === `${name}.${inner}` && value?.constructor === Object && !Object.hasOwn(params, seedParameter);
    if (!isGroup) return [[name, value]];
    const rest = configurationOf(value as Params, inner);
    return Object.keys(rest).length > 0 ? [[name, rest]] : [];
  });
  return Object.fromEntries(entries);
}
