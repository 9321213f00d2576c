// The tables and figures of a report: those that the sweep file asks for, or else the default ones.

import { winners } from "../scoring/best.js";
import { foldsOf, isTestMetric, testTwin } from "../scoring/folds.js";
import { isPopulation } from "../scoring/lineage.js";
import { absenceOf, choiceOf, nameInAll } from "../scoring/selection.js";
import type { Configuration, ExperimentResults } from "../scoring/study.js";
import type { FigureSpec, LineSpec, RowSpec, TableSpec } from "../spec/report.js";
import { distinct, groupBy } from "../support/collections.js";
import type { ReportContext } from "./context.js";
import { evidenceOf } from "./importance.js";
import { findingsOf } from "./verdict.js";
import { count } from "./wording.js";

const MOST_RANKED_ROWS = 10;
const MOST_UNRANKED_ROWS = 50;
const MOST_COLUMNS = 6;
const MOST_LINES = 5;
const MOST_PARAMETER_FIGURES = 8;

/** The metrics that select, then those of a test split, then the rest. */
function metricsOf(experiments: ExperimentResults[]): string[] {
  const trials = experiments.flatMap(({ configurations }) => configurations.flatMap((each) => each.trials));
  const reported = new Set<string>();
  for (const { metrics } of trials) for (const name of Object.keys(metrics)) reported.add(name);
  const selecting = experiments.flatMap(({ metric, objectives }) => objectives ?? metric ?? []).map(({ name }) => name);
  const twins = selecting.map((name) => nameInAll(trials, testTwin(name))).filter((name) => reported.has(name));
  const others = [...reported].filter((name) => nameInAll(trials, name) === name).sort();
  // Where every trial's last step was its best, the two names hold one score.
  const plain = new Set(others);
  const news = others.filter((name) => !isTestMetric(name) || !name.startsWith("last.") || !plain.has(name.slice(5)));
  return distinct([...selecting, ...twins, ...news.filter(isTestMetric), ...news]).slice(0, MOST_COLUMNS);
}

function tableOf(name: string, caption: string, experiments: ExperimentResults[], rows: RowSpec[]): TableSpec {
  const metrics = metricsOf(experiments);
  const selecting = experiments[0].metric?.name;
  const twin = testTwin(selecting ?? "");
  const compared = selecting && (metrics.find((each) => each === twin || each === `last.${twin}`) ?? selecting);
  return { name, caption, columns: metrics.map((metric) => ({ metric })), compare: compared ? [compared] : [], rows };
}

function overview(experiments: ExperimentResults[]): TableSpec {
  const [first] = experiments;
  const rows = experiments.map(({ name, metric }) => ({
    experiment: name,
    baseline: name !== first.name && metric?.name === first.metric?.name ? first.name : undefined,
  }));
  const note = experiments.some(({ objectives }) => objectives)
    ? "An experiment with several objectives is shown at its best on the first. Its own table has the Pareto front."
    : undefined;
  return { ...tableOf("best", "The best configuration of each experiment", experiments, rows), note };
}

/** The configurations that an experiment's own table could list, the best first. */
function contenders(context: ReportContext, experiment: ExperimentResults): Configuration[] {
  if (!experiment.metric) return experiment.configurations;
  const { ranking } = context.select(experiment.name);
  return (experiment.objectives ? winners(experiment, ranking) : ranking).map(({ configuration }) => configuration);
}

function leaderRows(context: ReportContext, experiment: ExperimentResults): (RowSpec & LineSpec)[] {
  const most = experiment.metric && !experiment.objectives ? MOST_RANKED_ROWS : MOST_UNRANKED_ROWS;
  return contenders(context, experiment)
    .slice(0, most)
    .map(({ key }, index) => ({ experiment: experiment.name, label: `#${index + 1}`, key }));
}

function leaderCaption(context: ReportContext, experiment: ExperimentResults, shown: number): string {
  const { name, metric, objectives, configurations } = experiment;
  const of = context.study.size > 1 ? ` of ${name}` : "";
  const all = count(configurations.length, "configuration");
  if (objectives) {
    const size = contenders(context, experiment).length;
    const names = objectives.map((objective) => objective.name).join(" and ");
    return `The Pareto front of ${names}: ${size} of ${all}${of}${shown < size ? `, of which ${shown} are shown` : ""}`;
  }
  const by = metric ? `, by ${metric.name}` : "";
  if (isPopulation(experiment)) return `The best ${count(shown, "line")} of descent${of}${by}`;
  const some = shown > 0 && shown < configurations.length ? `The ${metric ? "best" : "first"} ${shown} of ` : "";
  return `${some}${all}${of}${by}`;
}

function unscoredNote(experiment: ExperimentResults): string | undefined {
  const unscored = experiment.configurations.filter((each) => experiment.metric && !choiceOf(experiment, each));
  const causes = [...groupBy(unscored, (each) => absenceOf([each]))].map(
    ([cause, all]) => `${all.length} ${cause === "no score" ? `with no finite ${experiment.metric?.name}` : cause}`,
  );
  return causes.length > 0 ? `Configurations without a score are not listed: ${causes.sort().join(", ")}.` : undefined;
}

function leaderboard(context: ReportContext, experiment: ExperimentResults, name: string): TableSpec {
  const { metric, objectives, configurations } = experiment;
  const rows: RowSpec[] = leaderRows(context, experiment);
  const caption = leaderCaption(context, experiment, rows.length);
  if (rows.length === 0) return tableOf(name, caption, [experiment], [{ experiment: experiment.name }]);

  // The points of a front have no best among them, and members of a population are not independent.
  const isRanking = !objectives && !isPopulation(experiment);
  const repeated = configurations.some(({ trials }) => trials.length > 1);
  // Where experiments are compared, these further comparisons would only dilute the correction.
  if (context.study.size === 1 && isRanking && repeated) for (const row of rows.slice(1)) row.baseline = rows[0].label;
  const notes = [...findingsOf(context.select(experiment.name), rows[0].label), unscoredNote(experiment)];
  if (metric && isRanking && rows.length > 1 && foldsOf(configurations[0].trials).length > 0) {
    rows.push({ experiment: experiment.name, label: "Chosen for each fold" });
    notes.push(
      "The numbered rows are ranked on all folds, which flatters the first. The last row estimates what the search finds.",
    );
  }
  return { ...tableOf(name, caption, [experiment], rows), note: notes.filter(Boolean).join(" ") || undefined };
}

function defaultTables(context: ReportContext): TableSpec[] {
  const experiments = [...context.study.values()];
  const ancestries = experiments.filter(isPopulation).map(({ name }, index): TableSpec => {
    return { name: `ancestry-${index + 1}`, kind: "ancestry", columns: [], rows: [{ experiment: name }] };
  });
  if (experiments.length < 2) return [...experiments.map((each) => leaderboard(context, each, "best")), ...ancestries];
  const searches = experiments.filter(({ configurations }) => configurations.length > 1);
  const rankings = searches.map((each, index) => leaderboard(context, each, `ranking-${index + 1}`));
  return [overview(experiments), ...rankings, ...ancestries];
}

const linesOf = (some: ExperimentResults[]): LineSpec[] =>
  some.slice(0, MOST_LINES).map(({ name }) => ({ experiment: name }));

function searchFigures(context: ReportContext, experiments: ExperimentResults[]): FigureSpec[] {
  const scored = experiments.filter(({ name }) => evidenceOf(context.select(name)).length > 1);
  const figure = (name: string, kind: string, some: ExperimentResults[], x?: string): FigureSpec[] =>
    some.length > 0 ? [{ name, kind, x, lines: linesOf(some) }] : [];
  const timed = context.results.trials.some(({ seconds }) => seconds) ? scored : [];
  return [
    ...figure(
      "pareto-front",
      "pareto",
      scored.filter(({ objectives }) => objectives),
    ),
    ...experiments.filter(isPopulation).flatMap((each, index) => figure(`lineage-${index + 1}`, "lineage", [each])),
    ...figure("best-by-trials", "history", scored, "trials"),
    ...figure("best-by-time", "history", timed, "time"),
    ...figure(
      "importance",
      "importance",
      scored.filter((each) => each.searched.length > 1 && !isPopulation(each)),
    ),
  ];
}

function defaultFigures(context: ReportContext): FigureSpec[] {
  const { study } = context;
  const run = [...study.values()].filter(({ metric, configurations }) => metric && configurations.length > 0);
  const experiments = run.filter(({ metric }) => metric?.name === run[0].metric?.name);
  if (experiments.length === 0) return [];

  // A member's score owes more to its ancestors than to its own parameters.
  const independent = experiments.filter((each) => !isPopulation(each));
  const parameters = distinct(independent.flatMap(({ searched }) => searched)).slice(0, MOST_PARAMETER_FIGURES);
  const slices = parameters.map((x, index): FigureSpec => {
    const lines = linesOf(independent.filter(({ searched }) => searched.includes(x)));
    return { name: `parameter-${index + 1}`, kind: "parameter", x, lines };
  });
  const lines = study.size === 1 ? leaderRows(context, experiments[0]).slice(0, MOST_LINES) : linesOf(experiments);
  const hasCurves = lines.length > 0 && context.results.trials.some(({ steps }) => steps.length > 1);
  const curves = hasCurves ? [{ name: "learning-curves", kind: "steps", lines }] : [];
  return [...searchFigures(context, experiments), ...curves, ...slices];
}

export function layoutOf(context: ReportContext): { tables: TableSpec[]; figures: FigureSpec[] } {
  const tables = context.spec.tables?.map((table) => ({ rows: [], columns: [], ...table }));
  const figures = context.spec.figures?.map((figure) => ({ lines: [], ...figure }));
  // A default gives way to a table or figure that the file gave its name.
  const named = new Set([...(tables ?? []), ...(figures ?? [])].map(({ name }) => name.toLowerCase()));
  const isFree = ({ name }: { name: string }): boolean => !named.has(name);
  return {
    tables: tables ?? defaultTables(context).filter(isFree),
    figures: figures ?? defaultFigures(context).filter(isFree),
  };
}
