// How a search went: the best score so far, and which parameters mattered.

import { isPopulation } from "../../scoring/lineage.js";
import { type Choice, choiceOf, rankChoices } from "../../scoring/selection.js";
import type { Configuration } from "../../scoring/study.js";
import type { FigureSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import type { TrialRecord } from "../../store/records.js";
import { distinct, groupBy } from "../../support/collections.js";
import type { FigureContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { evidenceOf, sharesOf } from "../importance.js";
import { count } from "../wording.js";
import { axesOf, type Dot, dataOf, dotMark, thinDots, thinningNote } from "./dots.js";
import { isDrawable, thinCurve } from "./points.js";
import { distinctLabels, type Encoding, inHouseStyle, seriesColour, tooltips } from "./style.js";
import { choiceTip, nothingToDraw, onOneMetric, type Subject, subjectsOf } from "./subjects.js";

const MOST_PARAMETERS = 15;
const [LINE_LENGTH, MOST_LINES] = [26, 4];
/** A Vega expression for a long name in several lines. */
const WRAPPED = `slice(split(replace(datum.label, regexp('(.{${LINE_LENGTH}})(?=.)', 'gu'), '$1\\n'), '\\n'), 0, ${MOST_LINES})`;
/** With fewer configurations than this for each parameter, the shares are mostly chance. */
const RELIABLE_FROM = 5;

/** Replays the trials in the order that they were planned. `costOf` says how far each moves along the axis. */
function replay(
  subject: Subject,
  trials: TrialRecord[],
  costOf: (trial: TrialRecord) => number,
  variant?: number,
): { dots: Dot[]; best: Dot[] } {
  const { experiment, candidates, series } = subject;
  const holders = new Map(candidates.flatMap((each) => each.trials.map((trial) => [trial, each] as const)));
  const soFar = new Map<Configuration, TrialRecord[]>();
  const dots = new Map<Configuration, Dot>();
  const best: Dot[] = [];
  let leader: Choice | undefined;
  let x = 0;
  for (const trial of trials) {
    const configuration = holders.get(trial);
    if (!configuration) continue;
    x += costOf(trial);
    if (trial.state === "running") continue;
    const done = [...(soFar.get(configuration) ?? []), trial];
    soFar.set(configuration, done);
    const choice = choiceOf(experiment, { ...configuration, trials: done }, variant);
    if (!choice || !isDrawable(choice.score) || !isDrawable(x)) continue;
    const dot = { x, y: choice.score, series, tip: () => choiceTip(subject, choice, [experiment.metric?.name ?? ""]) };
    dots.set(configuration, dot);
    const isRival = leader && leader.configuration.key !== configuration.key;
    if (leader && isRival && rankChoices(experiment, [leader, choice])[0] === leader) continue;
    leader = choice;
    best.push(dot);
  }
  return {
    dots: [...dots.values()],
    best: best.length > 0 && isDrawable(x) ? [...best, { ...best[best.length - 1], x }] : best,
  };
}

function timeUnit(seconds: number): { name: string; seconds: number } {
  if (seconds < 180) return { name: "seconds", seconds: 1 };
  return seconds < 3 * 3600 ? { name: "minutes", seconds: 60 } : { name: "hours", seconds: 3600 };
}

export function historyFigure(whole: ReportContext, figure: FigureSpec): FigureContent {
  const { context, metric } = onOneMetric(whole, figure);
  const byTime = figure.x === "time";
  const yTitle = figure.y_label ?? context.label(metric?.name ?? "score");
  const caption = `The best ${yTitle} so far, against ${byTime ? "compute time" : "trials"}`;
  const subjects = subjectsOf(context, figure);
  const started = context.results.trials.filter(({ state }) => state !== "queued");
  const trialsOf = groupBy(started, ({ experiment }) => experiment);
  const totals = [...trialsOf.values()].map((trials) => trials.reduce((sum, { seconds = 0 }) => sum + seconds, 0));
  const unit = timeUnit(Math.max(...totals));
  const costOf = ({ seconds = 0 }: TrialRecord): number => (byTime ? seconds / unit.seconds : 1);
  const replays = subjects.map((subject) =>
    replay(subject, trialsOf.get(subject.experiment.name) ?? [], costOf, fixedVariant(figure)),
  );

  const all = replays.flatMap(({ dots }) => dots);
  if (all.length === 0) return nothingToDraw(caption);
  const dots = thinDots(all);
  const steps = replays.flatMap(({ best }) => thinCurve(best.map((dot) => ({ ...dot, low: dot.y, high: dot.y }))));
  const xTitle = figure.x_label ?? (byTime ? `compute time (${unit.name})` : "trials");
  const encoding = {
    ...axesOf([...all, ...steps], xTitle, yTitle, Infinity),
    color: seriesColour(subjects.map(({ series }) => series)),
  };
  const isRepeated = subjects.some(({ ranking }) => ranking[0].trials.length > 1);
  return {
    caption,
    chart: inHouseStyle(context, {
      layer: [
        {
          mark: { ...dotMark(dots.length), opacity: 0.35 },
          encoding: { ...encoding, ...tooltips(context) },
          data: dataOf(dots, context.screenWidth),
        },
        {
          mark: { type: "line", interpolate: "step-after", strokeWidth: 2 },
          encoding,
          data: dataOf(steps, undefined, "best so far"),
        },
      ],
    }),
    notes: [
      isRepeated
        ? "Each dot is a configuration's mean. A further seed can set the line back."
        : "Each dot is a completed trial.",
      ...(byTime ? ["Compute time adds up the trials' running times, in the order that they were planned."] : []),
      ...thinningNote(all, dots),
    ],
  };
}

export function importanceFigure(whole: ReportContext, figure: FigureSpec): FigureContent {
  const { context, metric } = onOneMetric(whole, figure);
  const caption = `How much each parameter matters to ${figure.y_label ?? context.label(metric?.name ?? "the score")}`;
  const subjects = subjectsOf(
    context,
    figure,
    (experiment) => experiment.searched.length > 0 && !isPopulation(experiment),
  )
    .map((subject) => ({ ...subject, size: evidenceOf(subject).length, shares: Object.entries(sharesOf(subject)) }))
    .filter(({ shares }) => shares.length > 1);
  if (subjects.length === 0)
    return nothingToDraw(
      caption,
      "This needs scores for independent configurations that differ in two or more parameters.",
    );

  const ranked = distinct(
    subjects
      .flatMap(({ shares }) => shares)
      .sort((a, b) => b[1] - a[1])
      .map(([name]) => name),
  );
  const names = ranked.slice(0, MOST_PARAMETERS);
  const labels = distinctLabels(names.map(context.label));
  const values = subjects.flatMap(({ series, shares }) =>
    shares
      .filter(([name]) => names.includes(name))
      .map(([name, share]) => ({ series, parameter: labels[names.indexOf(name)], share })),
  );
  const series = subjects.map((subject) => subject.series);
  const place: Encoding = {
    x: {
      field: "share",
      type: "quantitative",
      scale: { domain: [0, 1] },
      axis: { title: figure.x_label ?? "share of the explained variance", format: "%", tickCount: 5 },
    },
    y: {
      field: "parameter",
      type: "nominal",
      scale: { domain: labels },
      axis: {
        title: null,
        ticks: false,
        labelLimit: 0,
        labelExpr: WRAPPED,
        labelBaseline: "middle",
        labelOffset: { expr: `-6 * (length(${WRAPPED}) - 1)` },
      },
    },
    yOffset: { field: "series", scale: { domain: series } },
  };
  const lines = Math.min(MOST_LINES, Math.ceil(Math.max(...labels.map(({ length }) => length)) / LINE_LENGTH));
  const few = subjects.filter(({ size, shares }) => size < RELIABLE_FROM * shares.length);
  const sizes = distinct(subjects.map(({ size }) => size)).sort((a, b) => a - b);
  return {
    caption,
    chart: inHouseStyle(context, {
      height: Math.max(Math.min(220, 44 * names.length), names.length * Math.max(14 * series.length, 13 * lines + 6)),
      data: { values },
      layer: [
        { mark: { type: "bar", cornerRadiusEnd: 2 }, encoding: { ...place, color: seriesColour(series) } },
        {
          mark: { type: "text", align: "left", dx: 4, fontSize: 10, color: "#000" },
          encoding: { ...place, text: { field: "share", format: ".0%" } },
        },
      ],
    }),
    notes: [
      `By functional ANOVA, over ${sizes.length > 1 ? `${sizes[0]} to ` : ""}${count(sizes[sizes.length - 1], "configuration")} and the ranges that were tried.`,
      ...(few.length > 0 ? ["With so few configurations, these shares are rough."] : []),
      ...(ranked.length > names.length
        ? [`${count(ranked.length - names.length, "parameter")} with smaller shares are left out.`]
        : []),
    ],
  };
}
