// A table of scores: each row's mean ± SD over seeds, its settings, and the published figures beside it.

import { foldsOf } from "../../scoring/folds.js";
import { type Choice, lengthOf, metricAt, summaryOf } from "../../scoring/selection.js";
import type { ColumnSpec, TableSpec } from "../../spec/report.js";
import { distinct } from "../../support/collections.js";
import { canonicalJson, type Json } from "../../support/json.js";
import { hasIdenticalSeeds } from "../caveats.js";
import { type Cell, type Column, NO_VALUE, type TableContent } from "../content.js";
import { describeReference, type ReportContext } from "../context.js";
import { formatNumber, formatSetting, scoreFormatter, settingFormatter } from "../wording.js";
import { rowCaveats, tableNotes } from "./notes.js";
import { type SelectedRow, type SelectedTable, selectRows, settingNames, settingsOf } from "./rows.js";

interface FilledColumn {
  column: Column;
  cells: Cell[];
}

type Format = (value: number) => string;

/** Prints a metric's values alike throughout a table, differences included. */
export function formatterOf(spec: TableSpec, choices: (Choice | undefined)[], metric: string): Format {
  const fixed = spec.columns.find((column) => column.metric === metric)?.digits ?? spec.digits;
  if (fixed !== undefined) return (value) => formatNumber(value, fixed);
  const summaries = choices.flatMap((choice) => (choice && summaryOf(choice, metric)) ?? []);
  return scoreFormatter(
    summaries.map(({ mean }) => mean),
    summaries.flatMap(({ sd }) => sd ?? []),
  );
}

export function scoreCell(choice: Choice, metric: string, format: Format): Cell {
  const summary = summaryOf(choice, metric);
  if (!summary) {
    const reported = choice.trials.some((trial) => metricAt(trial, metric, choice.variant) !== undefined);
    return { text: reported ? "not finite" : "missing", absent: true };
  }
  const { mean, sd, n, identical } = summary;
  const spread = sd === undefined ? "" : ` ± ${format(sd)}`;
  // Folds differ in how hard they are, so a mean of some must not pass for a mean of all.
  const [folds, planned] = [foldsOf(choice.trials).length, foldsOf(choice.configuration.trials).length];
  const fewer = n < choice.trials.length && !identical ? ` (n=${n})` : "";
  return {
    text: `${format(mean)}${spread}${folds < planned ? ` (${folds} of ${planned} folds)` : fewer}`,
    data: [mean, sd, n],
  };
}

/** One cell for each list of values. A list whose values differ holds the choices of several folds. */
export function settingCells(lists: Json[][]): Cell[] {
  const format = settingFormatter(lists.flat());
  return lists.map((values) => {
    if (values.length === 0) return NO_VALUE;
    const texts = distinct(values.toSorted((a, b) => Number(a) - Number(b) || 0).map(format));
    const value = texts.length > 1 ? values : values[0];
    return {
      text: texts.join(" / "),
      data: [typeof value === "number" || typeof value === "string" ? value : canonicalJson(value)],
    };
  });
}

function seedsCell({ choice, selection }: SelectedRow): Cell {
  if (!choice) return NO_VALUE;
  const [scored, planned] = [choice.trials.length, choice.configuration.trials.length];
  const [folds, seeds] = [foldsOf(choice.trials).length, new Set(choice.trials.map(({ seed }) => seed)).size];
  const used = hasIdenticalSeeds(selection, choice) ? Math.max(1, folds) : scored;
  const whole = folds > 0 && scored === folds * seeds ? `${folds} × ${used / folds}` : `${used}`;
  return { text: scored < planned ? `${used} of ${planned}` : whole, data: [used, planned] };
}

/** Only where rows trained for different lengths. */
function lengthColumns(context: ReportContext, rows: SelectedRow[]): FilledColumn[] {
  const cells = rows.map(({ choice, selection }): Cell => {
    const length = choice && lengthOf(choice, selection.experiment.metric?.name);
    return length ? { text: distinct(length).map(formatSetting).join("–"), data: length } : NO_VALUE;
  });
  if (distinct(cells.filter(({ absent }) => !absent).map(({ text }) => text)).length < 2) return [];
  return [{ column: { label: `Last ${context.label("step")}`, align: "right", fields: ["least", "most"] }, cells }];
}

function lineageColumns(rows: SelectedRow[]): FilledColumn[] {
  const places = rows.map(({ choice }) => choice?.configuration.lineage);
  return (places.some(Boolean) ? (["member", "generation"] as const) : []).map((part) => ({
    column: { label: part, align: "right" },
    cells: settingCells(places.map((place) => (place ? [place[part]] : []))),
  }));
}

function referenceColumns(context: ReportContext, { spec, rows }: SelectedTable): FilledColumn[] {
  const group = describeReference(context).heading;
  const labels = spec.columns.map(({ label, metric }) => label ?? context.label(metric));
  return spec.columns.flatMap((column, index) => {
    const values = rows.map((row) => row.spec.reference?.[index] ?? undefined);
    const given = values.filter((value) => value !== undefined);
    if (given.length === 0) return [];
    // As they were published, but for the trailing zeros that YAML drops.
    const digits = Math.max(...given.map((value) => /\.(\d+)$/.exec(String(value))?.[1].length ?? 0), spec.digits ?? 0);
    const cells = values.map((value) =>
      value === undefined ? NO_VALUE : { text: formatNumber(value, Math.min(digits, 20), 2), data: [value] },
    );
    const repeated = labels.indexOf(labels[index]) !== labels.lastIndexOf(labels[index]);
    const label = repeated && column.group ? `${column.group} ${labels[index]}` : labels[index];
    return { column: { label, group, align: "right" as const }, cells };
  });
}

export function scoreTable(context: ReportContext, asked: TableSpec): TableContent {
  const table = selectRows(context, asked);
  const { spec, rows } = table;
  const caveats = rows.map((row) => rowCaveats(context, table, row));
  const settingColumn = (name: string): FilledColumn => ({
    column: { label: context.label(name), align: "right" },
    cells: settingCells(rows.map((row) => settingsOf(row, name))),
  });
  const scoreColumn = ({ metric, label, group }: ColumnSpec): FilledColumn => {
    const format = formatterOf(
      spec,
      rows.map(({ choice }) => choice),
      metric,
    );
    return {
      column: { label: label ?? context.label(metric), group, align: "right", fields: ["mean", "sd", "n"] },
      cells: rows.map(({ choice, selection }) =>
        choice ? scoreCell(choice, metric, format) : { text: selection.absence ?? "", absent: true },
      ),
    };
  };
  const references = referenceColumns(context, table);
  const filled: FilledColumn[] = [
    {
      column: { label: "Model", align: "left" },
      cells: rows.map(({ label, name }, at) => ({ text: caveats[at].length > 0 ? `${label} †` : label, data: [name] })),
    },
    ...lineageColumns(rows),
    ...settingNames(spec, rows).map(settingColumn),
    {
      column: { label: "n", align: "right", fields: ["used", "planned"] },
      cells: rows.map(seedsCell),
    },
    ...lengthColumns(context, rows),
    ...spec.columns.map(scoreColumn),
    ...references,
  ];
  const isVariant = (row: SelectedRow | undefined): boolean => row !== undefined && row.name !== row.label;
  return {
    caption: spec.name,
    columns: filled.map(({ column }) => column),
    rows: rows.map((row, at) => ({
      cells: filled.map(({ cells }) => cells[at]),
      caveat: caveats[at].join("; "),
      indented: isVariant(row),
      ruled: at > 0 && !isVariant(row) && (isVariant(rows[at - 1]) || isVariant(rows[at + 1])),
    })),
    notes: [
      ...tableNotes(context, table),
      ...(references.length > 0 ? [describeReference(context).note] : []),
      ...(spec.note ? [spec.note] : []),
      ...rows.flatMap(({ name }, at) => (caveats[at].length > 0 ? `† ${name}: ${caveats[at].join("; ")}.` : [])),
    ],
  };
}
