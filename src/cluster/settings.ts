// What a run tells Slurm: its flags, laid over the sweep file's `slurm` key.
import type { SlurmSettings, SweepSpec } from "../spec/spec.js";
import { InputError, type Location } from "../support/errors.js";
import { parseDuration } from "../support/quantities.js";
import type { DeviceChoice } from "../task/task.js";

const DEFAULT_WORKERS = 4;
const DEFAULT_IDLE_SECONDS = 60;
const FLAGS = ["partition", "account", "time", "sbatch", "setup", "host", "idleExit"] as const;
const SLURM_TIME = /^(?:(?<days>\d+)-)?(?<clock>\d+(?::\d+){0,2})$/;
/** Options that would change how a job is submitted, found again or logged. */
const RESERVED = /^(--(job-name|array|wrap|wait|test-only|clusters?|output|error|quiet)(=|$)|-[JaWMoeQ])/;

/** With `cluster`, `workers` is the most jobs at once. */
export interface ClusterOptions extends SlurmSettings {
  cluster?: "slurm";
}

export interface RunContext extends ClusterOptions {
  dir?: string;
  redis?: string;
  device?: DeviceChoice;
  trialsPerGpu?: number;
  detach?: boolean;
  signal?: AbortSignal;
  notify?(message: string): void;
}

export interface Settings {
  workers: number;
  /** One word of sbatch's command line each. */
  options: string[];
  limitSeconds?: number;
  idleSeconds: number;
  setup: string[];
  host?: string;
  device: DeviceChoice;
  trialsPerGpu: number;
}

export function refuseClusterConflicts(options: ClusterOptions): void {
  const stray = FLAGS.find((flag) => options[flag] !== undefined);
  if (stray && !options.cluster) {
    const flag = stray === "idleExit" ? "idle-exit" : stray;
    throw new InputError(`--${flag} is for Slurm's jobs, so it needs --cluster slurm.`);
  }
  if (options.cluster && options.workers === 0) {
    throw new InputError("with --cluster, --workers is the most jobs at once, so it must be 1 or more.");
  }
}

/** In Slurm's forms a number alone is minutes, and the hours come first only after days or before seconds. */
function readTime(text: string, location: Location): { option: string; seconds: number } {
  const { days, clock } = SLURM_TIME.exec(text)?.groups ?? {};
  if (clock) {
    const parts = clock.split(":").map(Number);
    const [hours, minutes = 0, seconds = 0] = days || parts.length === 3 ? parts : [0, ...parts];
    return { option: `--time=${text}`, seconds: ((Number(days ?? 0) * 24 + hours) * 60 + minutes) * 60 + seconds };
  }
  const seconds = parseDuration(text);
  if (!seconds) throw new InputError(`"${text}" is no time limit. Write 90m, 4h, 4:00:00 or 2-00:00:00.`, location);
  return { option: `--time=${Math.ceil(seconds / 60)}`, seconds };
}

/** `--qos high` and `-C a100` each become one word. */
function readOption(text: string, location: Location): string {
  const option = text
    .trim()
    .replace(/^(--[\w-]+) +(?!-)/, "$1=")
    .replace(/^(-\w) +(?!-)/, "$1");
  if (!/^(--[\w-]+(=|$)|-\w($|\S))/.test(option)) {
    throw new InputError(`"${text}" is not one option of sbatch. Give each by itself, such as --qos=high.`, location);
  }
  if (RESERVED.test(option)) {
    throw new InputError(`${text} would keep sweep from following its jobs and their logs. Leave it out.`, location);
  }
  return option;
}

/** A flag replaces the file's value, except that `sbatch` and `setup` add to its lists. */
export function readSettings(spec: SweepSpec, flags: RunContext): Settings {
  const file = spec.slurm ?? {};
  const inFile = spec.locate("slurm");
  const given = (key: "partition" | "account" | "time" | "host" | "sbatch"): [string, Location][] => {
    const values = [
      ...[file[key] ?? []].flat().map((value): [string, Location] => [value, inFile]),
      ...[flags[key] ?? []].flat().map((value): [string, Location] => [value, { file: `--${key}` }]),
    ];
    for (const [value, location] of values) {
      if (/\p{Cc}/u.test(value)) throw new InputError(`${key} must be one line of text.`, location);
    }
    return key === "sbatch" ? values : values.slice(-1);
  };
  const [time] = given("time").map(([text, location]) => readTime(text, location));
  const [host] = given("host").map(([name, location]) => {
    if (/^[\w.-]+$/.test(name)) return name;
    throw new InputError(`"${name}" is no host name or IPv4 address.`, location);
  });
  return {
    workers: flags.workers ?? file.workers ?? DEFAULT_WORKERS,
    options: [
      ...given("partition").map(([name]) => `--partition=${name}`),
      ...given("account").map(([name]) => `--account=${name}`),
      ...(time ? [time.option] : []),
      ...given("sbatch").map(([text, location]) => readOption(text, location)),
    ],
    limitSeconds: time?.seconds || undefined,
    idleSeconds: flags.idleExit ?? file.idleExit ?? DEFAULT_IDLE_SECONDS,
    setup: [...(file.setup ?? []), ...(flags.setup ?? [])],
    host,
    device: flags.device ?? "auto",
    trialsPerGpu: flags.trialsPerGpu ?? 1,
  };
}
