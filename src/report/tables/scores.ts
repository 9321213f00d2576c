// A table of scores: each row's mean ± SD over seeds, its settings, and the published figures beside it.
import type { ColumnSpec } from "../../spec/report.js";
import { canonicalJson } from "../../support/json.js";
import { alertsOf, caveatsOf, explainAbsence, nameSeeds } from "../caveats.js";
import { type Cell, type Column, NO_VALUE, type Table } from "../content.js";
import { type Context, describeReference, labelOf } from "../context.js";
import { metricAt } from "../selection.js";
import { mean, variance } from "../statistics.js";
import { digitsFor, distinct, formatNumber, formatSetting } from "../wording.js";
import { type SelectedRow, type SelectedTable, scoresOf, settingNames, settingOf } from "./rows.js";

interface FilledColumn {
  column: Column;
  cells: Cell[];
}

/** Prints a metric's values alike throughout a table, differences included. */
export function formatterOf({ spec, rows }: SelectedTable, metric: string): (value: number) => string {
  const fixed = spec.columns.find((column) => column.metric === metric)?.digits ?? spec.digits;
  const means = rows.map(({ choice }) => mean(choice ? scoresOf(choice, metric).map(({ value }) => value) : []));
  const digits = fixed ?? digitsFor(means);
  return (value) => formatNumber(value, digits, fixed === undefined);
}

function scoreCell({ choice, selection }: SelectedRow, metric: string, format: (value: number) => string): Cell {
  if (!choice) return { text: selection.absence ?? "", absent: true };
  const values = scoresOf(choice, metric).map(({ value }) => value);
  if (values.length === 0) {
    const reported = choice.trials.some((trial) => metricAt(trial, metric, choice.tau) !== undefined);
    return { text: reported ? "not finite" : "missing", absent: true };
  }
  const sd = values.length > 1 ? Math.sqrt(variance(values)) : undefined;
  const spread = sd === undefined ? "" : ` ± ${format(sd)}`;
  const fewer = values.length < choice.trials.length ? ` (n=${values.length})` : "";
  return { text: `${format(mean(values))}${spread}${fewer}`, data: [mean(values), sd, values.length] };
}

function settingColumn(context: Context, rows: SelectedRow[], name: string): FilledColumn {
  const cells = rows.map((row): Cell => {
    const value = settingOf(row, name);
    if (value === undefined) return NO_VALUE;
    return {
      text: formatSetting(value),
      data: [typeof value === "number" || typeof value === "string" ? value : canonicalJson(value)],
    };
  });
  return { column: { label: labelOf(context, name), align: "right" }, cells };
}

function seedsCell({ choice }: SelectedRow): Cell {
  if (!choice) return NO_VALUE;
  const [used, planned] = [choice.trials.length, choice.configuration.trials.length];
  return { text: used < planned ? `${used} of ${planned}` : `${used}`, data: [used, planned] };
}

function referenceColumns(context: Context, { spec, rows }: SelectedTable): FilledColumn[] {
  const group = describeReference(context).heading;
  const labels = spec.columns.map(({ label, metric }) => label ?? labelOf(context, metric));
  return spec.columns.flatMap((column, index) => {
    const values = rows.map((row) => row.spec.reference?.[index] ?? undefined);
    const given = values.filter((value) => value !== undefined);
    if (given.length === 0) return [];
    // As they were published, but for the trailing zeros that YAML drops.
    const digits = Math.max(...given.map((value) => /\.(\d+)$/.exec(String(value))?.[1].length ?? 0), spec.digits ?? 0);
    const cells = values.map((value) =>
      value === undefined ? NO_VALUE : { text: formatNumber(value, digits, true), data: [value] },
    );
    const repeated = labels.indexOf(labels[index]) !== labels.lastIndexOf(labels[index]);
    const label = repeated && column.group ? `${column.group} ${labels[index]}` : labels[index];
    return { column: { label, group, align: "right" as const }, cells };
  });
}

function rowCaveats(context: Context, { spec }: SelectedTable, { selection, choice }: SelectedRow): string[] {
  if (!choice) return [explainAbsence(selection, spec.tau) ?? []].flat();
  const gaps = spec.columns.flatMap(({ metric }) => {
    const seeds = choice.trials.filter((trial) => !Number.isFinite(metricAt(trial, metric, choice.tau)));
    if (seeds.length === 0 || seeds.length === choice.trials.length) return [];
    return `no finite ${metric} from ${nameSeeds(seeds)}`;
  });
  return [...caveatsOf(selection), ...gaps, ...alertsOf(choice, context.spec.alerts)];
}

function methodNote({ spec, rows }: SelectedTable): string {
  const metrics = distinct(rows.flatMap(({ selection }) => selection.experiment.metric?.name ?? []));
  const threshold = spec.tau === undefined ? "" : ` Models with a threshold are scored at τ=${spec.tau}.`;
  if (metrics.length === 0) return `Mean ± SD over n seeds.${threshold}`;
  const bias = spec.columns.some(({ metric }) => metrics.includes(metric)) ? ", so its own column is optimistic" : "";
  return `Mean ± SD over n seeds. Settings were chosen by the mean of ${metrics.join(" or ")}${bias}.${threshold}`;
}

export function scoreTable(context: Context, table: SelectedTable): Table {
  const { spec, rows, heading } = table;
  const caveats = rows.map((row) => rowCaveats(context, table, row));
  const scoreColumn = ({ metric, label, group }: ColumnSpec): FilledColumn => {
    const format = formatterOf(table, metric);
    return {
      column: { label: label ?? labelOf(context, metric), group, align: "right", fields: ["mean", "sd", "n"] },
      cells: rows.map((row) => scoreCell(row, metric, format)),
    };
  };
  const references = referenceColumns(context, table);
  const filled: FilledColumn[] = [
    {
      column: { label: "Model", align: "left" },
      cells: rows.map(({ label, name }, at) => ({ text: caveats[at].length > 0 ? `${label} †` : label, data: [name] })),
    },
    ...settingNames(spec, rows).map((name) => settingColumn(context, rows, name)),
    { column: { label: "n", align: "right", fields: ["used", "planned"] }, cells: rows.map(seedsCell) },
    ...spec.columns.map(scoreColumn),
    ...references,
  ];
  const isVariant = (row: SelectedRow | undefined): boolean => row !== undefined && row.name !== row.label;
  return {
    name: spec.name,
    heading,
    caption: spec.caption ?? spec.name,
    columns: filled.map(({ column }) => column),
    rows: rows.map((row, at) => ({
      cells: filled.map(({ cells }) => cells[at]),
      caveat: caveats[at].join("; "),
      indented: isVariant(row),
      ruled: at > 0 && !isVariant(row) && (isVariant(rows[at - 1]) || isVariant(rows[at + 1])),
    })),
    notes: [
      methodNote(table),
      ...(references.length > 0 ? [describeReference(context).note] : []),
      ...(spec.note ? [spec.note] : []),
      ...rows.flatMap(({ name }, at) => (caveats[at].length > 0 ? `† ${name}: ${caveats[at].join("; ")}.` : [])),
    ],
  };
}
