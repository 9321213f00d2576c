// A figure that a sweep file asks for: its lines, their legend, and the notes under it.
import type { FigureSpec, LineSpec } from "../../spec/report.js";
import { alertsOverThresholds, caveatsOf } from "../caveats.js";
import type { Figure } from "../content.js";
import { type Context, describeReference, labelOf } from "../context.js";
import { type Selection, select } from "../selection.js";
import { experimentOf, own } from "../study.js";
import { count, distinct, formatSetting } from "../wording.js";
import { chartOf, isCrowded, type Series } from "./chart.js";
import { traceOf } from "./points.js";

const MOST_SETTINGS_IN_LEGEND = 3;
const DEFAULT_X = { thresholds: "tau", steps: "step", family: "*", parameter: "" };

/** The line's label, with the settings that were chosen for it. */
function legendOf(context: Context, figure: FigureSpec, line: LineSpec, { experiment, ranking }: Selection): string {
  const label = line.label ?? line.experiment;
  const fixed = Object.keys(line.where ?? {});
  const names = experiment.searched.length > 0 ? experiment.searched : fixed.length === 1 ? fixed : [];
  if (figure.kind === "parameter" || names.length > MOST_SETTINGS_IN_LEGEND) return label;
  const { params } = ranking[0].configuration;
  const settings = names.map((name) => `${labelOf(context, name)}=${formatSetting(own(params, name) ?? null)}`);
  return [label, ...settings.filter((setting) => !label.includes(setting))].join(", ");
}

function methodNotes({ kind }: FigureSpec, xTitle: string, series: Series[], seeds: number[]): string[] {
  if (series.length === 0) return [];
  const [fewest, most] = [Math.min(...seeds), Math.max(...seeds)];
  const extent = fewest === most ? count(most, "seed") : `${fewest} to ${most} seeds`;
  if (isCrowded(series))
    return [`Means over ${extent}. Where values of ${xTitle} lie close together, the best is drawn.`];
  const spread = `${kind === "parameter" ? "bars" : "bands"} span the lowest to the highest seed`;
  return [
    most === 1 ? "One seed." : `Means over ${extent}; ${spread}.`,
    ...(kind === "parameter" ? [`Each point is the best configuration at that value of ${xTitle}.`] : []),
  ];
}

function referenceNotes(context: Context, lines: LineSpec[]): string[] {
  const quoted = lines.filter(({ reference }) => reference !== undefined);
  const figures = quoted.map(({ label, experiment, reference }) => `${reference} for ${label ?? experiment}`);
  return quoted.length > 0 ? [`${describeReference(context).note} They are ${figures.join("; ")}.`] : [];
}

export function buildFigure(context: Context, figure: FigureSpec): Figure {
  const { kind, lines } = figure;
  const metricOf = ({ experiment }: LineSpec): string =>
    figure.y ?? experimentOf(context.study, experiment).metric?.name ?? "";
  const series: Series[] = [];
  const seeds: number[] = [];
  const caveats: string[] = [];
  const undrawn: string[] = [];
  for (const [index, line] of lines.entries()) {
    const label = line.label ?? line.experiment;
    const selection = select(experimentOf(context.study, line.experiment), { where: line.where, tau: figure.tau });
    const trace = selection.absence ? undefined : traceOf(figure, metricOf(line), selection);
    if (!trace || trace.points.length === 0) {
      undrawn.push(`${label} (${selection.absence ?? `no ${metricOf(line)}`})`);
      continue;
    }
    series.push({ ...trace, index, style: line.style, label: legendOf(context, figure, line, selection) });
    const drawn = kind === "parameter" ? selection.ranking : selection.ranking.slice(0, 1);
    seeds.push(...distinct(drawn.map(({ trials }) => trials.length)));
    const alerts = kind === "thresholds" ? alertsOverThresholds(drawn[0], context.spec.alerts) : [];
    const known = [...caveatsOf(selection), ...alerts];
    if (known.length > 0) caveats.push(`${label}: ${known.join("; ")}.`);
  }

  const xTitle = figure.x_label ?? labelOf(context, figure.x ?? DEFAULT_X[kind]);
  const yTitle = figure.y_label ?? distinct(lines.map((line) => labelOf(context, metricOf(line)))).join(", ");
  const withoutLegend = series.length === 1 && series[0].label === "default";
  const drawable = series.some(({ form }) => form !== "level") ? series : [];
  return {
    name: figure.name,
    caption: figure.caption ?? `${yTitle} against ${xTitle}`,
    chart:
      drawable.length > 0
        ? chartOf({ kind, series, xTitle, yTitle, notice: context.notice, withoutLegend })
        : undefined,
    notes: [
      ...(drawable.length > 0 ? [] : ["There is nothing to draw."]),
      ...methodNotes(figure, xTitle, drawable, seeds),
      ...caveats,
      ...(undrawn.length > 0 ? [`Not drawn: ${undrawn.join("; ")}.`] : []),
      ...referenceNotes(context, lines),
    ],
  };
}
