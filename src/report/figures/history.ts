import { type Choice, choiceOf, meanOf, rankChoices, wasStopped } from "../../scoring/selection.js";
import type { Configuration } from "../../scoring/study.js";
import type { FigureSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import type { TrialRecord } from "../../store/records.js";
import { groupBy } from "../../support/collections.js";
import type { FigureContent } from "../content.js";
import type { ReportContext } from "../context.js";
import { axesOf, type Dot, dataOf, dotMark, thinDots, thinningNote } from "./dots.js";
import { isDrawable, thinCurve } from "./points.js";
import { inHouseStyle, type Layer, seriesColour, tooltips } from "./style.js";
import { choiceTip, nothingToDraw, onOneMetric, type Subject, subjectsOf } from "./subjects.js";

/** Replays the trials in the order that they were planned. `costOf` says how far each moves along the axis. */
function replay(
  subject: Subject,
  trials: TrialRecord[],
  costOf: (trial: TrialRecord) => number,
  variant?: number,
): { dots: Dot[]; stopped: Dot[]; best: Dot[] } {
  const { experiment, candidates, series } = subject;
  const holders = new Map(candidates.flatMap((each) => each.trials.map((trial) => [trial, each] as const)));
  const soFar = new Map<Configuration, TrialRecord[]>();
  const dots = new Map<Configuration, Dot>();
  const stopped: Dot[] = [];
  const best: Dot[] = [];
  const metric = experiment.metric?.name ?? "";
  let leader: Choice | undefined;
  let x = 0;
  for (const trial of trials) {
    const configuration = holders.get(trial);
    if (!configuration) continue;
    x += costOf(trial);
    if (trial.state === "running") continue;
    const alone = { configuration, trials: [trial] };
    const y = wasStopped(trial) ? meanOf(alone, metric) : undefined;
    if (isDrawable(y) && isDrawable(x))
      stopped.push({ x, y, series, tip: () => `${choiceTip(subject, alone, [metric])}\n${trial.state}` });
    const done = [...(soFar.get(configuration) ?? []), trial];
    soFar.set(configuration, done);
    const choice = choiceOf(experiment, { ...configuration, trials: done }, variant);
    if (!choice || !isDrawable(choice.score) || !isDrawable(x)) continue;
    const dot = { x, y: choice.score, series, tip: () => choiceTip(subject, choice, [metric]) };
    dots.set(configuration, dot);
    const isRival = leader && leader.configuration.key !== configuration.key;
    const isBehind = (best: Choice): boolean =>
      done.length < best.trials.length || rankChoices(experiment, [best, choice])[0] === best;
    if (leader && isRival && isBehind(leader)) continue;
    leader = choice;
    best.push(dot);
  }
  return {
    dots: [...dots.values()],
    stopped,
    best: best.length > 0 && isDrawable(x) ? [...best, { ...best[best.length - 1], x }] : best,
  };
}

export function timeUnit(seconds: number): { name: string; seconds: number } {
  if (seconds < 180) return { name: "seconds", seconds: 1 };
  return seconds < 3 * 3600 ? { name: "minutes", seconds: 60 } : { name: "hours", seconds: 3600 };
}

/** `stepsOf` is for results that were read without their curves. */
export function historyFigure(
  whole: ReportContext,
  figure: FigureSpec,
  stepsOf = ({ steps }: TrialRecord): number => steps.length,
): FigureContent {
  const { context, metric } = onOneMetric(whole, figure);
  const byTime = figure.x === "time";
  const yTitle = figure.y_label ?? context.label(metric?.name ?? "score");
  const spent = byTime ? "compute time" : figure.x === "steps" ? "steps" : "trials";
  const caption = `The best ${yTitle} so far, against ${spent}`;
  const subjects = subjectsOf(context, figure);
  const started = context.results.trials.filter(({ state }) => state !== "queued");
  const trialsOf = groupBy(started, ({ experiment }) => experiment);
  const totals = [...trialsOf.values()].map((trials) => trials.reduce((sum, { seconds = 0 }) => sum + seconds, 0));
  const unit = timeUnit(Math.max(...totals));
  const costOf = (trial: TrialRecord): number =>
    byTime ? (trial.seconds ?? 0) / unit.seconds : spent === "steps" ? stepsOf(trial) : 1;
  const replays = subjects.map((subject) =>
    replay(subject, trialsOf.get(subject.experiment.name) ?? [], costOf, fixedVariant(figure)),
  );

  const all = replays.flatMap(({ dots }) => dots);
  if (all.length === 0) return nothingToDraw(caption);
  const dots = thinDots(all);
  const rings = thinDots(replays.flatMap(({ stopped }) => stopped));
  const steps = replays.flatMap(({ best }) => thinCurve(best.map((dot) => ({ ...dot, low: dot.y, high: dot.y }))));
  const xTitle = figure.x_label ?? (byTime ? `compute time (${unit.name})` : spent);
  const encoding = {
    ...axesOf([...all, ...rings, ...steps], xTitle, yTitle, Infinity),
    color: seriesColour(subjects.map(({ series }) => series)),
  };
  const ringLayer: Layer = {
    mark: { type: "point", size: dotMark(dots.length + rings.length).size, strokeWidth: 1, opacity: 0.4 },
    encoding: { ...encoding, ...tooltips(context) },
    data: dataOf(rings, context.screenWidth, "stopped early"),
  };
  const isRepeated = subjects.some(({ ranking }) => ranking[0].trials.length > 1);
  return {
    caption,
    chart: inHouseStyle(context, {
      layer: [
        ...(rings.length > 0 ? [ringLayer] : []),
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
      ...(rings.length > 0 ? ["A ring is a trial that was stopped early or paused, at its score so far."] : []),
      ...(byTime ? ["Compute time adds up the trials' running times, in the order that they were planned."] : []),
      ...thinningNote(all, dots),
    ],
  };
}
