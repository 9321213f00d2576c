// The tables and figures of a report: those that the sweep file asks for, or else the default ones.
import type { FigureSpec, RowSpec, TableSpec } from "../spec/report.js";
import type { Context } from "./context.js";
import { select } from "./selection.js";
import type { Configuration, ExperimentResults, Study } from "./study.js";
import { count, distinct } from "./wording.js";

const MOST_RANKED_ROWS = 10;
const MOST_UNRANKED_ROWS = 50;
const MOST_COLUMNS = 6;
const MOST_LINES = 5;
const MOST_PARAMETER_FIGURES = 8;

/** What a row and a line have in common. */
type Subject = Pick<RowSpec, "experiment" | "label" | "where">;

const isTestMetric = (name: string): boolean => /(^|[^a-z])test([^a-z]|$)/i.test(name);

/** The metrics that select, then those of a test split, then the rest. */
function metricsOf(experiments: ExperimentResults[]): string[] {
  const reported = new Set<string>();
  for (const { trials } of experiments.flatMap(({ configurations }) => configurations)) {
    for (const { metrics } of trials) for (const name of Object.keys(metrics)) reported.add(name);
  }
  const selecting = experiments.flatMap(({ metric }) => metric?.name ?? []);
  const twins = selecting.map(testTwin).filter((name) => reported.has(name));
  const others = [...reported].sort();
  return distinct([...selecting, ...twins, ...others.filter(isTestMetric), ...others]).slice(0, MOST_COLUMNS);
}

/** `test_loss` for `val_loss` or `loss`, and `test/f1` for `dev/f1`. */
function testTwin(metric: string): string {
  const twin = metric.replace(/(?<![a-z])(dev|val|valid|validation|eval)(?![a-z])/i, "test");
  return twin === metric ? `test_${metric}` : twin;
}

function tableOf(name: string, caption: string, experiments: ExperimentResults[], rows: RowSpec[]): TableSpec {
  const metrics = metricsOf(experiments);
  const selecting = experiments[0].metric?.name;
  const compared = selecting && metrics.includes(testTwin(selecting)) ? testTwin(selecting) : selecting;
  return { name, caption, columns: metrics.map((metric) => ({ metric })), compare: compared ? [compared] : [], rows };
}

function overview(experiments: ExperimentResults[]): TableSpec {
  const [first] = experiments;
  const rows = experiments.map(({ name, metric }) => ({
    experiment: name,
    baseline: name !== first.name && metric?.name === first.metric?.name ? first.name : undefined,
  }));
  return tableOf("best", "The best configuration of each experiment", experiments, rows);
}

/** Best first; those without a score come last, so that a small sweep shows its failures. */
function leaders(experiment: ExperimentResults): Configuration[] {
  if (!experiment.metric) return experiment.configurations.slice(0, MOST_UNRANKED_ROWS);
  const ranked = select(experiment).ranking.map(({ configuration }) => configuration);
  return distinct([...ranked, ...experiment.configurations]).slice(0, MOST_RANKED_ROWS);
}

function leaderRows(experiment: ExperimentResults): Subject[] {
  return leaders(experiment).map(({ params }, index) => ({
    experiment: experiment.name,
    label: `#${index + 1}`,
    where: params,
  }));
}

function leaderboard(experiment: ExperimentResults, name: string, alone: boolean): TableSpec {
  const { metric, configurations } = experiment;
  const rows: RowSpec[] = leaderRows(experiment);
  const all = count(configurations.length, "configuration");
  const extent =
    rows.length < configurations.length ? `The ${metric ? "best" : "first"} ${rows.length} of ${all}` : all;
  const caption = `${extent}${alone ? "" : ` of ${experiment.name}`}${metric ? `, by ${metric.name}` : ""}`;
  const repeated = configurations.some(({ trials }) => trials.length > 1);
  // Where experiments are compared, these further comparisons would only dilute the correction.
  if (alone && repeated) for (const row of rows.slice(1)) row.baseline = rows[0].label;
  return tableOf(name, caption, [experiment], rows);
}

export function defaultTables(study: Study): TableSpec[] {
  const experiments = [...study.values()];
  if (experiments.length === 0) return [];
  if (experiments.length === 1) return [leaderboard(experiments[0], "best", true)];
  const searches = experiments.filter(({ configurations }) => configurations.length > 1);
  return [overview(experiments), ...searches.map((each, index) => leaderboard(each, `ranking-${index + 1}`, false))];
}

export function defaultFigures(study: Study): FigureSpec[] {
  const run = [...study.values()].filter(({ metric, configurations }) => metric && configurations.length > 0);
  const experiments = run.filter(({ metric }) => metric?.name === run[0].metric?.name);
  if (experiments.length === 0) return [];
  const linesOf = (some: ExperimentResults[]): Subject[] => some.map(({ name }) => ({ experiment: name }));

  const parameters = distinct(experiments.flatMap(({ searched }) => searched)).slice(0, MOST_PARAMETER_FIGURES);
  const figures = parameters.map((x, index): FigureSpec => {
    const lines = linesOf(experiments.filter(({ searched }) => searched.includes(x))).slice(0, MOST_LINES);
    return { name: `parameter-${index + 1}`, kind: "parameter", x, lines };
  });
  const hasCurves = experiments.some(({ configurations }) =>
    configurations.some(({ trials }) => trials.some(({ steps }) => steps.length > 1)),
  );
  const lines = (study.size === 1 ? leaderRows(experiments[0]) : linesOf(experiments)).slice(0, MOST_LINES);
  return hasCurves ? [{ name: "learning-curves", kind: "steps", lines }, ...figures] : figures;
}

export function layoutOf({ spec, study }: Context): { tables: TableSpec[]; figures: FigureSpec[] } {
  // A default gives way to a table or figure that the file gave its name.
  const named = new Set([...(spec.tables ?? []), ...(spec.figures ?? [])].map(({ name }) => name.toLowerCase()));
  const isFree = ({ name }: { name: string }): boolean => !named.has(name);
  return {
    tables: spec.tables ?? defaultTables(study).filter(isFree),
    figures: spec.figures ?? defaultFigures(study).filter(isFree),
  };
}
