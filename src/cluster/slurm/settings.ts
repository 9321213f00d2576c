// What a run tells Slurm: its flags, laid over the sweep file's `slurm` key.
import type { SweepSpec } from "../../spec/spec.js";
import { InputError, type Location } from "../../support/errors.js";
import { parseDuration } from "../../support/quantities.js";
import type { DeviceChoice } from "../../task/task.js";
import type { RunContext } from "../options.js";

const DEFAULT_WORKERS = 4;
const DEFAULT_IDLE_SECONDS = 60;
const SLURM_TIME = /^(?:(?<days>\d+)-)?(?<clock>\d+(?::\d+){0,2})$/;
/** Options that would change how a job is submitted, found again or logged. */
const RESERVED = /^(--(job-name|array|wrap|wait|test-only|clusters?|output|error|quiet)(=|$)|-[JaWMoeQ])/;

/** The variables that ask for resources. sbatch would add them to our options, which it then refuses or misreads. */
export const OPTION_VARIABLES: Record<string, string> = {
  SBATCH_PARTITION: "--partition",
  SBATCH_TIMELIMIT: "--time",
  SBATCH_CONSTRAINT: "--constraint",
  SBATCH_GRES: "--gres",
  SBATCH_GPUS: "--gpus",
  SBATCH_GPUS_PER_NODE: "--gpus-per-node",
  SBATCH_GPUS_PER_TASK: "--gpus-per-task",
  SBATCH_CPUS_PER_GPU: "--cpus-per-gpu",
  SBATCH_MEM_PER_NODE: "--mem",
  SBATCH_MEM_PER_CPU: "--mem-per-cpu",
  SBATCH_MEM_PER_GPU: "--mem-per-gpu",
};

export interface JobSettings {
  workers: number;
  /** One word of sbatch's command line each. */
  options: string[];
  /** Those of the SBATCH_ variables. They give way to `options` and to the sweep's resources. */
  defaults: string[];
  limitSeconds?: number;
  idleSeconds: number;
  setup: string[];
  host?: string;
  device: DeviceChoice;
  trialsPerGpu?: number;
}

/** The value of the last option with this long or short name. */
export function lastValue(options: string[], long: string, short: string): string | undefined {
  return options.flatMap((option) => new RegExp(`^(?:${long}=|${short})(.*)`).exec(option)?.[1] ?? []).at(-1);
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
export function readSettings(spec: SweepSpec, flags: RunContext): JobSettings {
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
  const options = [
    ...given("partition").map(([name]) => `--partition=${name}`),
    ...given("account").map(([name]) => `--account=${name}`),
    ...(time ? [time.option] : []),
    ...given("sbatch").map(([text, location]) => readOption(text, location)),
  ];
  const defaults = Object.entries(OPTION_VARIABLES).flatMap(([name, option]) =>
    process.env[name] ? `${option}=${process.env[name]}` : [],
  );
  const limit = lastValue([...defaults, ...options], "--time", "-t");
  return {
    workers: flags.workers ?? file.workers ?? DEFAULT_WORKERS,
    options,
    defaults,
    limitSeconds: (limit && SLURM_TIME.test(limit) && readTime(limit, inFile).seconds) || undefined,
    idleSeconds: flags.idleExit ?? file.idleExit ?? DEFAULT_IDLE_SECONDS,
    setup: [...(file.setup ?? []), ...(flags.setup ?? [])],
    host,
    device: flags.device ?? "auto",
    trialsPerGpu: flags.trialsPerGpu,
  };
}
