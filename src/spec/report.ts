// The `report:` key of a sweep file: which experiments make which rows and lines, and which metrics which columns.
import { z } from "zod";
import { suggestion } from "../support/errors.js";

/** Files that every report writes, so that no table or figure may take their names. */
const RESERVED_NAMES = ["report", "results", "manifest", "comparisons", "selection", "provenance"];

const text = z.string().min(1);

const fileName = z
  .string()
  .regex(/^[A-Za-z0-9][A-Za-z0-9_-]*$/, "must be letters, digits, - and _ alone, since it names files")
  .describe("Names the files, such as NAME.tex");

const pick = {
  experiment: text,
  label: text.optional().describe("Default: the experiment's name"),
  where: z.record(z.string(), z.json()).optional().describe("Choose only among configurations with these values"),
};

const row = z.strictObject({
  ...pick,
  baseline: text.optional().describe("The experiment, or the label, of the row that this one is compared with"),
  reference: z.array(z.number().nullable()).optional().describe("Published figures, one a column; null for none"),
});

const digits = z.int().min(0).max(10).optional().describe("Decimal places");

const column = z.strictObject({
  metric: text,
  label: text.optional(),
  group: text.optional().describe("A heading over neighbouring columns"),
  digits,
});

const table = z.strictObject({
  name: fileName,
  caption: text.optional(),
  note: text.optional(),
  tau: z.number().optional().describe("A fixed threshold, in place of the best one by the experiment's metric"),
  settings: z.array(text).optional().describe("Parameters shown in each row, besides those that were searched"),
  digits,
  columns: z.array(column).min(1),
  compare: z.array(text).optional().describe("Metrics on which rows meet their baselines. Default: the last column's"),
  rows: z.array(row).min(1),
});

const line = z.strictObject({
  ...pick,
  style: z.enum(["solid", "dotted", "dashed", "dash-dot"]).optional(),
  reference: z.number().optional().describe("A published figure, quoted under the figure"),
});

const figure = z.strictObject({
  name: fileName,
  kind: z.enum(["thresholds", "family", "parameter", "steps"]),
  caption: text.optional(),
  x: text.optional().describe("thresholds: a metric in place of the threshold. parameter: the parameter"),
  y: text.optional().describe("A metric; for a family, with * where its number stands. Default: the experiment's"),
  x_label: text.optional(),
  y_label: text.optional(),
  tau: z.number().optional().describe("A fixed threshold for choosing each line's configuration"),
  lines: z.array(line).min(1),
});

const reference = z.strictObject({
  label: text.optional().describe("The heading over the published figures. Default: Published"),
  source: text.describe("Who published them"),
  data: text.optional().describe("The data that they were measured on"),
  data_aliases: z.array(text).optional().describe("Other names of the same data"),
});

const report = z.strictObject({
  title: text.optional(),
  reference: reference.optional(),
  labels: z.record(z.string(), text).optional().describe("How parameters and metrics are printed"),
  means: z
    .record(z.string(), z.array(text).min(1))
    .optional()
    .describe("Metrics that are the mean of others, so that resampling documents can recompute them"),
  alerts: z.record(z.string(), text).optional().describe("Metrics that should be 0, with what each counts"),
  tables: z.array(table).optional(),
  figures: z.array(figure).optional(),
});

export type ReportSpec = z.infer<typeof report>;
export type TableSpec = z.infer<typeof table>;
export type RowSpec = z.infer<typeof row>;
export type ColumnSpec = z.infer<typeof column>;
export type FigureSpec = z.infer<typeof figure>;
export type LineSpec = z.infer<typeof line>;

type Path = (string | number)[];
type Problem = { path: Path; message: string };

/** The positions of the other rows that a row's `baseline` could mean. A valid table has exactly one. */
export function baselineRows(rows: RowSpec[], index: number): number[] {
  const named = (key: "experiment" | "label"): number[] =>
    rows.flatMap((other, at) => (at !== index && other[key] === rows[index].baseline ? [at] : []));
  if (rows[index].baseline === undefined) return [];
  return named("experiment").length === 1 || named("label").length === 0 ? named("experiment") : named("label");
}

function* tableProblems({ rows, columns }: TableSpec, path: Path, hasSource: boolean): Generator<Problem> {
  for (const [index, { baseline, reference }] of rows.entries()) {
    const problem = (key: string, message: string): Problem => ({ path: [...path, "rows", index, key], message });
    const matches = baselineRows(rows, index).length;
    if (baseline !== undefined && matches === 0) {
      const others = rows.filter((_, at) => at !== index).map(({ experiment }) => experiment);
      yield problem("baseline", `"${baseline}" is no other row of this table. ${suggestion(baseline, others)}`.trim());
    }
    if (matches > 1) yield problem("baseline", `"${baseline}" fits ${matches} rows. Give one a label, and name that.`);
    if (reference && reference.length !== columns.length) {
      yield problem("reference", `needs ${columns.length} figures, one a column. Write null where there is none.`);
    }
    if (reference && !hasSource) yield problem("reference", "needs report.reference.source, to say whose it is.");
  }
}

function* figureProblems({ kind, x, y, lines }: FigureSpec, path: Path, hasSource: boolean): Generator<Problem> {
  if (kind === "parameter" && x === undefined) yield { path, message: "needs x, the parameter to draw against." };
  if ((kind === "family" || kind === "steps") && x !== undefined) {
    yield { path: [...path, "x"], message: `has no use in a figure of kind ${kind}. Did you mean x_label?` };
  }
  if (kind === "family" && y?.split("*").length !== 2) {
    yield { path, message: "needs y with one * where the number stands, such as test/recall_at_*." };
  }
  const quoting = lines.findIndex(({ reference }) => reference !== undefined);
  if (quoting >= 0 && !hasSource) {
    const message = "needs report.reference.source, to say whose it is.";
    yield { path: [...path, "lines", quoting, "reference"], message };
  }
}

function* problems({ tables = [], figures = [], reference }: ReportSpec): Generator<Problem> {
  // Case is ignored because some file systems ignore it.
  const taken = new Set(RESERVED_NAMES);
  for (const [key, items] of Object.entries({ tables, figures })) {
    for (const [index, item] of items.entries()) {
      const name = item.name.toLowerCase();
      if (taken.has(name)) yield { path: [key, index, "name"], message: `"${item.name}" is taken. Choose another.` };
      taken.add(name);
      if ("rows" in item) yield* tableProblems(item, [key, index], reference !== undefined);
      else yield* figureProblems(item, [key, index], reference !== undefined);
    }
  }
}

export const reportSchema = report.superRefine((spec, context) => {
  for (const problem of problems(spec)) context.addIssue({ code: "custom", ...problem });
});

/** Every experiment that the report names, with its path under `report:`, so that a misspelt one gets its line. */
export function experimentsNamed({ tables = [], figures = [] }: ReportSpec): { name: string; path: Path }[] {
  const named = (picks: { experiment: string }[], path: Path): { name: string; path: Path }[] =>
    picks.map(({ experiment }, index) => ({ name: experiment, path: [...path, index, "experiment"] }));
  return [
    ...tables.flatMap(({ rows }, index) => named(rows, ["tables", index, "rows"])),
    ...figures.flatMap(({ lines }, index) => named(lines, ["figures", index, "lines"])),
  ];
}
