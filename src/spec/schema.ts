// The keys of a sweep file. The loader checks files against this, and the published JSON Schema is made from it.
import { z } from "zod";
import { reportSchema } from "./report.js";

const text = z.string().min(1);
/** A word of a command is taken as written, whatever type YAML would give it. */
const word = z.string().meta({ type: ["string", "number", "boolean"] });
const seed = z.int().min(0);
const unused = z.unknown().optional().describe("Means something only to the W&B service, and is ignored");

/** Keys of W&B's that have no effect here, by the key that holds them. */
export const SERVICE_KEYS: Record<"file" | "metric" | "early_terminate", string[]> = {
  file: ["entity", "project", "controller", "job", "image_uri", "apiVersion", "kind", "scheduler"],
  metric: ["impute", "impute_while_running"],
  early_terminate: ["strict"],
};

/** Top-level keys that exist only to hold anchors. */
export const ANCHOR_HOLDER: RegExp = /^(x-|\.)/;

function ignoring(keys: string[]): Record<never, never> {
  return Object.fromEntries(keys.map((key) => [key, unused]));
}

const seeds = z.union([z.array(seed).min(1), seed]);

const metric = z.strictObject({
  name: text.describe("A key of the JSON lines that a trial prints"),
  goal: z.enum(["minimize", "maximize"]).optional().describe("Default: minimize"),
  target: z.number().optional().describe("No new configuration starts once one's mean over seeds reaches this"),
  ...ignoring(SERVICE_KEYS.metric),
});

const confirm = z.strictObject({
  top: z.int().min(1).describe("How many configurations get more seeds"),
  seeds: seeds.describe("The seeds that they get"),
});

const earlyTerminate = z.strictObject({
  type: z.enum(["hyperband", "asha"]).describe("Both mean asynchronous successive halving"),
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
  ...ignoring(SERVICE_KEYS.early_terminate),
});

/** What an experiment may set for itself, besides parameters. Null takes back what an earlier layer set. */
export const experimentSettings = {
  metric: z.union([metric, text]).nullish().describe("What picks a trial's best step and ranks configurations"),
  seeds: seeds.nullish().describe("Every configuration runs once with each. Default: [1]"),
  confirm: confirm.nullish().describe("After the search, run more seeds for the best configurations only"),
};

/** What holds for all experiments, and a profile may change. */
export const sweepSettings = {
  method: z.enum(["grid", "random", "sobol", "bayes"]).nullish().describe("Default: grid. bayes is TPE"),
  sampler_seed: z.int().nullish().describe("Seeds the search. Default: 0"),
  run_cap: z.int().min(1).nullish().describe("The most configurations that one experiment tries"),
  early_terminate: earlyTerminate.nullish().describe("Stop configurations that fall behind"),
  retries: z.int().min(0).nullish().describe("Further attempts after a crash. Default: 2"),
  timeout: z
    .union([z.number().positive(), text])
    .nullish()
    .describe("An attempt that is silent for this long has hung: seconds, or 90s, 10m, 2h, 1d. Default: 6h"),
  program: text.nullish().describe("The training script, relative to this file"),
  command: z.array(word).min(1).nullish().describe("The program and its arguments, run without a shell"),
  inputs: z
    .union([z.array(text), text])
    .nullish()
    .describe("Files, folders and globs that the command reads, relative to this file"),
};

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
  const profile = z.strictObject({ ...shared, ...sweepSettings, experiments });
  return z.strictObject({
    name: nameSetting,
    task: text.optional().describe("A built-in trainer, in place of command or program"),
    ...profile.shape,
    profile: text.nullish().describe("The profile to use without --profile"),
    profiles: z.record(z.string(), profile.nullable()).nullish().describe("Named overlays of this file"),
    report: reportSchema.nullish().describe("Which experiments make which rows and lines"),
    $schema: z.string().optional(),
    ...ignoring(SERVICE_KEYS.file),
  });
}
