// One value against another: any parameter against a metric, and the Pareto front of two objectives.

import { winners } from "../../scoring/best.js";
import { flatten } from "../../scoring/parameters.js";
import { type Choice, lostTrials, meanOf, summaryOf } from "../../scoring/selection.js";
import type { FigureSpec } from "../../spec/report.js";
import { distinct } from "../../support/collections.js";
import type { Json } from "../../support/json.js";
import type { FigureContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { count } from "../wording.js";
import { axesOf, type Dot, dataOf, dotMark, positionsOf, thinDots, thinningNote } from "./dots.js";
import { isDrawable } from "./points.js";
import {
  COLOURS,
  distinctLabels,
  type Encoding,
  type Frame,
  inHouseStyle,
  type Layer,
  seriesColour,
  tooltips,
} from "./style.js";
import { choiceTip, nothingToDraw, type Subject, subjectsOf } from "./subjects.js";

/** With more dots than this, their bars would hide them. */
const MOST_BARS = 100;

/** A dot before it has a place on the axes. Either value may be missing. */
export type Sample = Omit<Dot, "x" | "y"> & { x?: Json; y?: Json };

function placed(samples: Sample[]): Dot[] {
  const whole = samples.filter(({ x, y }) => x !== undefined && isDrawable(y));
  const positions = positionsOf(whole.map(({ x }) => x as Json));
  const dots = whole.map(({ y, series, low, high, lost, tip }, at) => ({
    x: positions[at],
    y,
    series,
    low,
    high,
    lost,
    tip,
  }));
  return dots.filter((dot) => dot.x !== undefined) as Dot[];
}

/** `samples` come best first, since of dots that cover each other the first is drawn. */
export function scatterOf(frame: Frame, samples: Sample[], xTitle: string, yTitle: string): FigureContent {
  const caption = `${yTitle} against ${xTitle}`;
  const all = placed(samples);
  const names = distinct(all.map(({ series }) => series)).sort();
  // A colour that stood for two series would mislead.
  const labels = names.length > COLOURS.length ? ["all"] : distinctLabels(names);
  for (const dot of all) dot.series = labels[names.indexOf(dot.series)] ?? labels[0];
  if (all.length === 0) return nothingToDraw(caption, "Nothing that has completed has both values.");
  const dots = thinDots(all);
  const barred =
    dots.length > MOST_BARS ? [] : dots.filter(({ low, high }) => isDrawable(low) && isDrawable(high) && low < high);
  const ends = barred.map((dot) => ({ ...dot, y: dot.low as number }));
  const color = seriesColour(labels);
  const encoding = { ...axesOf([...all, ...ends], xTitle, yTitle), color };
  const bars: Layer = {
    mark: { type: "rule", opacity: 0.5 },
    encoding: { ...encoding, y: { ...encoding.y, field: "low" } as Encoding["y"], y2: { field: "high" } },
    data: dataOf(barred, undefined),
  };
  const cloud: Layer = {
    mark: dotMark(dots.length),
    encoding: { ...encoding, ...tooltips(frame) },
    data: dataOf(
      dots.filter(({ lost }) => !lost),
      frame.screenWidth,
    ),
  };
  const lacking = dots.filter(({ lost }) => lost);
  const rings: Layer = {
    ...cloud,
    mark: { type: "point", size: 48, strokeWidth: 1.2 },
    data: dataOf(lacking, frame.screenWidth),
  };
  return {
    caption,
    chart: inHouseStyle(frame, {
      layer: [...(barred.length > 0 ? [bars] : []), cloud, ...(lacking.length > 0 ? [rings] : [])],
    }),
    notes: [
      ...(barred.length > 0 ? ["Bars span the lowest to the highest trial."] : []),
      ...(lacking.length > 0 ? ["A ring is a mean that lacks some of its trials."] : []),
      ...(all.length < samples.length
        ? [`${count(samples.length - all.length, "dot")} cannot be placed on these axes.`]
        : []),
      ...thinningNote(all, dots),
    ],
  };
}

function sampleOf(subject: Subject, choice: Choice, x: string, y: string): Sample {
  const { mean, range: [low, high] = [] } = summaryOf(choice, y) ?? {};
  const parameters = new Map(flatten(choice.configuration.params));
  const position = parameters.has(x) ? parameters.get(x) : meanOf(choice, x);
  const tip = (): string => choiceTip(subject, choice, parameters.has(x) ? [y] : [y, x]);
  return { x: position, y: mean, low, high, lost: lostTrials(choice).length || undefined, series: subject.series, tip };
}

export function scatterFigure(context: ReportContext, figure: FigureSpec): FigureContent {
  const subjects = subjectsOf(context, figure);
  const { x = "", y = subjects[0]?.experiment.metric?.name ?? "" } = figure;
  const samples = subjects.flatMap((subject) => subject.ranking.map((choice) => sampleOf(subject, choice, x, y)));
  const scatter = scatterOf(context, samples, figure.x_label ?? context.label(x), figure.y_label ?? context.label(y));
  return scatter.chart ? { ...scatter, notes: ["Each dot is a configuration's mean.", ...scatter.notes] } : scatter;
}

export function paretoFigure(context: ReportContext, figure: FigureSpec): FigureContent {
  const subjects = subjectsOf(context, figure, ({ objectives }) => objectives !== undefined);
  const objectives = subjects[0]?.experiment.objectives ?? [];
  const { y = objectives[0]?.name, x = objectives.find(({ name }) => name !== y)?.name } = figure;
  if (subjects.length === 0 || x === undefined)
    return nothingToDraw("The Pareto front", "No experiment with several objectives has a score.");
  const titleOf = (metric: string): string => {
    const goal = objectives.find(({ name }) => name === metric)?.goal;
    return `${context.label(metric)}${goal ? ` (${goal === "minimize" ? "lower" : "higher"} is better)` : ""}`;
  };
  const dotsOf = (choose: (subject: Subject) => Choice[]): Dot[] =>
    placed(
      subjects.flatMap((subject) =>
        choose(subject).map((choice) => ({ ...sampleOf(subject, choice, x, y), x: meanOf(choice, x) })),
      ),
    );
  const all = dotsOf(({ ranking }) => ranking);
  const front = dotsOf(({ experiment, ranking }) => winners(experiment, ranking));
  const caption = `The Pareto front of ${context.label(y)} and ${context.label(x)}`;
  if (all.length === 0) return nothingToDraw(caption, "No configuration has both values.");

  const [cloud, edge] = [thinDots(all), thinDots(front)];
  const color = seriesColour(subjects.map(({ series }) => series));
  const encoding = { ...axesOf(all, figure.x_label ?? titleOf(x), figure.y_label ?? titleOf(y)), color };
  const described = { ...encoding, ...tooltips(context) };
  // The steps bound what has been reached. A straight line would promise the points between two configurations.
  const interpolate = objectives.find(({ name }) => name === x)?.goal === "minimize" ? "step-after" : "step-before";
  const outline: Layer = {
    mark: { type: "line", interpolate, strokeWidth: 1.2 },
    encoding,
    data: dataOf(edge, undefined, "front"),
  };
  return {
    caption,
    chart: inHouseStyle(context, {
      layer: [
        {
          mark: { ...dotMark(cloud.length), opacity: 0.25 },
          encoding: described,
          data: dataOf(cloud, context.screenWidth),
        },
        ...(objectives.length === 2 ? [outline] : []),
        {
          mark: { type: "point", shape: "diamond", filled: true, size: 80, opacity: 1 },
          encoding: described,
          data: dataOf(edge, context.screenWidth, "front"),
        },
      ],
    }),
    notes: [
      `Diamonds are the ${count(front.length, "configuration")} that no other beats on one objective without losing on another.`,
      ...(objectives.length > 2
        ? [`The front is that of all ${objectives.length} objectives, so a diamond may look beaten here.`]
        : []),
      ...(all.some(({ lost }) => lost)
        ? ["A configuration that lacks trials is judged by the bad end of what its others allow."]
        : []),
      ...thinningNote(all, cloud),
    ],
  };
}
