// A sweep file once its profile, overrides and shorthands are resolved.
import type { Space } from "../search/space.js";
import type { Location } from "../support/errors.js";
import type { Json } from "../support/json.js";
import type { Metric, Params, Resources } from "../task/task.js";
import type { StoredFloats } from "./floats.js";
import type { ReportSpec } from "./report.js";

export interface CommandSpec {
  kind: "command";
  /** With its `${…}` macros still in place; W&B's default when the file gives `program` alone. */
  command: string[];
  program?: string;
  /** Files, folders and globs, relative to the sweep file. */
  inputs: string[];
  /** Folders that all trials share, likewise. */
  shared?: string[];
  /** Regular expressions whose named groups are metrics. */
  patterns?: string[];
  /** With their macros still in place. */
  env?: Record<string, string>;
}

/** A `module` is a user's own task. Its path is relative to the sweep file. */
export type TaskSpec =
  CommandSpec | { kind: "builtin"; name: string } | { kind: "module"; path: string; inputs: string[] };

/** The parameter at `path` exists only where each of the named parameters has one of the listed values. */
export interface Condition {
  path: string[];
  /** By dotted name. */
  when: Record<string, Json[]>;
}

export interface Constraint {
  expression: string;
  location: Location;
}

export interface Experiment {
  name: string;
  space: Space;
  seeds: number[];
  /** Whether the file says so, or they are the default. */
  listsSeeds?: boolean;
  /** The parameter that the seeds were listed as. It is not in `space`, and each trial is given its seed under it. */
  seedParameter?: string;
  /** Its groups and its own name, if it is nested. */
  seedPath?: string[];
  /** Gives a command's parameters the types that the file wrote them with. */
  typed?(params: Params): Params;
  /** What `typed` knows. */
  floats?: StoredFloats;
  /** Searches on `seeds`, then gives the best `top` configurations these seeds too. */
  confirm?: { top: number; seeds: number[] };
  /** From `seeds: {max: N}`: those that a configuration gets after `seeds`, in order, while they could change the winner. */
  adaptiveSeeds?: number[];
  metric?: Metric & { target?: number };
  /** Two or more, of which `metric` is the first. */
  objectives?: Metric[];
  /** Each configuration and seed runs once on each of this many folds. */
  folds?: number;
  conditions?: Condition[];
  constraints?: Constraint[];
  /** Configurations to try first, each with any of the parameters. */
  start?: { params: Params; location: Location }[];
  /** The experiments that must be over before this one starts. */
  after?: string[];
  /** With `${best:NAME.PARAMETER}`: the experiments named, and the space as written. `space` then has stand-ins. */
  carries?: { from: string[]; written: Space };
  /** Where it differs from the sweep's. */
  task?: TaskSpec;
  resources?: Resources;
  /** Where a parameter, or the key `metric`, got its value; else where the experiment stands. */
  locate(key: string): Location;
}

export interface EarlyStopping {
  /** The steps at which configurations are compared, in rising order. */
  rungs: number[];
  /** One in `eta` goes on from each rung. */
  eta: number;
  /** W&B's `strict`, where the file is in W&B's form (`type: hyperband`). Undefined for `type: asha`. */
  strict?: boolean;
}

/** Population-based training. */
export interface Population {
  size: number;
  generations: number;
  /** The steps in one generation. */
  interval: number;
  /** The dotted names of the parameters that may change between generations. Default: all numeric ones. */
  perturb?: string[];
}

export interface Budget {
  steps?: number;
  seconds?: number;
  trialSeconds?: number;
  failures?: number;
}

export interface SlurmSettings {
  workers?: number;
  partition?: string;
  account?: string;
  time?: string;
  sbatch?: string[];
  setup?: string[];
  /** In seconds. */
  idleExit?: number;
  host?: string;
}

export interface SweepSpec {
  /** With `-PROFILE` added under a profile other than the default. */
  name: string;
  file: string;
  /** The absolute path that the file's paths start from: its folder or, if its program is only there, the current one. */
  directory: string;
  /** That of the first experiment. */
  task: TaskSpec;
  /** With `module`, `samplerModule` is the path of the user's sampler, relative to the sweep file. */
  method: "grid" | "random" | "sobol" | "bayes" | "gp" | "pbt" | "module";
  samplerModule?: string;
  population?: Population;
  budget?: Budget;
  slurm?: SlurmSettings;
  /** Only this many of each experiment's best configurations keep their outputs. */
  keep?: number;
  samplerSeed: number;
  /** The most configurations that one experiment tries. */
  runCap?: number;
  /** With `true`, trials are paused and promoted. */
  earlyStopping?: EarlyStopping | true;
  /** The names of sweeps, or the paths of exports relative to the sweep file. */
  learnFrom?: string[];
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

/** A sweep that a program describes, in place of a file. Its paths start from the current folder. */
export interface SweepSource {
  /** A sweep file's keys, each with its value as YAML. An error has the key as its place. */
  keys: Record<string, string>;
  /** What repeats the sweep under these flags. */
  command(flags: string[]): string[];
}

export interface LoadOptions {
  /** @internal */
  source?: SweepSource;
  /** The sweep's name, in place of the file's. */
  name?: string;
  profile?: string;
  /** `KEY=VALUE` or `EXPERIMENT.KEY=VALUE`. */
  set?: string[];
  only?: string[];
}
