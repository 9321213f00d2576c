// The rows that a sweep file asks for, each with its chosen configuration.

import { crossValidated, type FoldRule, ruleFor } from "../../scoring/folds.js";
import type { Choice, Selection } from "../../scoring/selection.js";
import { baselineRows, type RowSpec, type TableSpec } from "../../spec/report.js";
import { own } from "../../support/collections.js";
import type { Json } from "../../support/json.js";
import type { ReportContext } from "../context.js";

export interface SelectedRow {
  spec: RowSpec;
  label: string;
  /** A name that stands without its table: "ResNet + smoothing" for "+ smoothing". */
  name: string;
  selection: Selection;
  choice?: Choice;
  /** Set where the choice was made fold by fold. */
  rule?: FoldRule;
  baseline?: SelectedRow;
}

export interface SelectedTable {
  spec: TableSpec;
  rows: SelectedRow[];
}

export function selectRows(context: ReportContext, spec: TableSpec): SelectedTable {
  const reported = [...spec.columns.map(({ metric }) => metric), ...(spec.compare ?? [])];
  const rows = spec.rows.map((row): SelectedRow => {
    const selection = context.select(row.experiment, { ...row, tau: spec.tau });
    const label = row.label ?? row.experiment;
    const rule = spec.choose_on ?? ruleFor(selection.experiment, reported);
    const choice = crossValidated(selection, rule, spec.tau);
    // With one fold finished, there is no other to choose by.
    const absence = selection.absence ?? (choice ? undefined : "unfinished");
    return { spec: row, label, name: label, selection: { ...selection, absence }, choice, rule: choice?.folds && rule };
  });
  for (const [index, row] of rows.entries()) {
    row.baseline = rows[baselineRows(spec.rows, index)[0]];
    if (row.baseline && /^[+−–-] /.test(row.label)) row.name = `${row.baseline.name} ${row.label}`;
  }
  return { spec, rows };
}

/** `tau` is the chosen threshold, and never the list that was scored. */
export function settingOf({ configuration, tau }: Omit<Choice, "trials">, name: string): Json | undefined {
  const value = own(configuration.params, name);
  return name === "tau" ? (tau ?? (Array.isArray(value) ? undefined : value)) : value;
}

/** A row's values of a parameter: one or none, unless it was chosen for each fold. */
export function settingsOf({ choice, selection: { candidates } }: SelectedRow, name: string): Json[] {
  const unscored = candidates.length === 1 ? [{ configuration: candidates[0] }] : [];
  const choices = choice ? (choice.folds ?? [choice]) : unscored;
  return choices.map((each) => settingOf(each, name)).filter((value) => value !== undefined);
}

/** The settings worth showing: those asked for, and any that was chosen. */
export function settingNames(table: TableSpec, rows: SelectedRow[]): string[] {
  const searched = rows.flatMap(({ selection }) => selection.experiment.searched);
  const hasThreshold = rows.some(({ selection }) => selection.ranking[0]?.tau !== undefined);
  const names = new Set([
    ...(table.settings ?? []),
    ...searched,
    ...(table.tau === undefined && hasThreshold ? ["tau"] : []),
  ]);
  return [...names].filter((name) => rows.some((row) => settingsOf(row, name).length > 0));
}
