// The JSON Schema that editors use for sweep files. `npm run schema` writes it to sweep.schema.json.
import { z } from "zod";
import { categoricalSchema, constantSchema, FAMILIES } from "./distributions.js";
import { ANCHOR_HOLDER, fileSchema } from "./schema.js";

export function sweepJsonSchema(): z.core.JSONSchema.BaseSchema {
  const when = z
    .record(z.string(), z.unknown())
    .optional()
    .describe("It exists only where these parameters have these values");
  const parameter: z.ZodType = z.lazy(() =>
    z.union([
      z.union([z.number(), z.string(), z.boolean(), z.null()]).describe("One value"),
      z.array(z.unknown()).min(1).describe("The values to choose from"),
      constantSchema.extend({ when }),
      categoricalSchema.extend({ when }),
      z
        .strictObject({ min: z.number(), max: z.number(), q: z.number().positive().optional(), when })
        .describe("Integers if both ends are written as integers, else uniform"),
      ...[...FAMILIES].map(([name, { schema }]) => schema.extend({ distribution: z.literal(name), when })),
      z.strictObject({ parameters: z.record(z.string(), parameter), when }).describe("A group, passed as one object"),
    ]),
  );
  // Draft 7 is the one that editors support in full.
  const schema = z.toJSONSchema(fileSchema(parameter), { io: "input", target: "draft-7" });
  return { title: "Sweep file", ...schema, patternProperties: { [ANCHOR_HOLDER.source]: {} } };
}
