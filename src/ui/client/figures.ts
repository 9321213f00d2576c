// The panels whose figures the server draws, and their tooltips.

import { count } from "../../report/wording.js";
import { distinct } from "../../support/collections.js";
import type { Drawing, FigureName } from "../api.js";
import { metricField } from "../view/fields.js";
import { MOST_CURVES, type View, writeView } from "../view/view.js";
import { byId, fill } from "./dom.js";
import type { Scene } from "./scene.js";

/** The curves that are drawn while no row is ticked. */
const TOP_CURVES = 5;
const TIP_OFFSET = 14;

class Panel {
  /** `needs` gives the parts of the view that the figure depends on, or nothing where it has no place. */
  constructor(
    private readonly id: string,
    private readonly figure: FigureName,
    private readonly needs: (scene: Scene) => Partial<View> | false,
  ) {}

  /** Shows or hides the panel. All must be placed before any is measured. */
  place(scene: Scene): void {
    const section = byId(this.id).closest("section");
    if (section) section.hidden = !this.needs(scene);
  }

  query(scene: Scene): URLSearchParams | undefined {
    const needs = this.needs(scene);
    if (!needs) return undefined;
    const { sweep, experiment, metric } = scene.view;
    const query = writeView({ sweep, experiment, metric, ...needs });
    query.set("figure", this.figure);
    query.set("width", `${byId(this.id).clientWidth}`);
    return query;
  }

  draw({ svg, notes }: Drawing): void {
    fill(byId(this.id), ...(svg ? [new DOMParser().parseFromString(svg, "image/svg+xml").documentElement] : []));
    byId(`${this.id}-notes`).textContent = notes.join(" ");
  }
}

/** The ticked rows or, with none ticked, those that are running and then the top of the table. */
function curveRows({ view, shown }: Scene): Partial<View> {
  if (view.ticks.length > 0) return { rows: view.rows, ticks: view.ticks };
  const { of } = metricField(view.metric);
  const scored = shown.filter((row) => of(row) !== undefined);
  const top = (scored.length > 0 ? scored : shown).slice(0, TOP_CURVES);
  const running = shown.filter(({ state }) => state === "running").slice(0, MOST_CURVES - top.length);
  return { rows: view.rows, ticks: distinct([...top, ...running]).map(({ id }) => id) };
}

export function describeCurves({ view: { ticks } }: Scene): string {
  if (ticks.length === 0) return "the top of the table, and what is running";
  return `the ${ticks.length > MOST_CURVES ? "last " : ""}${count(Math.min(ticks.length, MOST_CURVES), "ticked row")}`;
}

function hasImportances({ experiments, inputs }: Scene): boolean {
  return (
    experiments.some(({ isPopulation }) => !isPopulation) &&
    inputs.filter(({ kind }) => kind === "parameter").length > 1
  );
}

/** In the order that they are asked for, the slowest last. */
export const PANELS: Panel[] = [
  new Panel("compared-curves", "curves", (scene) => scene.view.open === "compare" && curveRows(scene)),
  new Panel("pareto", "pareto", ({ experiments }) => experiments.some(({ objectives }) => objectives) && {}),
  new Panel("lineage", "lineage", ({ experiments }) => experiments.some(({ isPopulation }) => isPopulation) && {}),
  new Panel("history", "history", ({ view: { goal, against } }) => ({ goal, against })),
  new Panel("curves", "curves", curveRows),
  new Panel("scatter", "scatter", ({ view: { goal, rows, filter, brushes, x } }) => ({
    goal,
    rows,
    filter,
    brushes,
    x,
  })),
  new Panel("importance", "importance", (scene) => hasImportances(scene) && { goal: scene.view.goal }),
];

/** What the server wrote on a figure's dot. Its first line is a trial's id, unless the dot is on a curve. */
export function tipAt(target: EventTarget | null): string | undefined {
  return (target as Element | null)?.closest?.(".figure .mark-symbol [aria-label]")?.ariaLabel ?? undefined;
}

addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const [tip, text] = [byId("tip"), tipAt(target)];
  tip.togglePopover(text !== undefined);
  if (text === undefined) return;
  tip.textContent = text;
  const left = Math.max(0, Math.min(clientX + TIP_OFFSET, document.documentElement.clientWidth - tip.offsetWidth));
  const top =
    clientY + TIP_OFFSET + tip.offsetHeight > innerHeight
      ? clientY - TIP_OFFSET - tip.offsetHeight
      : clientY + TIP_OFFSET;
  tip.style.cssText = `left: ${left}px; top: ${top}px`;
});
