// A sweep file once its profile, overrides and shorthands are resolved.
import type { Space } from "../search/space.js";
import type { Location } from "../support/errors.js";
import type { Metric } from "../task/task.js";
import type { ReportSpec } from "./report.js";

export interface CommandSpec {
  kind: "command";
  /** With its `${…}` macros still in place; W&B's default when the file gives `program` alone. */
  command: string[];
  program?: string;
  /** Files, folders and globs, relative to the sweep file. */
  inputs: string[];
}

export type TaskSpec = CommandSpec | { kind: "builtin"; name: string };

export interface Experiment {
  name: string;
  space: Space;
  seeds: number[];
  /** Searches on `seeds`, then gives the best `top` configurations these seeds too. */
  confirm?: { top: number; seeds: number[] };
  metric?: Metric & { target?: number };
  /** Where a parameter, or the key `metric`, got its value; else where the experiment stands. */
  locate(key: string): Location;
}

export interface EarlyStopping {
  /** The steps at which configurations are compared, in rising order. */
  rungs: number[];
  /** One in `eta` goes on from each rung. */
  eta: number;
}

export interface SweepSpec {
  /** With `-PROFILE` added under a profile other than the default. */
  name: string;
  file: string;
  /** The file's folder, as an absolute path. */
  directory: string;
  task: TaskSpec;
  method: "grid" | "random" | "sobol" | "bayes";
  samplerSeed: number;
  /** The most configurations that one experiment tries. */
  runCap?: number;
  earlyStopping?: EarlyStopping;
  retries: number;
  timeoutSeconds: number;
  /** Those that `--only` selects; a file without `experiments` has one, named `default`. */
  experiments: Experiment[];
  /** All of them, whatever `--only` selects. */
  allExperiments: Experiment[];
  report?: ReportSpec;
  warnings: string[];
  /** Where a top-level key, such as `command`, stands. */
  locate(key: string): Location;
}

export interface LoadOptions {
  profile?: string;
  /** `KEY=VALUE` or `EXPERIMENT.KEY=VALUE`. */
  set?: string[];
  only?: string[];
}
