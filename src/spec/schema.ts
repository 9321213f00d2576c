// The keys of a sweep file. The loader checks files against this, and the published JSON Schema is made from it.
import { z } from "zod";
import { reportSchema } from "./report.js";

const text = z.string().min(1);
/** A word of a command is taken as written, whatever type YAML would give it. */
const word = z.string().meta({ type: ["string", "number", "boolean"] });
const seed = z.int().min(0);
const unused = z.unknown().optional().describe("Means something only to the W&B service, and is ignored");

/** Keys of W&B's that have no effect here, by the key that holds them. */
export const SERVICE_KEYS: Record<"file" | "metric", string[]> = {
  file: ["entity", "project", "controller", "job", "image_uri", "apiVersion", "kind", "scheduler"],
  metric: ["impute", "impute_while_running"],
};

/** Top-level keys that exist only to hold anchors. */
export const ANCHOR_HOLDER: RegExp = /^(x-|\.)/;

function ignoring(keys: string[]): Record<never, never> {
  return Object.fromEntries(keys.map((key) => [key, unused]));
}

const seeds = z.union([z.array(seed).min(1), seed]);

const adaptiveSeeds = z.strictObject({
  max: z
    .int()
    .min(1)
    .max(1000)
    .describe("One seed for each configuration, and up to this many where they could change the winner"),
});

const texts = z.union([z.array(text), text]);
const duration = z.union([z.number().positive(), text]);

const objective = z.strictObject({
  name: text.describe("The name under which a trial reports it"),
  goal: z.enum(["minimize", "maximize"]).optional().describe("Default: what the name says, as for loss or accuracy"),
});

const metric = objective.extend({
  summary: z
    .enum(["best", "last", "mean"])
    .optional()
    .describe("Which of its values is a trial's score. Default: last for wandb and MLflow, else best"),
  target: z.number().optional().describe("No new configuration starts once one's mean over seeds reaches this"),
  ...ignoring(SERVICE_KEYS.metric),
});

const confirm = z.strictObject({
  top: z.int().min(1).describe("How many configurations get more seeds"),
  seeds: seeds.describe("The seeds that they get"),
});

const earlyTerminate = z.strictObject({
  type: z.enum(["hyperband", "asha"]).describe("Asynchronous successive halving; hyperband judges as W&B does"),
  min_iter: z
    .int()
    .min(1)
    .optional()
    .describe("Compare after this many steps, then after eta times as many, and so on"),
  max_iter: z
    .int()
    .min(1)
    .optional()
    .describe("With s: compare after max_iter / eta steps, max_iter / eta², and so on"),
  s: z.int().min(1).optional().describe("How many comparisons there are before max_iter"),
  eta: z.number().gt(1).default(3).describe("One configuration in eta goes on from each comparison"),
  strict: z.boolean().optional().describe("As in W&B, for type: hyperband. Default: true"),
});

const resources = z.strictObject({
  gpus: z.number().min(0).optional().describe("Whole cards, or a fraction of one"),
  cpus: z.int().min(1).optional(),
  memory: text.optional().describe("Such as 32GB"),
  tags: texts.optional().describe("Only a worker with all of these tags takes the trial"),
});

const budget = z.strictObject({
  steps: z.int().min(1).optional().describe("The steps that all searched trials together may train, over all runs"),
  time: duration.optional().describe("The run stops after this long, and keeps what is finished"),
  trial_time: duration.optional().describe("A trial fails once it has run for this long"),
  failures: z.int().min(1).optional().describe("An experiment stops after this many failures with no success"),
});

const population = z.strictObject({
  size: z.int().min(2).describe("How many members train side by side"),
  generations: z.int().min(1),
  interval: z.int().min(1).describe("The steps in one generation"),
  perturb: z.array(text).min(1).optional().describe("The parameters that may change. Default: all numeric ones"),
});

const slurm = z.strictObject({
  workers: z.int().min(1).optional().describe("The most jobs at once. Default: 4"),
  partition: text.optional(),
  account: text.optional(),
  time: text
    .meta({ type: ["string", "number"] })
    .optional()
    .describe("Each job's time limit, such as 4h or 4:00:00"),
  sbatch: texts.optional().describe("Further sbatch options, one an entry"),
  setup: texts.optional().describe("Shell lines that run before the worker, such as module load"),
  idle_exit: duration.optional().describe("A job ends when it has had no trial for this long. Default: 1m"),
  host: text.optional().describe("The name under which the nodes reach this machine"),
});

const METHODS = ["grid", "random", "sobol", "bayes", "gp", "pbt"] as const;

/** A user's own task or sampler is a JavaScript module. */
export const MODULE_PATH: RegExp = /\.[cm]?js$/;

/** What to run. */
export const commandSettings = {
  program: text.nullish().describe("The training script, relative to this file"),
  command: z.array(word).min(1).nullish().describe("The program and its arguments, run without a shell"),
  inputs: texts
    .nullish()
    .describe(
      "Files, folders and globs to send to remote workers although git ignores them or they lie outside the project. Every trial counts as having read them",
    ),
  shared: texts.nullish().describe("Folders that all trials share, and that are no trial's output"),
  patterns: texts.nullish().describe("Regular expressions whose named groups are metrics in the printed text"),
  env: z.record(z.string(), word).nullish().describe("Environment variables for the command"),
};

/** What an experiment may set for itself, besides parameters. Null takes back what an earlier layer set. */
export const experimentSettings = {
  metric: z.union([metric, text]).nullish().describe("What scores a trial and ranks configurations"),
  objectives: z.array(objective).min(1).nullish().describe("Several metrics, in place of metric"),
  seeds: z
    .union([...seeds.options, adaptiveSeeds])
    .nullish()
    .describe("Every configuration runs once with each. Default: [1]"),
  seed_parameter: z
    .union([z.boolean(), text])
    .nullish()
    .describe("The parameter whose listed values are seeds, or false for none. Default: one named like a seed or fold"),
  confirm: confirm.nullish().describe("After the search, run more seeds for the best configurations only"),
  folds: z.int().min(2).max(1000).nullish().describe("Every configuration and seed runs on this many folds"),
  start: z.array(z.record(z.string(), z.unknown())).nullish().describe("Configurations to try first"),
  constraints: texts.nullish().describe("Expressions that every configuration must satisfy"),
  after: texts.nullish().describe("The experiments that must be over before this one starts"),
  resources: resources.nullish().describe("What each trial needs of a worker"),
  ...commandSettings,
};

/** What holds for all experiments, and a profile may change. */
export const sweepSettings = {
  method: z
    .union([z.enum(METHODS), z.string().regex(MODULE_PATH, { abort: true })])
    .nullish()
    .describe("A sampler, or the path of your own. Default: grid, or bayes with learn_from or early_terminate: true"),
  population: population.nullish().describe("For method: pbt"),
  only: texts.nullish().describe("The experiments to run, unless --only names others. Default: all"),
  sampler_seed: z.int().nullish().describe("Seeds the search. Default: 0"),
  run_cap: z.int().min(1).nullish().describe("The most configurations that one experiment tries"),
  early_terminate: z
    .union([z.boolean(), earlyTerminate])
    .nullish()
    .describe("true pauses configurations that fall behind, and resumes the most promising"),
  learn_from: texts.nullish().describe("Earlier sweeps, by name, or exports, whose results guide the search"),
  budget: budget.nullish().describe("Limits on steps, time and failures"),
  slurm: slurm.nullish().describe("For --cluster slurm"),
  keep: z.int().min(1).nullish().describe("Only this many of each experiment's best configurations keep their outputs"),
  retries: z.int().min(0).nullish().describe("Further attempts after a crash. Default: 2"),
  timeout: duration
    .nullish()
    .describe("An attempt that is silent for this long has hung: seconds, or 90s, 10m, 2h, 1d. Default: 6h"),
};

/** The top-level keys that W&B's own files may have, besides `SERVICE_KEYS`. */
export const WANDB_KEYS: string[] = [
  ...["name", "description", "program", "command", "method"],
  ...["metric", "parameters", "early_terminate", "run_cap"],
];

export const nameSetting = text.nullish().describe("Default: the file's name without its extension");

/** The loader reads parameters by their tokens (parameters.ts), so it and the JSON Schema each bring their own. */
export function fileSchema(parameter: z.ZodType): z.ZodObject {
  const shared = {
    description: z.string().nullish(),
    parameters: z.record(z.string(), parameter).nullish().describe("The values that each parameter may take"),
    ...experimentSettings,
  };
  const experiments = z
    .record(z.string(), z.strictObject(shared).nullable())
    .nullish()
    .describe("Named sub-spaces, each laid over the shared parameters");
  const report = reportSchema.nullish().describe("Which experiments make which rows and lines");
  const profile = z.strictObject({ ...shared, ...sweepSettings, experiments, report });
  return z.strictObject({
    name: nameSetting,
    task: text.optional().describe("A built-in trainer, or the path of your own, in place of command or program"),
    ...profile.shape,
    profile: text.nullish().describe("The profile to use without --profile"),
    profiles: z.record(z.string(), profile.nullable()).nullish().describe("Named overlays of this file"),
    $schema: z.string().optional(),
    ...ignoring(SERVICE_KEYS.file),
  });
}
