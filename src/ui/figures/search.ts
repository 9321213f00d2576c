// The report's figures of a whole search, for the experiment and the metric that the page has chosen.
import { FIGURES } from "../../report/build.js";
import { rankedBy } from "../../report/context.js";
import { COLOURS } from "../../report/figures/style.js";
import type { Drawer } from "./drawer.js";

export function searchFigure(kind: "history" | "importance" | "pareto" | "lineage"): Drawer {
  return ({ reading: { context }, view, frame }) => {
    // The front and the best line of descent are the sweep's own, whatever metric is being looked at.
    const isRanked = view.metric !== "" && view.goal !== "" && (kind === "history" || kind === "importance");
    const ranked = isRanked ? rankedBy(context, { name: view.metric, goal: view.goal || "minimize" }) : context;
    const lines = view.experiment ? [{ experiment: view.experiment }] : [];
    const axes = kind === "pareto" ? {} : { y: view.metric || undefined, x: view.against };
    const figure = { name: kind, kind, lines, ...axes };
    const { chart, notes } = FIGURES[kind]({ ...ranked, notice: undefined, ...frame }, figure);
    const isCut = lines.length === 0 && context.study.size > (kind === "lineage" ? 1 : COLOURS.length);
    return { chart, notes: isCut ? [...notes, "Choose an experiment above to see one that is not drawn."] : notes };
  };
}
