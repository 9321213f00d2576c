// The rows that a sweep file asks for, each with its chosen configuration.
import { baselineRows, type RowSpec, type TableSpec } from "../../spec/report.js";
import type { Json } from "../../support/json.js";
import type { CountedScore } from "../bootstrap.js";
import type { Context } from "../context.js";
import { type Choice, metricAt, resultAt, type Selection, select } from "../selection.js";
import { experimentOf, own } from "../study.js";

export interface SelectedRow {
  spec: RowSpec;
  label: string;
  /** A name that stands without its table: "Span scoring + soft target" for "+ soft target". */
  name: string;
  selection: Selection;
  choice?: Choice;
  baseline?: SelectedRow;
}

export interface SelectedTable {
  spec: TableSpec;
  heading: string;
  rows: SelectedRow[];
}

export function selectRows({ study }: Context, spec: TableSpec, heading: string): SelectedTable {
  const rows = spec.rows.map((row): SelectedRow => {
    const selection = select(experimentOf(study, row.experiment), { where: row.where, tau: spec.tau });
    const label = row.label ?? row.experiment;
    return { spec: row, label, name: label, selection, choice: selection.ranking[0] };
  });
  for (const [index, row] of rows.entries()) {
    row.baseline = rows[baselineRows(spec.rows, index)[0]];
    if (row.baseline && /^[+−–-] /.test(row.label)) row.name = `${row.baseline.name} ${row.label}`;
  }
  return { spec, heading, rows };
}

/** The finite values of a metric over the chosen seeds. */
export function scoresOf({ trials, tau }: Choice, metric: string): CountedScore[] {
  return trials.flatMap((trial) => {
    const value = metricAt(trial, metric, tau);
    if (typeof value !== "number" || !Number.isFinite(value)) return [];
    return { value, counts: resultAt(trial, tau)?.counts ?? trial.counts };
  });
}

/** A parameter of a row. `tau` is the chosen threshold, and never the list that was scored. */
export function settingOf({ choice, selection: { candidates } }: SelectedRow, name: string): Json | undefined {
  const configuration = choice?.configuration ?? (candidates.length === 1 ? candidates[0] : undefined);
  const value = own(configuration?.params, name);
  return name === "tau" ? (choice?.tau ?? (Array.isArray(value) ? undefined : value)) : value;
}

/** The settings worth showing: those asked for, and any that was chosen. */
export function settingNames(table: TableSpec, rows: SelectedRow[]): string[] {
  const searched = rows.flatMap(({ selection }) => selection.experiment.searched);
  const threshold = table.tau === undefined && rows.some(({ choice }) => choice?.tau !== undefined) ? ["tau"] : [];
  const names = new Set([...(table.settings ?? []), ...searched, ...threshold]);
  return [...names].filter((name) => rows.some((row) => settingOf(row, name) !== undefined));
}
