// The experiments that a figure of a whole search draws, and a configuration of theirs as a dot.

import { parameterAt } from "../../scoring/parameters.js";
import { type Choice, meanOf, type Selection } from "../../scoring/selection.js";
import type { ExperimentResults } from "../../scoring/study.js";
import type { FigureSpec, LineSpec } from "../../spec/report.js";
import { fixedVariant } from "../../spec/report.js";
import type { Json } from "../../support/json.js";
import type { Metric } from "../../task/task.js";
import type { FigureContent } from "../content.js";
import { type ReportContext, rankedBy } from "../context.js";
import { tipOf } from "./dots.js";
import { COLOURS, distinctLabels } from "./style.js";

export interface Subject extends Selection {
  series: string;
}

/** The figure's lines or, where it has none, the first experiments that suit it, searches before the rest. Each has a score. */
export function subjectsOf(
  context: ReportContext,
  { lines, ...fixed }: FigureSpec,
  suits: (experiment: ExperimentResults) => boolean = () => true,
): Subject[] {
  const every = [...context.study.keys()].map((experiment): LineSpec => ({ experiment }));
  const scored = (lines.length > 0 ? lines : every)
    .map((line) => ({
      ...context.select(line.experiment, { ...line, variant: fixedVariant(fixed) }),
      name: line.label ?? line.experiment,
    }))
    .filter(({ experiment, ranking }) => ranking[0]?.score !== undefined && suits(experiment));
  const isSearch = ({ candidates }: Selection): number => Number(candidates.length > 1);
  const shown = lines.length > 0 ? scored : scored.sort((a, b) => isSearch(b) - isSearch(a)).slice(0, COLOURS.length);
  const labels = distinctLabels(shown.map(({ name }) => name));
  return shown.map((selection, at) => ({ ...selection, series: labels[at] }));
}

/** One metric for all of a figure's experiments: its `y`, or else the first one's own. A `y` with no goal takes that one's. */
export function onOneMetric(context: ReportContext, figure: FigureSpec): { context: ReportContext; metric?: Metric } {
  const goals = [...subjectsOf(context, figure).map(({ experiment }) => experiment), ...context.study.values()].flatMap(
    ({ metric, objectives = [] }) => (metric ? [metric, ...objectives] : []),
  );
  const name = figure.y ?? goals[0]?.name;
  const goal = (goals.find((each) => each.name === name) ?? goals[0])?.goal ?? "minimize";
  return name === undefined ? { context } : { context: rankedBy(context, { name, goal }), metric: { name, goal } };
}

export function choiceTip({ experiment, series }: Subject, choice: Choice, metrics: string[]): string {
  const { trials, configuration } = choice;
  return tipOf(trials[0].id, [
    ["experiment", series === "default" ? undefined : series],
    ...metrics.map((name): [string, number | undefined] => [name, meanOf(choice, name)]),
    ["mean of", trials.length > 1 ? `${trials.length} trials` : undefined],
    ["member", configuration.lineage?.member],
    ...experiment.searched.map((name): [string, Json | undefined] => [name, parameterAt(configuration.params, name)]),
  ]);
}

export function nothingToDraw(caption: string, reason = "No configuration has a score."): FigureContent {
  return { caption, notes: [reason] };
}
