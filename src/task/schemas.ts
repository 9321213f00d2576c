// What a user's task or program may hand over. An import checks the same shapes, so whatever is stored also imports.
import { z } from "zod";

export const summarySchema = z.enum(["best", "last", "mean"]);

export const metricSchema = z.object({
  name: z.string(),
  goal: z.enum(["minimize", "maximize"]),
  summary: summarySchema.optional(),
});

export const countsSchema = z.record(z.string(), z.array(z.tuple([z.number(), z.number(), z.number(), z.number()])));

export const dataSourceSchema = z.object({
  role: z.string(),
  name: z.string(),
  sha256: z.string(),
  credit: z.string().optional(),
  generated: z.boolean().optional(),
  dropped: z.record(z.string(), z.number()).optional(),
});

/** The fields that hold a result's variants, which differ in the setting `name`. */
export function variantShape(name: string | undefined, scores: z.ZodRawShape): z.ZodRawShape {
  return name ? { [name]: z.number(), [`by_${name}`]: z.array(z.object({ [name]: z.number(), ...scores })) } : {};
}
