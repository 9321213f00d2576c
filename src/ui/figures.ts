// The dashboard's figures. They are the report's, drawn to the width of a panel and for what the page has chosen.
import { FIGURES } from "../report/build.js";
import type { FigureContent } from "../report/content.js";
import { rankedBy } from "../report/context.js";
import { chartOf, type Series } from "../report/figures/chart.js";
import { overSteps, withAncestors } from "../report/figures/curves.js";
import { tipOf } from "../report/figures/dots.js";
import { renderSvg } from "../report/figures/render.js";
import { type Sample, scatterOf } from "../report/figures/scatter.js";
import { COLOURS } from "../report/figures/style.js";
import { count } from "../report/wording.js";
import { choiceOf } from "../scoring/selection.js";
import { experimentOf } from "../scoring/study.js";
import type { TrialRecord } from "../store/records.js";
import type { Store } from "../store/store.js";
import { own } from "../support/collections.js";
import { InputError } from "../support/errors.js";
import type { Drawing, FigureName, Row } from "./api.js";
import type { Snapshot } from "./snapshot.js";
import { fieldsOf, hasScores, metricField, sortBy, varyingFields } from "./view/fields.js";
import { filterRows } from "./view/filter.js";
import { MOST_CURVES, readView, rowsIn, type View } from "./view/view.js";

interface Request {
  store: Store;
  snapshot: Snapshot;
  view: View;
  screenWidth: number;
}

type Drawn = Omit<FigureContent, "caption">;

export function widthOf(query: URLSearchParams): number {
  return Math.min(2400, Math.max(240, Number(query.get("width")) || 480));
}

/** One line for each group of trials: their mean, in a band from the lowest to the highest. */
export function curvesOf(
  groups: { label: string; trials: TrialRecord[] }[],
  metric: string,
  screenWidth: number,
): Drawn {
  const series = groups
    .slice(0, MOST_CURVES)
    .map(({ label, trials }, index): Series => ({ ...overSteps(trials, metric), index, label }))
    .filter(({ points }) => points.length > 0);
  if (series.length === 0) return { notes: [`There are no steps with ${metric || "a metric"} to draw.`] };
  const lacking = Math.min(groups.length, MOST_CURVES) - series.length;
  return {
    chart: chartOf({ kind: "steps", series, xTitle: "step", yTitle: metric, screenWidth }),
    notes: lacking > 0 ? [`Left out: ${count(lacking, "row")} with no steps of ${metric}.`] : [],
  };
}

export function labelOf({ id, experiment, state }: Pick<Row, "id" | "experiment" | "state">): string {
  return `${id.slice(0, 8)}${experiment === "default" ? "" : ` ${experiment}`}${state === "completed" ? "" : ` (${state})`}`;
}

/** Draws the ticked rows. The page ticks the top of its table in the request, if the reader has ticked none. */
function curves({ store, snapshot, view, screenWidth }: Request): Drawn {
  const rows = rowsIn(view, snapshot.rows(view.rows));
  const groups = view.ticks.slice(-MOST_CURVES).flatMap((id) => {
    const row = rows.find((each) => each.id === id);
    if (!row) return [];
    const experiment = experimentOf(snapshot.context.study, row.experiment);
    return experiment.configurations
      .filter(({ trials }) => trials.some((trial) => trial.id === id))
      .map((configuration) => {
        // A seed that stopped early would bend the mean where it ends.
        const grouped = choiceOf(experiment, configuration)?.trials ?? configuration.trials;
        const chosen = view.rows === "trials" ? configuration.trials.filter((trial) => trial.id === id) : grouped;
        const trials = withAncestors(experiment, { configuration, trials: chosen })
          .filter(({ seed, fold }) => chosen.some((trial) => trial.seed === seed && trial.fold === fold))
          .map((trial) => ({ ...trial, steps: store.trials.steps(trial.id) }));
        return { label: labelOf(row), trials };
      });
  });
  const { chart, notes } = curvesOf(groups, view.metric, screenWidth);
  const method = [
    ...(view.rows === "configurations" ? ["Each line is a mean, in a band from the lowest to the highest trial."] : []),
    ...(rows.some(({ generation }) => generation) ? ["A member's line starts with its ancestors' steps."] : []),
  ];
  return { chart, notes: chart ? [...method, ...notes] : notes };
}

function scatter({ snapshot, view, screenWidth }: Request): Drawn {
  const all = rowsIn(view, snapshot.rows(view.rows));
  const fields = fieldsOf(all);
  const [x, y] = [fields.find(({ key }) => key === view.x), metricField(view.metric)];
  if (!x) return { notes: ["There is nothing to draw against."] };
  const kept = filterRows(all, view, fields).rows;
  const scored = kept.filter(hasScores);
  const described = [
    y,
    ...varyingFields(all),
    ...fields.filter(({ key }) => key === "fact:seed" || key === "fact:fold" || key === "fact:repeats"),
  ];
  const samples = sortBy(scored, y, view.goal === "maximize").map((row): Sample => {
    const [low, high] = own(row.ranges, view.metric) ?? [];
    const tip = (): string =>
      tipOf(
        row.id,
        described.map(({ name, of }) => [name, of(row)]),
      );
    return {
      x: x.of(row),
      y: y.of(row),
      low,
      high,
      series: row.experiment,
      tip,
    };
  });
  const { chart, notes } = scatterOf({ screenWidth }, samples, x.name, y.name);
  const unscored = count(kept.length - scored.length, view.rows.slice(0, -1));
  return {
    chart,
    notes: [...notes, ...(scored.length < kept.length ? [`Left out: ${unscored} with no completed score.`] : [])],
  };
}

function ofWholeSearch(kind: "history" | "importance" | "pareto" | "lineage"): (request: Request) => Drawn {
  return ({ snapshot: { context }, view, screenWidth }) => {
    // The front and the best line of descent are the sweep's own, whatever metric is being looked at.
    const isRanked = view.metric !== "" && (kind === "history" || kind === "importance");
    const ranked = isRanked ? rankedBy(context, { name: view.metric, goal: view.goal || "minimize" }) : context;
    const lines = view.experiment ? [{ experiment: view.experiment }] : [];
    const axes = kind === "pareto" ? {} : { y: view.metric || undefined, x: view.against };
    const { chart, notes } = FIGURES[kind](
      { ...ranked, screenWidth, notice: undefined },
      { name: kind, kind, lines, ...axes },
    );
    const isCut = lines.length === 0 && context.study.size > (kind === "lineage" ? 1 : COLOURS.length);
    return { chart, notes: isCut ? [...notes, "Choose an experiment above to see one that is not drawn."] : notes };
  };
}

const DRAWERS: Record<FigureName, (request: Request) => Drawn> = {
  history: ofWholeSearch("history"),
  importance: ofWholeSearch("importance"),
  pareto: ofWholeSearch("pareto"),
  lineage: ofWholeSearch("lineage"),
  curves,
  scatter,
};

export async function drawFigure(store: Store, snapshot: Snapshot, query: URLSearchParams): Promise<Drawing> {
  const draw = own(DRAWERS, query.get("figure") ?? "");
  if (!draw) throw new InputError(`figure must be one of ${Object.keys(DRAWERS).join(", ")}.`);
  const { chart, notes } = draw({ store, snapshot, view: readView(query), screenWidth: widthOf(query) });
  return { svg: chart && (await renderSvg(chart)), notes };
}
