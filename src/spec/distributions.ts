// W&B's distributions, by the names and keys of its schema, each reduced to one of the search's few.
import { z } from "zod";
import type { Distribution } from "../search/space.js";

const bounds = { min: z.number(), max: z.number() };
const positiveBounds = { min: z.number().positive(), max: z.number().positive() };
const bell = { mu: z.number().default(0), sigma: z.number().positive().default(1) };
/** Beyond these, the quantile function is no longer accurate. */
const shape = z.number().min(0.01).max(10_000).default(1);
const shapes = { a: shape, b: shape };
const step = { q: z.number().positive().default(1).describe("Values are rounded to multiples of q") };

export interface Family {
  schema: z.ZodObject;
  reduce(settings: unknown): Distribution;
  /** For a family whose bounds are exponents: its twin that takes the values themselves. */
  twin?: string;
}

function family<Shape extends z.ZodRawShape>(
  keys: Shape,
  reduce: (settings: z.output<z.ZodObject<Shape>>) => Distribution,
  twin?: string,
): Family {
  return { schema: z.strictObject(keys), reduce, twin };
}

function exponents({ min, max }: { min: number; max: number }): Extract<Distribution, { min: number; q?: number }> {
  return { distribution: "log_uniform", min: Math.exp(min), max: Math.exp(max) };
}

export const FAMILIES: ReadonlyMap<string, Family> = new Map(
  Object.entries({
    int_uniform: family({ min: z.int(), max: z.int() }, (range) => ({ distribution: "int_uniform", ...range })),
    uniform: family(bounds, (range) => ({ distribution: "uniform", ...range })),
    q_uniform: family({ ...bounds, ...step }, (range) => ({ distribution: "uniform", ...range })),
    log_uniform: family(bounds, exponents, "log_uniform_values"),
    log_uniform_values: family(positiveBounds, (range) => ({ distribution: "log_uniform", ...range })),
    q_log_uniform: family(
      { ...bounds, ...step },
      (range) => ({ ...range, ...exponents(range) }),
      "q_log_uniform_values",
    ),
    q_log_uniform_values: family({ ...positiveBounds, ...step }, (range) => ({
      distribution: "log_uniform",
      ...range,
    })),
    // log(1/x) is uniform exactly when log(x) is, so the inverse forms differ only in how their bounds are written.
    inv_log_uniform: family(bounds, ({ min, max }) => exponents({ min: -max, max: -min }), "inv_log_uniform_values"),
    inv_log_uniform_values: family(positiveBounds, (range) => ({ distribution: "log_uniform", ...range })),
    normal: family(bell, (curve) => ({ distribution: "normal", ...curve })),
    q_normal: family({ ...bell, ...step }, (curve) => ({ distribution: "normal", ...curve })),
    log_normal: family(bell, (curve) => ({ distribution: "log_normal", ...curve })),
    q_log_normal: family({ ...bell, ...step }, (curve) => ({ distribution: "log_normal", ...curve })),
    beta: family(shapes, (curve) => ({ distribution: "beta", ...curve })),
    q_beta: family({ ...shapes, ...step }, (curve) => ({ distribution: "beta", ...curve })),
  }),
);

export const constantSchema = z.strictObject({
  value: z.unknown().describe("The one value"),
  distribution: z.enum(["constant"]).optional(),
});

export const categoricalSchema = z.strictObject({
  values: z.array(z.unknown()).min(1).describe("The values to choose from"),
  probabilities: z.array(z.number().min(0)).optional().describe("One for each value; they add up to 1"),
  distribution: z.enum(["categorical", "categorical_w_probabilities"]).optional(),
});
