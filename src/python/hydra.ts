// A Hydra multirun as a sweep. Hydra itself parses the overrides and the config, in a start of the program that ends
// before its `main`: see python/sweep_hook/adapters/hydra_multirun.py.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import type { SweepSource } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { secretsInWords } from "../support/secrets.js";
import { withHook } from "../task/command/hook.js";
import { literal } from "./words.js";

const MOST_VALUES = 10_000;
/** The Optuna sweeper's own default. */
const DEFAULT_TRIALS = 20;
/** These say how many jobs run, and change none of them. */
const AMOUNT = /^hydra\.(sweeper|launcher)\.n_(trials|jobs)$/;

/** Ours that is nearest to each of Optuna's samplers. */
const METHODS: Record<string, string> = {
  TPESampler: "bayes",
  MOTPESampler: "bayes",
  NSGAIISampler: "bayes",
  CmaEsSampler: "gp",
  GPSampler: "gp",
  RandomSampler: "random",
  QMCSampler: "sobol",
  GridSampler: "grid",
};

interface Override {
  word: string;
  /** With its `+`, `++` or `~`. */
  key: string;
  /** Each as a sweep file spells it. */
  values?: string[];
  range?: { start: number; stop: number; step: number; whole: boolean };
  interval?: { start: number; end: number; whole: boolean; log: boolean };
}

interface Description {
  name: string;
  sweeper: {
    _target_?: string;
    direction?: string | string[];
    n_trials?: number;
    study_name?: string | null;
    sampler?: { _target_: string; seed?: number | null; constraints_func?: unknown };
    search_space?: unknown;
    custom_search_space?: unknown;
  };
  launcher: string | null;
  /** Those of `hydra.sweeper.params`, and those of the command. */
  listed: Override[];
  typed: Override[];
  returns: boolean;
  usesJobNumber: boolean;
}

async function describe([program, ...args]: string[]): Promise<Description> {
  const folder = mkdtempSync(join(tmpdir(), "sweep-hydra-"));
  const file = join(folder, "description.json");
  const hook = { SWEEP_HOOK_FILE: devNull, SWEEP_HYDRA: "{}", SWEEP_HYDRA_DESCRIPTION: file };
  try {
    const env = { ...process.env, ...hook, PYTHONPATH: withHook(process.env.PYTHONPATH) };
    const [status] = await once(spawn(program, args, { env, stdio: ["ignore", 2, 2] }), "exit").catch((error) => {
      throw new InputError(`cannot start "${program}": ${error.code === "ENOENT" ? "no such program" : error.message}`);
    });
    if (existsSync(file)) return JSON.parse(readFileSync(file, "utf8"));
    throw new InputError(
      status === 0
        ? "the command ended without starting Hydra. For any other program, write a sweep file: `sweep init` makes one."
        : "the command failed before Hydra had read its config. Its own message stands above.",
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function className(target: string | null | undefined): string | undefined {
  return target?.split(".").at(-1);
}

/** Hydra writes its overrides into each trial's output, so hiding one in our own records would not do. */
function refuseSecrets(command: string[]): void {
  for (const word of command) {
    const key = /^[+~]*[\w.]+(?==)/.exec(word)?.[0];
    if (!key || secretsInWords([word]).length === 0) continue;
    const variable = key.replace(/^\W+/, "").replaceAll(".", "_").toUpperCase();
    const mend = `Set ${variable} where you run sweep, and write '${key}=\${oc.env:${variable}}'.`;
    throw new InputError(`this is a secret, and Hydra stores its overrides. ${mend}`, { file: key });
  }
}

function refuseUnfit({ sweeper, launcher, usesJobNumber }: Description): void {
  const refuse = (key: string, reason: string): never => {
    throw new InputError(reason, { file: key });
  };
  const [kind = "BasicSweeper", starter = "BasicLauncher"] = [className(sweeper._target_), className(launcher)];
  if (kind !== "BasicSweeper" && kind !== "OptunaSweeper") {
    refuse("hydra/sweeper", `only the basic sweeper and Optuna's can be read, and this is ${kind}.`);
  }
  if (starter !== "BasicLauncher" && starter !== "JoblibLauncher") {
    const mend = "Add hydra/launcher=basic, and use --cluster or --redis for other machines.";
    refuse("hydra/launcher", `the trials run on sweep's workers, and not through ${starter}. ${mend}`);
  }
  for (const key of ["search_space", "custom_search_space"] as const) {
    if (sweeper[key])
      refuse(`hydra.sweeper.${key}`, "this cannot be read. Write the ranges under hydra.sweeper.params.");
  }
  if (sweeper.sampler?.constraints_func) {
    refuse("hydra.sweeper.sampler.constraints_func", "this cannot be honoured. Use --set constraints=… in its place.");
  }
  if (usesJobNumber) {
    const mend = "Sweep that key itself, or use ${oc.env:SWEEP_SEED} or ${hydra:job.id}.";
    refuse("${hydra:job.num}", `a trial has no number, since it may be reused in another sweep. ${mend}`);
  }
}

/** Optuna's sweeper takes a range with its end, except on a grid. */
function dimensionOf({ word, values = [], range, interval }: Override, hasEnd: boolean): string {
  if (interval) {
    const { start: min, end: max, whole, log } = interval;
    const distribution = log ? `${whole ? "q_" : ""}log_uniform_values` : `${whole ? "int_" : ""}uniform`;
    return JSON.stringify({ distribution, min, max });
  }
  if (range?.whole && range.step === 1 && range.start < range.stop && (hasEnd || values.length > MOST_VALUES)) {
    return JSON.stringify({ min: range.start, max: range.stop - Number(!hasEnd) });
  }
  if (values.length > MOST_VALUES) {
    throw new InputError(`this has over ${MOST_VALUES.toLocaleString("en")} values. Use interval().`, { file: word });
  }
  if (range && hasEnd) {
    const { start, stop, step, whole } = range;
    const stepped = Array.from({ length: Math.floor((stop - start) / step + 1e-9) + 1 }, (_, index) => {
      const text = String(Number((start + index * step).toFixed(12)));
      return whole || /[.e]/.test(text) ? text : `${text}.0`;
    });
    return `{values: [${stepped.join(", ")}]}`;
  }
  if (values.length === 0) throw new InputError("this has no values.", { file: word });
  return `{values: [${values.join(", ")}]}`;
}

function nameOf({ key }: Override): string {
  return key.replace(/^[+~]+/, "");
}

function isSwept({ values, interval }: Override): boolean {
  return values !== undefined || interval !== undefined;
}

/** The command without what it sweeps. Hydra takes overrides only in one row, so the parameters join the others. */
function trialCommand(command: string[], { listed, typed }: Description, swept: Override[]): string[] {
  const names = new Set(swept.map(nameOf));
  const isDropped = (one: Override): boolean => isSwept(one) || names.has(nameOf(one)) || AMOUNT.test(nameOf(one));
  const dropped = typed.filter(isDropped).map(({ word }) => word);
  const fixed = listed.filter((one) => !isSwept(one) && !typed.some((other) => nameOf(other) === nameOf(one)));
  const end = Math.max(-1, ...typed.map(({ word }) => command.lastIndexOf(word))) + 1 || command.length;
  const kept = (words: string[]): string[] => words.filter((word) => !dropped.includes(word)).map(literal);
  const added = [...fixed.map(({ word }) => literal(word)), "${args_override_hydra}"];
  return [...kept(command.slice(0, end)), ...added, ...kept(command.slice(end))];
}

function searchOf({ sweeper }: Description, swept: Override[], notify: (message: string) => void): object {
  const sampler = className(sweeper.sampler?._target_);
  if (sampler === undefined) {
    if (!swept.some(({ interval }) => interval)) return {};
    notify(`An interval has no grid, so ${DEFAULT_TRIALS} trials search it. Change that with --set run_cap=N.`);
    return { method: "bayes", run_cap: DEFAULT_TRIALS };
  }
  const method = METHODS[sampler];
  if (!method) {
    const reason = `${sampler} has no counterpart here. Choose from: ${Object.keys(METHODS).join(", ")}.`;
    throw new InputError(reason, { file: "hydra.sweeper.sampler" });
  }
  notify(`${sampler} runs as method: ${method}.`);
  return { method, run_cap: sweeper.n_trials, sampler_seed: sweeper.sampler?.seed ?? 0 };
}

function metricsOf({ sweeper, returns }: Description): object {
  const goals = [sweeper.direction ?? (returns ? "minimize" : [])].flat();
  if (goals.length > 1) return { objectives: goals.map((goal, index) => ({ name: `value_${index}`, goal })) };
  return goals.length === 1 ? { metric: { name: "value", goal: goals[0] } } : {};
}

export async function hydraSweep(command: string[], notify: (message: string) => void): Promise<SweepSource> {
  refuseSecrets(command);
  const description = await describe(command);
  refuseUnfit(description);
  const { name, sweeper, listed, typed, returns } = description;
  const swept = [...new Map([...listed, ...typed].map((one) => [nameOf(one), one])).values()].filter(isSwept);
  const sampler = className(sweeper.sampler?._target_);
  const hasEnd = sampler !== undefined && sampler !== "GridSampler";
  const signed = swept.filter((one) => one.key !== nameOf(one)).map((one) => [nameOf(one), one.key]);
  const settings = {
    name: sweeper.study_name ?? name,
    command: trialCommand(command, description, swept),
    env: { SWEEP_HYDRA: JSON.stringify(Object.fromEntries(signed)) },
    ...searchOf(description, swept, notify),
    ...metricsOf(description),
  };
  if (returns && !sweeper.direction) {
    notify("The least value that main() returns wins. For the greatest, add --set metric.goal=maximize.");
  }
  const parameters = swept.map((one) => `${JSON.stringify(nameOf(one))}: ${dimensionOf(one, hasEnd)}`);
  return {
    keys: {
      ...Object.fromEntries(Object.entries(settings).map(([key, value]) => [key, JSON.stringify(value)])),
      parameters: `{${parameters.join(", ")}}`,
    },
    command: (flags) => ["sweep", "run", ...flags, "--", ...command],
  };
}
