// The table that lets a reader trace each row to its trials, and see what it was chosen from.
import { type Cell, NO_VALUE, type Row, type Table } from "../content.js";
import { type Context, labelOf } from "../context.js";
import { digitsFor, formatNumber, formatSetting } from "../wording.js";
import { type SelectedRow, type SelectedTable, settingNames, settingOf } from "./rows.js";

const MOST_TRIALS_LISTED = 5;

function listCell(items: string[], shorten = (item: string): string => item): Cell {
  if (items.length === 0) return NO_VALUE;
  const more = items.length > MOST_TRIALS_LISTED ? ["…"] : [];
  return { text: [...items.slice(0, MOST_TRIALS_LISTED).map(shorten), ...more].join(", "), data: [items.join(" ")] };
}

function cellsOf(context: Context, table: SelectedTable, row: SelectedRow): Cell[] {
  const { selection, choice } = row;
  const { experiment, candidates, absence = "" } = selection;
  const opening = [{ text: experiment.name }, { text: `${candidates.length}`, data: [candidates.length] }];
  if (!choice) return [...opening, { text: absence, absent: true }, ...Array(5).fill(NO_VALUE)];
  const { score, trials } = choice;
  const settings = settingNames(table.spec, [row]).map(
    (name) => `${labelOf(context, name)}=${formatSetting(settingOf(row, name) ?? null)}`,
  );
  const scoreText = formatNumber(score ?? 0, table.spec.digits ?? digitsFor([score ?? 0]), true);
  return [
    ...opening,
    settings.length > 0 ? { text: settings.join(", ") } : NO_VALUE,
    experiment.metric ? { text: experiment.metric.name } : NO_VALUE,
    score === undefined ? NO_VALUE : { text: scoreText, data: [score] },
    listCell(trials.map(({ seed }) => `${seed}`)),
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

export function choiceTable(context: Context, tables: SelectedTable[], heading: string): Table {
  const rows = new Map<string, Row>();
  for (const table of tables) {
    for (const row of table.rows) {
      const key = JSON.stringify([
        row.spec.experiment,
        row.choice?.configuration.key ?? row.spec.where,
        row.choice?.tau,
      ]);
      if (!rows.has(key)) rows.set(key, { cells: cellsOf(context, table, row) });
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
      { label: `Best ${labelOf(context, "step")}`, align: "left" },
      { label: "Trials", align: "left" },
    ],
    rows: [...rows.values()],
    notes: [
      "Tried counts configurations. Of those with the most completed seeds, the one with the best mean is chosen.",
    ],
  };
}
