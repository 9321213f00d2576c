// How a trial process talks to its worker. It starts in a folder that holds its inputs, with these variables:
//   SWEEP_TRIAL, SWEEP_SEED
//   SWEEP_FOLD, SWEEP_FOLDS             in a cross-validation
//   SWEEP_AFTER_STEP, SWEEP_UNTIL_STEP  in a `Segment`
//   SWEEP_CHECKPOINT_DIR  saved after each step line, and restored when another attempt carries on
//   SWEEP_OUTPUT_DIR      what a completed trial leaves here is kept in the sweep folder, under models/TRIAL/
// A line of standard output that is one JSON object is a step of metrics or, with a "sweep" key, a `Notice`.
// Anything else, and all of standard error, is the log.
import type { Metric, Metrics, Summary } from "./task.js";

/** The inputs of a trial that only scores include, under this folder, the output of the trial that trained. */
export const TRAINED_FOLDER = "trained";

/** A trial that runs a `Segment` leaves its last checkpoint in this folder of its output. */
export const SEGMENT_CHECKPOINT_FOLDER = "checkpoint";

/** The inputs under this folder are an earlier segment's checkpoint, which a trial without its own starts from. */
export const INHERITED_FOLDER = ".inherited";

/** The inputs under `STAGES_FOLDER/NAME` are the output of experiment NAME's best trial, which `${best:NAME}` names. */
export const STAGES_FOLDER = ".best";

/** In a command trial's own folder, this stands for the file system's root, and holds its copy of the project. */
export const PROJECT_FOLDER = "project";

/** An input from outside the project is named by this and its absolute path. */
export const OUTSIDE_FOLDER = ".outside";

/** The file, in a trial's own folder, to which the hook in python/ appends what it sees. */
export const HOOK_FILE = "hook.jsonl";

/** A step that is reported again, as after a resume, replaces the earlier one. */
export interface Step {
  step: number;
  metrics: Metrics;
}

/** Recall's numerator and denominator, then precision's. */
export type Tally = [number, number, number, number];

/** One tally a document, in the corpus's order, by `SPLIT/MEASURE` (such as `test/muc`). */
export type DocumentCounts = Record<string, Tally[]>;

export interface TrialResult {
  /** Those of `best_step`, the step that gave the score. */
  metrics: Metrics;
  best_step?: number;
  /** How the score came from the steps, unless it is the best one's. */
  summary?: Summary;
  /** Variants that cost no training, as variants.ts lays them out. */
  [variants: `by_${string}`]: { metrics: Metrics; counts?: DocumentCounts }[] | undefined;
  /** For a model without variants; otherwise each variant has its own. */
  counts?: DocumentCounts;
}

export interface Runtime {
  backend: string;
  device: string;
  versions: Record<string, string>;
}

export type Notice =
  | ({ sweep: "runtime" } & Runtime)
  /** Stands in place of the result that the worker would take from the best step. */
  | ({ sweep: "result" } & TrialResult)
  /** A failure that another attempt would repeat. */
  | { sweep: "failure"; reason: string };

/** The earliest of the best steps. For a metric that is scored otherwise, or without one, it is the last step. */
export function bestStep(steps: Step[], metric: Metric | undefined): Step | undefined {
  if (!metric) return steps.at(-1);
  if (metric.summary && metric.summary !== "best")
    return steps.findLast(({ metrics }) => Object.hasOwn(metrics, metric.name));
  const sign = metric.goal === "minimize" ? 1 : -1;
  let best: Step | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const step of steps) {
    const value = step.metrics[metric.name];
    if (typeof value === "number" && sign * value < least) [best, least] = [step, sign * value];
  }
  return best;
}
