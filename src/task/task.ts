// What the orchestrator knows of a trainer. A trial is one child process; protocol.ts says how the two talk.
import type { GitState } from "../project/git.js";
import type { ProjectJob } from "../project/project.js";
import type { Json } from "../support/json.js";

export type { GitState };

export type Params = Record<string, Json>;

/** A value that was not finite is null, since results pass through JSON. */
export type Metrics = Record<string, number | null>;

/** Which of its steps' values is a trial's score. */
export type Summary = "best" | "last" | "mean";

export interface Metric {
  name: string;
  goal: "minimize" | "maximize";
  /** Without it, the program's logger decides. */
  summary?: Summary;
}

/** One round of a cross-validation. `index` counts from 0. */
export interface Fold {
  index: number;
  count: number;
}

/** The steps that one generation of population-based training covers: those after `after`, up to `until`. */
export interface Segment {
  after: number;
  until: number;
}

/** What a trial needs of a worker. It is no part of the trial's id. */
export interface Resources {
  /** Whole cards, or below 1 a share of one. Without it, the trial takes a place on a card if the worker has any. */
  gpus?: number;
  cpus?: number;
  memoryBytes?: number;
  tags?: string[];
  /** Any worker may take the trial, but of those that a cluster has started, only the ones for this group. */
  group?: string;
}

export type DeviceChoice = "auto" | "cpu" | "gpu";

/** A parameter that a task refuses. The coordinator adds the line that set it. */
export class ParameterError extends Error {
  constructor(
    readonly key: string,
    reason: string,
  ) {
    super(reason);
  }
}

export interface InputFile {
  /** Where the trial finds it: a relative path, with `/`, under its working folder. */
  name: string;
  /** Where it lies on the coordinator's machine. */
  path: string;
  sha256: string;
  bytes: number;
  executable?: boolean;
  /** No part of the trial's id: computed from the other inputs, or a file of a project, where reads decide. */
  derived?: boolean;
}

/** What a report says of data that a trial used. It holds no path of the machine and no text of the data. */
export interface DataSource {
  role: string;
  name: string;
  sha256: string;
  credit?: string;
  /** Made by a generator, so results on it are no evidence. */
  generated?: boolean;
  /** What was dropped or could not be used, by cause. */
  dropped?: Record<string, number>;
}

export interface PreparedTrial {
  /** All that decides training besides the seed, the metric and the inputs' content: defaults filled in, no paths. */
  training: Params;
  /** Settings that only score the trained model. Trials that differ in these alone share one training. */
  scoring: Params;
  inputs: InputFile[];
  sources: DataSource[];
  /** Handed to `Launcher.launch` on the worker. */
  payload: Json;
  /** The state of the git repository that holds the code. It is no part of the trial's id. */
  git?: GitState;
  /** Only for a trial that runs in a copy of the project: what it seems to need, before its reads are known. */
  guess?: {
    /** By their paths in the project. */
    files: string[];
    python: { text: string }[];
    /** As an earlier release hashed them into its ids. */
    inputs(): Promise<InputFile[]>;
  };
  /** How the task deals its data into folds, where that has changed. It is part of the ids of trials with a fold alone. */
  deal?: string;
  /** The number of steps that the trial will report, where the task knows it. */
  steps?: number;
  /** Whether the program seems to log through wandb, whose steps count every call and not only the metric's. */
  logsToWandb?: boolean;
}

/** The coordinator's side of a task. It never loads a training library. */
export interface Task {
  readonly kind: string;
  /** Rises whenever the same trial would give other numbers. */
  readonly version: number;
  /** Parameters whose list is one value, so that it makes no extra trials. */
  readonly listParameters: readonly string[];
  /** Throws a ParameterError for a bad configuration or, with key "metric", a bad metric. Fetches nothing. */
  check(params: Params, metric?: Metric): void;
  /** The metric to use when the sweep file names none. */
  defaultMetric(params: Params): Metric | undefined;
  /** Fetches, reads and hashes the inputs, once for all configurations that share them. */
  prepare(params: Params): Promise<PreparedTrial>;
}

export interface TaskContext {
  /** The sweep file's folder, which relative paths start from. */
  directory: string;
  /** Progress and warnings for the user. */
  notify(message: string): void;
  /** The run's --device, for work that `prepare` could do on a card. */
  device?: DeviceChoice;
  /** Long work in `prepare`. The last call has `done` equal to `total`. */
  progress?(label: string, done: number, total: number): void;
}

export interface LaunchRequest {
  /** The trial's id. */
  trial: string;
  seed: number;
  payload: Json;
  metric?: Metric;
  fold?: Fold;
  segment?: Segment;
  /** `gpu` must fail rather than fall back; `auto` has been shown a card if the worker holds one. */
  device: DeviceChoice;
  threads: number;
  /** The trial's own folder on the worker. */
  folder: string;
  /** Where the inputs will lie, by their names. */
  inputsFolder: string;
  checkpointFolder: string;
  outputFolder: string;
  /** Whether the worker is in the coordinator's own process. */
  atHome: boolean;
}

export interface Launch {
  program: string;
  args: string[];
  /** Laid over the environment that the worker gives every trial. */
  env: Record<string, string>;
  /** Where to start, under the scratch folder that holds the inputs. */
  subfolder?: string;
  /** With this, it starts in a copy of the project instead. */
  project?: ProjectLaunch;
  /** Texts to write first, by their names in the request's `folder`. */
  files?: Record<string, string>;
  /** For a program that was not written for us: also read these patterns, Python dictionaries and the hook's file. */
  readers?: {
    patterns: string[];
    /** The parameters that its arguments or variables hold. Default: all. */
    passed?: string[];
    /** "seed" or "fold", if the hook must say that the program took it. */
    awaited?: string[];
  };
  /** Values to keep out of the log, besides those of variables that have a secret's name. */
  secrets?: string[];
}

export interface ProjectLaunch {
  job: ProjectJob;
  /** The files outside the project that the command names. A trial that cannot be traced counts as having read them. */
  outside: string[];
  /** As a user would type it, without secrets. */
  command: string[];
  /** Trials of one `program` that differ in their `setting` may share what they download. */
  program: string;
  setting: Record<string, string>;
}

/** The worker's side of a task. */
export interface Launcher {
  readonly kind: string;
  readonly version: number;
  /** How many of these trials share a card, unless the user says. Default: 1. */
  readonly trialsPerGpu?: number;
  /** Rejects, with the cause and the fix, if these trials cannot train correctly on the card with this UUID. */
  checkGpu?(uuid: string, notify: (message: string) => void): Promise<void>;
  launch(request: LaunchRequest, notify: (message: string) => void): Promise<Launch>;
}
