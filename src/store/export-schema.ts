// What an export must hold to be imported. Keys that it does not know are passed over.

import { z } from "zod";
import { reportSchema } from "../spec/report.js";
import {
  countsSchema as counts,
  dataSourceSchema,
  metricSchema as metric,
  summarySchema,
  variantShape,
} from "../task/schemas.js";
import { variantName } from "../task/variants.js";
import { TRIAL_STATES } from "./records.js";

const metrics = z.record(z.string(), z.number().nullable());
const id = z.string().regex(/^[\w-]{1,64}$/, "must be letters and digits alone, since it names files");

export const sweepSchema = z.object({
  name: z.string().min(1),
  command: z.array(z.string()),
  version: z.string(),
  experiments: z
    .array(
      z.object({
        name: z.string(),
        metric: metric.optional(),
        objectives: z.array(metric).optional(),
        folds: z.int().min(2).optional(),
        resources: z
          .object({ gpus: z.number(), cpus: z.number(), memoryBytes: z.number(), tags: z.array(z.string()) })
          .partial()
          .optional(),
        varied: z.array(z.string()).optional(),
        after: z.array(z.string()).optional(),
        seed_parameter: z.string().optional(),
        set: z.array(z.string()).optional(),
        search: z.object({ sampling: z.string(), pruning: z.string(), fixed: z.literal(true).optional() }).optional(),
      }),
    )
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "must have different names"),
  report: reportSchema.optional(),
});

const beforeVariants = {
  id,
  experiment: z.string(),
  params: z.record(z.string(), z.unknown()),
  seed: z.int(),
  fold: z.int().min(0).optional(),
  lineage: z.object({ member: z.int(), generation: z.int(), parent: id.optional() }).optional(),
  state: z.enum(TRIAL_STATES),
  attempts: z.int().min(0),
  metrics,
  best_step: z.number().optional(),
  summary: summarySchema.optional(),
};

const afterVariants = {
  counts: counts.optional(),
  task: z.object({ kind: z.string(), version: z.int() }),
  steps: z.array(z.object({ step: z.number(), metrics })),
  sources: z.array(dataSourceSchema),
  training_id: id.optional(),
  runtime: z.object({ backend: z.string(), device: z.string(), versions: z.record(z.string(), z.string()) }).optional(),
  git: z.object({ commit: z.string(), dirty: z.boolean(), changed: z.array(z.string()).optional() }).optional(),
  packages: z.record(z.string(), z.string()).optional(),
  request: id.optional(),
  reads: z
    .array(z.union([z.string(), z.tuple([z.string(), z.record(z.string().regex(/^[a-z]/), z.string())])]))
    .optional(),
  worker: z.string().optional(),
  seconds: z.number().min(0).optional(),
  error: z.string().optional(),
};

const trialSchemas = new Map<string | undefined, z.ZodObject>();

/** Its keys depend on the name of the trial's variants. */
export function trialSchemaFor(trial: object): z.ZodObject {
  const name = variantName(trial);
  if (!trialSchemas.has(name)) {
    const variants = variantShape(name, { metrics, counts: counts.optional() });
    trialSchemas.set(name, z.object({ ...beforeVariants, ...variants, ...afterVariants }));
  }
  return trialSchemas.get(name) as z.ZodObject;
}
