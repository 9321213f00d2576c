// The rows that a sweep file asks for, each with its chosen configuration.

import { crossValidated, type FoldRule, ruleFor } from "../../scoring/folds.js";
import { parameterAt } from "../../scoring/parameters.js";
import { type Choice, nameInAll, type Selection } from "../../scoring/selection.js";
import type { ExperimentResults } from "../../scoring/study.js";
import { baselineRows, fixedVariant, type RowSpec, type TableSpec } from "../../spec/report.js";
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
    const selection = context.select(row.experiment, { ...row, variant: fixedVariant(spec) });
    const label = row.label ?? row.experiment;
    const rule = spec.choose_on ?? ruleFor(selection.experiment, reported);
    const choice = crossValidated(selection, rule, fixedVariant(spec));
    // With one fold finished, there is no other to choose by.
    const absence = selection.absence ?? (choice ? undefined : "unfinished");
    return { spec: row, label, name: label, selection: { ...selection, absence }, choice, rule: choice?.folds && rule };
  });
  for (const [index, row] of rows.entries()) {
    row.baseline = rows[baselineRows(spec.rows, index)[0]];
    if (row.baseline && /^[+−–-] /.test(row.label)) row.name = `${row.baseline.name} ${row.label}`;
  }
  const trials = rows.flatMap(({ choice }) => choice?.trials ?? []);
  const columns = spec.columns.map((column) => {
    const metric = nameInAll(trials, column.metric);
    return metric === column.metric ? column : { ...column, metric, label: column.label && `${column.label} (last)` };
  });
  return { spec: { ...spec, columns, compare: spec.compare?.map((metric) => nameInAll(trials, metric)) }, rows };
}

/** For the setting of the variants it is the one chosen, and never the list that was scored. */
export function settingOf(
  experiment: ExperimentResults,
  choice: Omit<Choice, "trials">,
  name: string,
): Json | undefined {
  const value = parameterAt(choice.configuration.params, name);
  return name === experiment.variant ? (choice.variant ?? (Array.isArray(value) ? undefined : value)) : value;
}

/** A row's values of a parameter: one or none, unless it was chosen for each fold. */
export function settingsOf({ choice, selection: { experiment, candidates } }: SelectedRow, name: string): Json[] {
  const unscored = candidates.length === 1 ? [{ configuration: candidates[0] }] : [];
  const choices = choice ? (choice.folds ?? [choice]) : unscored;
  return choices.map((each) => settingOf(experiment, each, name)).filter((value) => value !== undefined);
}

/** The settings worth showing: those asked for, and any that was chosen. */
export function settingNames(table: TableSpec, rows: SelectedRow[]): string[] {
  const searched = rows.flatMap(({ selection }) => selection.experiment.searched);
  const variants = rows.flatMap(({ selection }) => selection.experiment.variant ?? []);
  const names = new Set([
    ...(table.settings ?? []),
    ...searched,
    ...(fixedVariant(table) === undefined ? variants : []),
  ]);
  return [...names].filter((name) => rows.some((row) => settingsOf(row, name).length > 0));
}
