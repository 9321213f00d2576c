// The library: run a sweep, read and tidy its results, and extend it. docs/results.md and docs/extending.md have examples.
import type { ReadOptions, ResultOptions } from "./coordinator/manage.js";
import type { SweepResults } from "./store/records.js";
import type { SweepStatus } from "./store/status.js";
import { DEFAULT_DIR, withStore } from "./store/store.js";

export {
  type BestConfiguration,
  collectGarbage,
  deleteResults,
  type ListedSweep,
  listSweeps,
  type ReadOptions,
  type RemovalResult,
  type RemoveOptions,
  type ResultOptions,
  readBest,
  readImportance,
} from "./coordinator/manage.js";
export type { RunOptions } from "./coordinator/options.js";
export { type MissingTrial, planSweep, type SweepPlan } from "./coordinator/planning/dry-run.js";
export { type RunSummary, runSweep } from "./coordinator/run.js";
export {
  type Acceptance,
  type AcceptOptions,
  acceptEdits,
  type Restored,
  readHistory,
  restoreTrial,
} from "./coordinator/versions.js";
export type { Cell, Column, FigureContent, Row, TableContent } from "./report/content.js";
export type { FigureMaker, ReportContext, TableMaker } from "./report/context.js";
export type { Summary } from "./scoring/scores.js";
export type { Choice, Selection, SelectOptions } from "./scoring/selection.js";
export type { Configuration, ExperimentResults } from "./scoring/study.js";
export type { Attempt, Parameter, Sampler, SamplerContext, SamplerFactory, SearchSpace } from "./search/sampler.js";
export type { FigureSpec, TableSpec } from "./spec/report.js";
export { readExport } from "./store/export.js";
export type { SweepRecord, SweepResults, TrialRecord, TrialState } from "./store/records.js";
export type { Removal } from "./store/removal.js";
export type { SweepStatus, TrialCounts } from "./store/status.js";
export type { Version } from "./store/versions.js";
export { InputError } from "./support/errors.js";
export type { Json } from "./support/json.js";
export type { TaskModule, UserTask } from "./task/module/task.js";
export {
  type DataSource,
  type Fold,
  type InputFile,
  type Launch,
  type Launcher,
  type LaunchRequest,
  type Metric,
  type Metrics,
  ParameterError,
  type Params,
  type PreparedTrial,
  type Segment,
  type Task,
  type TaskContext,
} from "./task/task.js";

/** What `sweep export` prints, but with workers' real names. Without a name, the latest sweep. */
export function readResults(name?: string, { dir = DEFAULT_DIR, at }: ResultOptions = {}): Promise<SweepResults> {
  return withStore(dir, { readOnly: true }, (store) => store.results(name, { at }));
}

/** What `sweep status --json` prints. Without a name, the latest sweep. */
export function readStatus(name?: string, { dir = DEFAULT_DIR }: ReadOptions = {}): Promise<SweepStatus> {
  return withStore(dir, { readOnly: true }, (store) => store.status(name));
}
