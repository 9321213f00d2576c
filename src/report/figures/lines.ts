// A figure with one line for each chosen configuration: its lines, their legend, and the notes under it.

import { crossValidated, ruleFor } from "../../scoring/folds.js";
import { parameterAt } from "../../scoring/parameters.js";
import type { Choice, Selection } from "../../scoring/selection.js";
import { experimentOf } from "../../scoring/study.js";
import type { FigureSpec, LineKind, LineSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import { distinct } from "../../support/collections.js";
import { alertsOverVariants, caveatsOf, lossesAlong } from "../caveats.js";
import type { FigureContent } from "../content.js";
import { describeReference, type FigureMaker, type ReportContext, variantLabel } from "../context.js";
import { count, formatSetting } from "../wording.js";
import { chartOf, isCrowded, type Series } from "./chart.js";
import { curveNotes, overSteps, withAncestors } from "./curves.js";
import { overFamily, overParameter, overVariants, type Trace } from "./points.js";

const MOST_SETTINGS_IN_LEGEND = 3;
const DEFAULT_X = { steps: "step", family: "*", parameter: "" };

function metricOf({ study }: ReportContext, { y }: FigureSpec, { experiment }: LineSpec): string {
  return y ?? experimentOf(study, experiment).metric?.name ?? "";
}

/** With folds, test scores are drawn for what each fold chose, as in a table. */
export function choiceFor(context: ReportContext, figure: FigureSpec, line: LineSpec): Choice | undefined {
  const selection = context.select(line.experiment, { ...line, variant: fixedVariant(figure) });
  const rule = ruleFor(selection.experiment, [metricOf(context, figure, line)]);
  return rule === "same-fold" && figure.kind !== "parameter"
    ? crossValidated(selection, rule, fixedVariant(figure))
    : selection.ranking[0];
}

/** The line's label, with the settings that were chosen for it. */
function legendOf(
  context: ReportContext,
  kind: LineKind,
  line: LineSpec,
  { experiment }: Selection,
  choice: Choice,
): string {
  const label = line.label ?? line.experiment;
  const fixed = Object.keys(line.where ?? {});
  const names = experiment.searched.length > 0 ? experiment.searched : fixed.length === 1 ? fixed : [];
  if (kind === "parameter" || names.length > MOST_SETTINGS_IN_LEGEND || choice.configuration.lineage) return label;
  const settings = names.flatMap((name) => {
    const values = (choice.folds ?? [choice]).map(({ configuration }) => parameterAt(configuration.params, name));
    const texts = distinct(values.filter((value) => value !== undefined).map(formatSetting));
    return texts.length > 0 ? `${context.label(name)}=${texts.sort().join("/")}` : [];
  });
  return [label, ...settings.filter((setting) => !label.includes(setting))].join(", ");
}

function traceOf(kind: LineKind, x: string | undefined, y: string, selection: Selection, choice: Choice): Trace {
  switch (kind) {
    case "thresholds":
      return overVariants(choice, y, x);
    case "family":
      return overFamily(choice, y);
    case "steps":
      return overSteps(withAncestors(selection.experiment, choice), y);
    case "parameter":
      return overParameter(selection, y, x ?? "");
  }
}

function methodNotes(kind: LineKind, xTitle: string, series: Series[], drawn: Choice[]): string[] {
  if (series.length === 0) return [];
  const sizes = distinct(drawn.map(({ trials }) => trials.length));
  const [fewest, most] = [Math.min(...sizes), Math.max(...sizes)];
  const unit = drawn.some(({ trials }) => trials[0].fold !== undefined) ? "trial" : "seed";
  const extent = fewest === most ? count(most, unit) : `${fewest} to ${most} ${unit}s`;
  if (isCrowded(series))
    return [`Means over ${extent}. Where values of ${xTitle} lie close together, the best is drawn.`];
  const spread = `${kind === "parameter" ? "bars" : "bands"} span the lowest to the highest ${unit}`;
  return [
    most === 1 ? "One seed." : `Means over ${extent}; ${spread}.`,
    ...(kind === "parameter" ? [`Each point is the best configuration at that value of ${xTitle}.`] : []),
  ];
}

function referenceNotes(context: ReportContext, lines: LineSpec[]): string[] {
  const quoted = lines.filter(({ reference }) => reference !== undefined);
  const figures = quoted.map(({ label, experiment, reference }) => `${reference} for ${label ?? experiment}`);
  return quoted.length > 0 ? [`${describeReference(context).note} They are ${figures.join("; ")}.`] : [];
}

function drawLines(kind: LineKind, context: ReportContext, figure: FigureSpec): FigureContent {
  const { lines } = figure;
  const series: Series[] = [];
  const drawn: Choice[][] = [];
  const caveats: string[] = [];
  const undrawn: string[] = [];
  for (const [index, line] of lines.entries()) {
    const label = line.label ?? line.experiment;
    const metric = metricOf(context, figure, line);
    const selection = context.select(line.experiment, { ...line, variant: fixedVariant(figure) });
    const choice = choiceFor(context, figure, line);
    const trace = choice && traceOf(kind, figure.x, metric, selection, choice);
    if (!choice || !trace || trace.points.length === 0) {
      undrawn.push(`${label} (${selection.absence ?? `no ${metric}`})`);
      continue;
    }
    series.push({ ...trace, index, style: line.style, label: legendOf(context, kind, line, selection, choice) });
    drawn.push(kind === "parameter" ? selection.ranking : [choice]);
    const alerts = kind === "thresholds" ? alertsOverVariants(choice, variantLabel(context), context.spec.alerts) : [];
    const losses = kind === "parameter" ? lossesAlong(selection, figure.x ?? "") : caveatsOf(selection, choice);
    const known = [...losses, ...alerts];
    if (known.length > 0) caveats.push(`${label}: ${known.join("; ")}.`);
  }

  const variantTitle = figure.x === undefined ? variantLabel(context) : context.label(figure.x);
  const xTitle = figure.x_label ?? (kind === "thresholds" ? variantTitle : context.label(figure.x ?? DEFAULT_X[kind]));
  const yTitle =
    figure.y_label ?? distinct(lines.map((line) => context.label(metricOf(context, figure, line)))).join(", ");
  const withoutLegend = series.length === 1 && series[0].label === "default";
  const drawable = series.some(({ form }) => form !== "level") ? series : [];
  return {
    caption: `${yTitle} against ${xTitle}`,
    chart: drawable.length > 0 ? chartOf({ ...context, kind, series, xTitle, yTitle, withoutLegend }) : undefined,
    notes: [
      ...(drawable.length > 0 ? [] : ["There is nothing to draw."]),
      ...methodNotes(kind, xTitle, drawable, drawn.flat()),
      ...curveNotes(drawable),
      ...caveats,
      ...(undrawn.length > 0 ? [`Not drawn: ${undrawn.join("; ")}.`] : []),
      ...referenceNotes(context, lines),
    ],
  };
}

export function lineFigure(kind: LineKind): FigureMaker {
  return (context, figure) => drawLines(kind, context, figure);
}
