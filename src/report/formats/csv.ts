// A table as CSV: unrounded numbers, one to a field.
import { csvText } from "../../support/csv.js";
import { type Cell, fullLabel, type Table } from "../content.js";

export function tableCsv({ columns, rows }: Table, notice?: string): string {
  const headings = columns.flatMap(
    (column) => column.fields?.map((name) => `${fullLabel(column)} (${name})`) ?? fullLabel(column),
  );
  const valuesOf = ({ text, data = [text] }: Cell, at: number): (number | string | undefined)[] =>
    Array.from({ length: columns[at].fields?.length ?? 1 }, (_, index) => data[index]);
  const notes = rows.map(({ caveat }) => [notice, caveat].filter(Boolean).join(" "));
  const lines = [[...headings, "Note"], ...rows.map(({ cells }, at) => [...cells.flatMap(valuesOf), notes[at]])];
  return csvText(lines);
}
