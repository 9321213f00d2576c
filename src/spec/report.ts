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

const TABLE_KINDS = ["scores", "ancestry"] as const;
const LINE_KINDS = ["thresholds", "family", "parameter", "steps"] as const;
/** These draw every experiment that suits them, unless `lines` names some. */
const SEARCH_KINDS = ["history", "importance", "scatter", "pareto", "lineage"] as const;
const FIGURE_KINDS = [...LINE_KINDS, ...SEARCH_KINDS] as const;

const modulePath = z.string().regex(/\.[cm]?js$/, { abort: true });
const options = z.record(z.string(), z.json()).optional().describe("Anything, for a module of your own to read");

const pick = {
  experiment: text,
  label: text.optional().describe("Default: the experiment's name"),
  where: z.record(z.string(), z.json()).optional().describe("Choose only among configurations with these values"),
};

const fixed = {
  variant: z.number().optional().describe("A fixed variant, in place of the best one by the experiment's metric"),
  tau: z.number().optional().describe("The same as variant, by the name of the built-in task's threshold"),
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
  kind: z
    .union([z.enum(TABLE_KINDS), modulePath])
    .optional()
    .describe("A built-in kind, or the path of your own module. Default: scores"),
  options,
  caption: text.optional(),
  note: text.optional(),
  ...fixed,
  settings: z.array(text).optional().describe("Parameters shown in each row, besides those that were searched"),
  choose_on: z
    .enum(["same-fold", "other-folds"])
    .optional()
    .describe("With folds: whose scores choose a fold's settings. Default: same-fold if a column is of a test split"),
  digits,
  columns: z.array(column).min(1).optional(),
  compare: z.array(text).optional().describe("Metrics on which rows meet their baselines. Default: the last column's"),
  rows: z.array(row).min(1).optional(),
});

const line = z.strictObject({
  ...pick,
  style: z.enum(["solid", "dotted", "dashed", "dash-dot"]).optional(),
  reference: z.number().optional().describe("A published figure, quoted under the figure"),
});

const figure = z.strictObject({
  name: fileName,
  kind: z.union([z.enum(FIGURE_KINDS), modulePath]).describe("A built-in kind, or the path of your own module"),
  options,
  caption: text.optional(),
  x: text
    .optional()
    .describe("thresholds, pareto: a metric. parameter: the parameter. scatter: either. history: trials or time"),
  y: text.optional().describe("A metric; for a family, with * where its number stands. Default: the experiment's"),
  x_label: text.optional(),
  y_label: text.optional(),
  ...fixed,
  lines: z.array(line).min(1).optional(),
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
export type TableKind = (typeof TABLE_KINDS)[number];
export type LineKind = (typeof LINE_KINDS)[number];
export type FigureKind = (typeof FIGURE_KINDS)[number];
/** `key` names one configuration. Only the default layout sets it. */
export type RowSpec = z.infer<typeof row> & { key?: string };
export type LineSpec = z.infer<typeof line> & { key?: string };
export type ColumnSpec = z.infer<typeof column>;
export type TableSpec = Omit<z.infer<typeof table>, "rows"> & { rows: RowSpec[]; columns: ColumnSpec[] };
export type FigureSpec = Omit<z.infer<typeof figure>, "lines"> & { lines: LineSpec[] };

export type FixedVariant = Pick<TableSpec, keyof typeof fixed>;

export function fixedVariant({ variant, tau }: FixedVariant): number | undefined {
  return variant ?? tau;
}

export function isModule(kind: string | undefined): kind is string {
  return modulePath.safeParse(kind).success;
}

type Path = (string | number)[];
type Problem = { path: Path; message: string };

/** The positions of the other rows that a row's `baseline` could mean. A valid table has exactly one. */
export function baselineRows(rows: RowSpec[], index: number): number[] {
  const named = (key: "experiment" | "label"): number[] =>
    rows.flatMap((other, at) => (at !== index && other[key] === rows[index].baseline ? [at] : []));
  if (rows[index].baseline === undefined) return [];
  return named("experiment").length === 1 || named("label").length === 0 ? named("experiment") : named("label");
}

function* tableProblems(spec: z.infer<typeof table>, path: Path, hasSource: boolean): Generator<Problem> {
  const { kind = "scores", rows = [], columns = [] } = spec;
  if (kind === "scores" && columns.length === 0) yield { path, message: "needs columns, such as [{metric: loss}]." };
  if (kind === "scores" && rows.length === 0) yield { path, message: "needs rows, such as [{experiment: default}]." };
  if (kind === "ancestry" && rows.length !== 1) yield { path, message: "needs one row, to name its experiment." };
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

function* figureProblems(spec: z.infer<typeof figure>, path: Path, hasSource: boolean): Generator<Problem> {
  const { kind, x, y, lines = [] } = spec;
  if (lines.length === 0 && LINE_KINDS.some((each) => each === kind)) {
    yield { path, message: "needs lines, such as [{experiment: default}]." };
  }
  if ((kind === "parameter" || kind === "scatter") && x === undefined) {
    yield { path, message: "needs x, the parameter to draw against." };
  }
  if (kind === "history" && x !== undefined && x !== "trials" && x !== "time") {
    yield { path: [...path, "x"], message: "must be trials or time in a figure of kind history." };
  }
  if (["family", "steps", "importance", "lineage"].includes(kind) && x !== undefined) {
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
    }
  }
  for (const [index, item] of tables.entries()) yield* tableProblems(item, ["tables", index], reference !== undefined);
  for (const [index, item] of figures.entries())
    yield* figureProblems(item, ["figures", index], reference !== undefined);
}

export const reportSchema = report.superRefine((spec, context) => {
  for (const problem of problems(spec)) context.addIssue({ code: "custom", ...problem });
});

/** Every experiment that the report names, with its path under `report:`, so that a misspelt one gets its line. */
export function experimentsNamed({ tables = [], figures = [] }: ReportSpec): { name: string; path: Path }[] {
  const named = (picks: { experiment: string }[], path: Path): { name: string; path: Path }[] =>
    picks.map(({ experiment }, index) => ({ name: experiment, path: [...path, index, "experiment"] }));
  return [
    ...tables.flatMap(({ rows = [] }, index) => named(rows, ["tables", index, "rows"])),
    ...figures.flatMap(({ lines = [] }, index) => named(lines, ["figures", index, "lines"])),
  ];
}
