// One page of the table. Its controls carry data attributes, which main.ts acts on.

import { count } from "../../report/wording.js";
import { distinct, own } from "../../support/collections.js";
import type { Row } from "../api.js";
import { type Field, formatterOf, type Value } from "../view/fields.js";
import { byId, fill, html, trialButton } from "./dom.js";
import type { Scene } from "./scene.js";

const PAGE_ROWS = 50;

export function lastPage({ shown }: Scene): number {
  return Math.max(1, Math.ceil(shown.length / PAGE_ROWS));
}

/** A trial's id opens its log, and a configuration's lists its trials. */
export function rowButton({ id, repeats }: Row): HTMLElement {
  if (!repeats) return trialButton(id);
  return html(
    "button",
    { type: "button", class: "id", "data-configuration": id, title: "List its trials" },
    id.slice(0, 8),
  );
}

/** A value, with its standard deviation if it is a mean. */
export function withSpread(row: Row, { kind, name, of }: Field, format: (value: Value) => string): (Node | string)[] {
  const sd = kind === "metric" ? own(row.spreads, name) : undefined;
  return [format(of(row)), ...(sd === undefined ? [] : [html("span", { class: "soft" }, ` ± ${format(sd)}`)])];
}

function cellsOf(field: Field, rows: Row[], isNumeric: boolean): HTMLElement[] {
  const format = formatterOf(field, rows);
  return rows.map((row) => {
    if (field.key === "fact:id") return html("td", {}, rowButton(row));
    if (field.key === "fact:parent") return html("td", {}, row.parent ? trialButton(row.parent) : "");
    if (field.key === "fact:state") return html("td", { class: `state ${row.state}`, title: row.error }, row.state);
    const attributes = { class: `${field.kind}${isNumeric ? " number" : ""}`, title: field.of(row) };
    return html("td", attributes, ...withSpread(row, field, format));
  });
}

function drawPager(scene: Scene, page: number, size: number): void {
  const { view, shown, rows } = scene;
  const start = (page - 1) * PAGE_ROWS;
  const range = lastPage(scene) > 1 ? `${start + 1}–${start + size} of ` : "";
  const filtered = shown.length < rows.length ? `, filtered from ${rows.length.toLocaleString("en-US")}` : "";
  byId("rows-title").textContent = view.rows === "trials" ? "Trials" : "Configurations";
  byId("shown").textContent = `${range}${count(shown.length, view.rows.slice(0, -1))}${filtered}`;
  byId<HTMLButtonElement>("previous").disabled = page === 1;
  byId<HTMLButtonElement>("next").disabled = page === lastPage(scene);
}

export function drawTable(scene: Scene): void {
  const { view, shown, columns } = scene;
  const page = Math.min(view.page, lastPage(scene));
  const rows = shown.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
  drawPager(scene, page, rows.length);

  const numeric = columns.map(({ of }) => rows.some((row) => typeof of(row) === "number"));
  const headings = columns.map(({ key, name }, at) =>
    html(
      "th",
      {
        class: numeric[at] ? "number" : undefined,
        "aria-sort": key === view.sort ? view.order : undefined,
        title: name,
      },
      html("button", { type: "button", "data-sort": key }, name),
    ),
  );
  const cells = columns.map((column, at) => cellsOf(column, rows, numeric[at]));
  const lines = rows.map(({ id, doubt }, at) => {
    const checked = view.ticks.includes(id) ? "" : undefined;
    const box = html("input", {
      type: "checkbox",
      checked,
      "data-tick": id,
      "aria-label": `Compare ${id.slice(0, 8)}`,
    });
    return html("tr", { class: doubt && "doubted" }, html("td", {}, box), ...cells.map((column) => column[at]));
  });
  fill(
    byId("trials"),
    html("thead", {}, html("tr", {}, html("th", { "aria-label": "Compare" }), ...headings)),
    html("tbody", {}, ...lines),
  );

  const doubts = distinct(
    rows.flatMap(({ doubt, metrics }) => (doubt && Object.keys(metrics).length > 0 ? doubt : [])),
  );
  byId("trials-notes").textContent =
    doubts.length > 0 ? `Scores in italics cannot be the best: ${doubts.join(", or ")}.` : "";
}
