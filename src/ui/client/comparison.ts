// The ticked rows side by side, with what differs marked and first.
import type { Row } from "../api.js";
import { type Field, fieldsOf, formatterOf } from "../view/fields.js";
import { byId, fill, html } from "./dom.js";
import type { Scene } from "./scene.js";
import { rowButton, withSpread } from "./table.js";

const GROUPS: Record<Field["kind"], string> = { parameter: "Parameters", metric: "Metrics", fact: "Other" };

export function tickedRows({ view, list }: Scene): Row[] {
  return view.ticks.flatMap((id) => list.rows.find((row) => row.id === id) ?? []);
}

const differs = ({ of }: Field, rows: Row[]): boolean => rows.some((row) => of(row) !== of(rows[0]));

function lineOf(field: Field, rows: Row[]): HTMLElement {
  const format = formatterOf(field, rows);
  const first = field.of(rows[0]);
  const cells = rows.map((row, at) => {
    const value = field.of(row);
    if (value === undefined) return html("td", { class: "soft" }, "not set");
    const change = field.kind === "metric" && at > 0 ? Number(value) - Number(first) : 0;
    const note = change ? html("span", { class: "soft" }, ` (${change > 0 ? "+" : ""}${format(change)})`) : "";
    return html(
      "td",
      { title: value, class: row.doubt && "doubted" },
      html("span", { class: field.kind }, ...withSpread(row, field, format)),
      note,
    );
  });
  return html(
    "tr",
    { class: differs(field, rows) ? "differs" : undefined },
    html("th", { scope: "row" }, field.name),
    ...cells,
  );
}

export function drawComparison(scene: Scene): void {
  const rows = tickedRows(scene);
  const fields = fieldsOf(rows)
    .filter(
      ({ key, of }) => key !== "fact:id" && key !== "fact:configuration" && rows.some((row) => of(row) !== undefined),
    )
    .sort((a, b) => Number(differs(b, rows)) - Number(differs(a, rows)));
  const lines = Object.entries(GROUPS).flatMap(([kind, title]) => [
    html("tr", { class: "group" }, html("th", { colspan: rows.length + 1 }, title)),
    ...fields.filter((field) => field.kind === kind).map((field) => lineOf(field, rows)),
  ]);
  const headings = html("tr", {}, html("th"), ...rows.map((row) => html("th", {}, rowButton(row))));
  fill(byId("compared"), html("thead", {}, headings), html("tbody", {}, ...lines));
}
