// Tables and figures of the user's own: loading the modules that a sweep file names, and checking what they return.
import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { TopLevelSpec } from "vega-lite";
import { z } from "zod";
import { isModule, type ReportSpec } from "../spec/report.js";
import type { SweepRecord } from "../store/records.js";
import { InputError, messageOf } from "../support/errors.js";
import { resolveUserPath } from "../support/files/paths.js";
import { importModule } from "../task/module/files.js";
import type { FigureMaker, ReportContext, TableMaker } from "./context.js";
import { inHouseStyle } from "./figures/style.js";

/** By the name of the table or figure. */
export interface OwnMakers {
  tables: Map<string, TableMaker>;
  figures: Map<string, FigureMaker>;
}

const words = { caption: z.string().default(""), notes: z.array(z.string()).default([]) };

const column = z.strictObject({
  label: z.string(),
  group: z.string().optional(),
  align: z.enum(["left", "right"]).default("left"),
  fields: z.array(z.string()).min(1).optional(),
});

const cell = z.strictObject({
  text: z.string(),
  data: z.array(z.union([z.number(), z.string(), z.undefined()])).optional(),
  absent: z.boolean().optional(),
});

const row = z.strictObject({
  cells: z.array(cell),
  indented: z.boolean().optional(),
  ruled: z.boolean().optional(),
  caveat: z.string().optional(),
});

const tableSchema = z
  .strictObject({ ...words, columns: z.array(column).min(1), rows: z.array(row) })
  .refine(({ columns, rows }) => rows.every(({ cells }) => cells.length === columns.length), {
    message: "every row needs one cell for each column",
  });

const figureSchema = z.strictObject({ ...words, chart: z.record(z.string(), z.unknown()).optional() });

async function load<Content>(
  file: string,
  schema: z.ZodType<Content>,
): Promise<(context: ReportContext, spec: unknown) => Content> {
  if (!existsSync(file)) {
    throw new InputError(
      "the report names this module, but there is no such file. Correct the sweep file, and name it with --layout.",
      { file },
    );
  }
  const { default: make } = await importModule(file);
  if (typeof make !== "function") {
    throw new InputError("its default export must be a function that makes the table or figure.", { file });
  }
  return (context, spec) => {
    let made: unknown;
    try {
      made = make(context, spec);
    } catch (error) {
      const frame = (error as Error)?.stack?.split("\n").find((text) => text.includes(`${basename(file)}?`));
      const line = Number(/:(\d+):\d+\)?$/.exec(frame ?? "")?.[1]) || undefined;
      throw new InputError(messageOf(error), { file, line });
    }
    if (made instanceof Promise)
      throw new InputError("the function cannot be async. Await at the top of the module.", { file });
    const { data, error } = schema.safeParse(made);
    if (!error) return data;
    const [{ path, message }] = error.issues;
    throw new InputError(
      `in what the function returned${path.length > 0 ? `, at ${path.join(".")}` : ""}: ${message}.`,
      { file },
    );
  };
}

/** The folder that a stored sweep's modules are found from. A sweep that was imported has none. */
export function modulesFolder({ modules }: SweepRecord, dir: string): string | undefined {
  return modules === undefined ? undefined : resolve(dir, modules);
}

/** Paths start from `directory`, the sweep file's folder. */
export async function loadMakers({ tables = [], figures = [] }: ReportSpec, directory: string): Promise<OwnMakers> {
  const own: OwnMakers = { tables: new Map(), figures: new Map() };
  for (const { name, kind } of tables) {
    if (!isModule(kind)) continue;
    const make = await load(resolveUserPath(kind, directory), tableSchema);
    own.tables.set(name, (context, spec) => {
      const table = make(context, spec);
      return { ...table, caption: table.caption || name, notes: table.notes.concat(spec.note ?? []) };
    });
  }
  for (const { name, kind } of figures) {
    if (!isModule(kind)) continue;
    const make = await load(resolveUserPath(kind, directory), figureSchema);
    own.figures.set(name, (context, spec) => {
      const { caption, notes, chart } = make(context, spec);
      return {
        caption: caption || name,
        notes,
        chart: chart && inHouseStyle(context, chart as unknown as TopLevelSpec),
      };
    });
  }
  return own;
}
