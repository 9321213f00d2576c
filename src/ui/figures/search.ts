// The report's figures of a whole search, for the experiment and the metric that the page has chosen.
import { FIGURES } from "../../report/build.js";
import { type ReportContext, rankedBy } from "../../report/context.js";
import { historyFigure } from "../../report/figures/history.js";
import { COLOURS } from "../../report/figures/style.js";
import { evidenceOf } from "../../report/importance.js";
import { count, formatSetting } from "../../report/wording.js";
import { isPopulation } from "../../scoring/lineage.js";
import type { Selection } from "../../scoring/selection.js";
import { likelyGain } from "../../search/gain.js";
import type { FigureSpec } from "../../spec/report.js";
import type { Drawer, Drawn, FigureRequest } from "./drawer.js";

type Kind = "history" | "importance" | "pareto" | "lineage";

/** Whether to go on. */
function outlookOf(selection: Selection, isNamed: boolean): string[] {
  const { experiment, candidates } = selection;
  const { name, metric } = experiment;
  if (!metric || isPopulation(experiment)) return [];
  const scores = evidenceOf(selection).map(({ value }) => value);
  const gain = likelyGain(scores, metric.goal)?.gain;
  const paused = candidates.flatMap(({ trials }) => trials).filter(({ state }) => state === "paused").length;
  const amount = gain
    ? `improve ${metric.name} by about ${formatSetting(Number(gain.toPrecision(1)))}`
    : "gain nothing";
  const sentences = [
    gain !== undefined && `Judging by the gaps between the best scores, as much search again is likely to ${amount}.`,
    paused > 0 && `${count(paused, "paused trial")} could go on with more budget.`,
  ].filter((sentence) => sentence !== false);
  return sentences.length > 0 ? [`${isNamed ? `${name}: ` : ""}${sentences.join(" ")}`] : [];
}

function history({ store, reading, view }: FigureRequest, context: ReportContext, figure: FigureSpec): Drawn {
  // As in a budget, only the steps that have the experiment's own metric count.
  const steps = store.database
    .sql<number>("SELECT count(*) FROM steps, json_each(metrics) WHERE trial = ? AND key = ?")
    .pluck();
  const { chart, notes } = historyFigure(
    context,
    figure,
    ({ id, experiment }) => steps.get(id, reading.context.study.get(experiment)?.metric?.name ?? view.metric) ?? 0,
  );
  const names = view.experiment ? [view.experiment] : [...context.study.keys()].slice(0, COLOURS.length);
  return { chart, notes, outlook: names.flatMap((name) => outlookOf(context.select(name), names.length > 1)) };
}

export function searchFigure(kind: Kind): Drawer {
  return (request) => {
    const { reading, view, frame } = request;
    // The front and the best line of descent are the sweep's own, whatever metric is being looked at.
    const isRanked = view.metric !== "" && (kind === "history" || kind === "importance");
    const ranked =
      isRanked && view.goal ? rankedBy(reading.context, { name: view.metric, goal: view.goal }) : reading.context;
    const context = { ...ranked, notice: undefined, ...frame };
    const lines = view.experiment ? [{ experiment: view.experiment }] : [];
    const axes = kind === "pareto" ? {} : { y: view.metric || undefined, x: view.against };
    const figure = { name: kind, kind, lines, ...axes };
    const drawn: Drawn = kind === "history" ? history(request, context, figure) : FIGURES[kind](context, figure);
    const isCut = lines.length === 0 && context.study.size > (kind === "lineage" ? 1 : COLOURS.length);
    return isCut
      ? { ...drawn, notes: [...drawn.notes, "Choose an experiment above to see one that is not drawn."] }
      : drawn;
  };
}
