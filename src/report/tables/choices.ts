// The table that lets a reader trace each row to its trials, and see what it was chosen from.

import type { Choice } from "../../scoring/selection.js";
import { distinct } from "../../support/collections.js";
import { type Cell, NO_VALUE, type Row, type Table } from "../content.js";
import type { ReportContext } from "../context.js";
import { findingsOf } from "../verdict.js";
import { formatNumber, scoreFormatter, settingFormatter } from "../wording.js";
import { type SelectedRow, type SelectedTable, settingNames, settingOf, settingsOf } from "./rows.js";

const MOST_TRIALS_LISTED = 5;

function listCell(items: string[], shorten = (item: string): string => item): Cell {
  if (items.length === 0) return NO_VALUE;
  const more = items.length > MOST_TRIALS_LISTED ? ["…"] : [];
  return { text: [...items.slice(0, MOST_TRIALS_LISTED).map(shorten), ...more].join(", "), data: [items.join(" ")] };
}

function cellsOf(context: ReportContext, table: SelectedTable, row: SelectedRow, choice?: Choice, title = ""): Cell[] {
  const { experiment, candidates, absence = "" } = row.selection;
  // A row of a ranking names one configuration, but took its place among all.
  const tried = (row.spec.key === undefined ? candidates : experiment.configurations).length;
  const opening = [{ text: experiment.name + title }, { text: `${tried}`, data: [tried] }];
  if (!choice) return [...opening, { text: absence, absent: true }, ...Array(5).fill(NO_VALUE)];
  const { score, trials } = choice;
  const settings = settingNames(table.spec, [row]).flatMap((name) => {
    const value = settingOf(experiment, choice, name);
    const format = settingFormatter(table.rows.flatMap((each) => settingsOf(each, name)));
    return value === undefined ? [] : `${context.label(name)}=${format(value)}`;
  });
  const { digits } = table.spec;
  const scores = table.rows.flatMap(({ selection }) => selection.ranking[0]?.score ?? []);
  const scoreText = digits === undefined ? scoreFormatter(scores)(score ?? 0) : formatNumber(score ?? 0, digits, 2);
  return [
    ...opening,
    settings.length > 0 ? { text: settings.join(", ") } : NO_VALUE,
    experiment.metric ? { text: experiment.metric.name } : NO_VALUE,
    score === undefined ? NO_VALUE : { text: scoreText, data: [score] },
    listCell(distinct(trials.map(({ seed }) => `${seed}`))),
    listCell(
      trials.some(({ best_step }) => best_step !== undefined)
        ? trials.map(({ best_step }) => `${best_step ?? "–"}`)
        : [],
    ),
    listCell(
      trials.map(({ id }) => id),
      (id) => id.slice(0, 8),
    ),
  ];
}

/** One line for a row, or one for each fold where folds did not all choose what is best overall. */
function linesOf(context: ReportContext, table: SelectedTable, row: SelectedRow): Row[] {
  const overall = row.choice && row.selection.ranking[0];
  const folds = row.choice?.folds ?? [];
  if (
    folds.every(
      ({ configuration, variant }) => configuration.key === overall?.configuration.key && variant === overall.variant,
    )
  ) {
    return [{ cells: cellsOf(context, table, row, overall) }];
  }
  return folds.map((choice) => ({
    cells: cellsOf(context, table, row, choice, `, fold ${choice.configuration.trials[0]?.fold ?? "not run"}`),
  }));
}

function findings(tables: SelectedTable[]): string[] {
  return distinct(
    tables
      .flatMap(({ rows }) => rows)
      .flatMap(({ selection }) => {
        const sentences = findingsOf(selection, "The choice");
        return sentences.length > 0 ? `${selection.experiment.name}: ${sentences.join(" ")}` : [];
      }),
  );
}

export function choiceTable(context: ReportContext, tables: SelectedTable[], heading: string): Table {
  const rows = new Map<string, Row[]>();
  for (const table of tables) {
    for (const row of table.rows) {
      const { spec, choice } = row;
      const key = JSON.stringify([
        spec.experiment,
        choice?.configuration.key ?? spec.key ?? spec.where,
        choice?.variant,
      ]);
      if (!rows.has(key)) rows.set(key, linesOf(context, table, row));
    }
  }
  return {
    name: "selection",
    heading,
    caption: "What each row was chosen from, and its trials",
    columns: [
      { label: "Experiment", align: "left" },
      { label: "Tried", align: "right" },
      { label: "Chosen", align: "left" },
      { label: "By", align: "left" },
      { label: "Mean", align: "right" },
      { label: "Seeds", align: "left" },
      { label: `Best ${context.label("step")}`, align: "left" },
      { label: "Trials", align: "left" },
    ],
    rows: [...rows.values()].flat(),
    notes: [
      "Tried counts configurations. The best mean over the most seeds is chosen. One that lost trials must lead by more than the noise.",
      // The default tables have these in their own notes.
      ...(context.spec.tables ? findings(tables) : []),
    ],
  };
}
