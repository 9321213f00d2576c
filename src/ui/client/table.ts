// One page of the trial table. Its controls carry data attributes, which main.ts acts on.
import type { TrialSummary } from "../api.js";
import { byId, html } from "./dom.js";
import { type Field, show } from "./fields.js";

export interface Sorting {
  key: string;
  descending: boolean;
}

export function trialButton(id: string): HTMLElement {
  return html("button", { type: "button", "data-trial": id, title: "Show the log" }, id.slice(0, 8));
}

function cell(trial: TrialSummary, { key, of }: Field, numeric: boolean): HTMLElement {
  if (key === "fact:id") return html("td", {}, trialButton(trial.id));
  if (key === "fact:state") return html("td", { class: `state ${trial.state}`, title: trial.error ?? "" }, trial.state);
  return html("td", { class: numeric ? "number" : "", title: of(trial) ?? "" }, show(of(trial)));
}

export function drawTable(trials: TrialSummary[], columns: Field[], sorting: Sorting, ticked: Set<string>): void {
  const numeric = columns.map(({ of }) => trials.some((trial) => typeof of(trial) === "number"));
  const headings = columns.map(({ key, name }, at) => {
    const heading = html(
      "th",
      { class: numeric[at] ? "number" : "" },
      html("button", { type: "button", "data-sort": key }, name),
    );
    if (key === sorting.key) heading.ariaSort = sorting.descending ? "descending" : "ascending";
    return heading;
  });
  const rows = trials.map((trial) => {
    const box = html("input", {
      type: "checkbox",
      "data-tick": trial.id,
      "aria-label": `Draw ${trial.id.slice(0, 8)}`,
    });
    box.checked = ticked.has(trial.id);
    return html("tr", {}, html("td", {}, box), ...columns.map((column, at) => cell(trial, column, numeric[at])));
  });

  const table = byId("trials");
  const focused = table.contains(document.activeElement) ? document.activeElement : null;
  table.replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}, "curve"), ...headings)),
    html("tbody", {}, ...rows),
  );
  // Someone who uses the keyboard keeps their place when the table is drawn again.
  if (focused) {
    [...table.querySelectorAll<HTMLElement>("button, input")]
      .find((control) => control.isEqualNode(focused))
      ?.focus({ preventScroll: true });
  }
}
