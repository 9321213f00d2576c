// What the page shows for a view: its defaults filled in from the results, and its rows filtered and sorted.
import { createContext } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { SweepStatus } from "../../store/status.js";
import { distinct } from "../../support/collections.js";
import { goalOf as goalOfName } from "../../task/goals.js";
import type { Metric } from "../../task/task.js";
import type { TrialList } from "../api.js";
import { parallelFields } from "../view/axes.js";
import { type Fact, type Field, factField, fieldsOf, inputsOf, metricField, sortBy } from "../view/fields.js";
import { filterRows } from "../view/filter.js";
import { type Row, rowsOfExperiment, rowsWithIds } from "../view/rows.js";
import { type View, writeView } from "../view/view.js";
import { beat } from "./requests.js";

const MOST_METRIC_COLUMNS = 6;
/** Enough rows to tell which parameter has the most values. */
const SAMPLED_ROWS = 2000;
const LOWER_IS_LIKELY_BETTER = /loss|err|(^|[^a-z])(time|seconds|size|memory)([^a-z]|$)/i;

/** What the server has said of the sweep. */
export interface Results {
  status: SweepStatus;
  revision: string;
  experiments: TrialList["experiments"];
  stepMetrics: string[];
  trials: Row[];
  /** Empty until a view needs them. */
  configurations: Row[];
}

/** What does not change with the filter or the order, and is slow to work out for many rows. */
interface Listing {
  rows: Row[];
  fields: Field[];
  inputs: Field[];
  reported: string[];
  /** The input with the most values, which makes the most telling scatter. */
  finest?: Field;
}

export interface Scene extends Results, Listing {
  /** With every default filled in, and without what names something that is not there. */
  view: View & { goal: Metric["goal"] };
  /** Those of the chosen experiments. */
  goals: Metric[];
  metrics: string[];
  columns: Field[];
  /** What the scatter may be drawn against. */
  abscissas: Field[];
  shown: Row[];
  ticked: Row[];
  problems: string[];
}

function listingOf(rows: Row[]): Listing {
  const fields = fieldsOf(rows);
  const inputs = inputsOf(rows, fields);
  const sizes = inputs.map(({ of }) => new Set(rows.slice(0, SAMPLED_ROWS).map(of)).size);
  const reported = fields.filter(({ kind }) => kind === "metric").map(({ name }) => name);
  return { rows, fields, inputs, reported, finest: inputs[sizes.indexOf(Math.max(...sizes))] };
}

/** The sweep file's goal for a metric, or else a guess from its name. */
export function goalOf(goals: Metric[], metric: string): Metric["goal"] {
  return (
    goals.find(({ name }) => name === metric)?.goal ??
    goalOfName(metric) ??
    (LOWER_IS_LIKELY_BETTER.test(metric) ? "minimize" : "maximize")
  );
}

function columnsOf({ fields, inputs, reported }: Listing, goals: Metric[], metric: string, sort: string): Field[] {
  const present = (...names: Fact[]): Field[] =>
    names.map(factField).filter(({ key }) => fields.some((field) => field.key === key));
  const others = reported.length <= MOST_METRIC_COLUMNS ? reported : goals.map(({ name }) => name);
  const sorted = reported.filter((name) => metricField(name).key === sort);
  return [
    factField("id"),
    ...inputs.filter(({ key }) => key === "fact:experiment"),
    factField("state"),
    ...present("repeats", "lost", "generation", "member", "parent"),
    ...distinct([metric, ...others, ...sorted].filter(Boolean)).map(metricField),
    ...inputs.filter(({ kind }) => kind === "parameter"),
    ...present("seed", "fold", "seconds", "worker"),
  ];
}

export function useSceneOf(results: Results, chosen: View): Scene {
  const { stepMetrics } = results;
  const experiment = results.experiments.some(({ name }) => name === chosen.experiment) ? chosen.experiment : "";
  const all = results[chosen.rows];
  const listing = useMemo(() => listingOf(rowsOfExperiment(all, experiment)), [all, experiment]);
  const { rows, fields, inputs, reported } = listing;

  const goals = results.experiments
    .filter(({ name }) => name === (experiment || name))
    .flatMap(({ metric, objectives }) => objectives ?? metric ?? []);
  const metrics = distinct([...goals.map(({ name }) => name), ...reported]);
  const metric = [chosen.metric, ...metrics].find((name) => reported.includes(name)) ?? metrics[0] ?? "";
  const goal = (metric === (chosen.metric || metric) && chosen.goal) || goalOf(goals, metric);
  const wantedCurves = [chosen.curve, chosen.metric, metric, ...metrics];
  const curve = wantedCurves.find((name) => stepMetrics.includes(name)) ?? stepMetrics[0] ?? (chosen.curve || metric);

  const columns = columnsOf(listing, goals, metric, chosen.sort);
  const facts = fields.filter(({ key }) => ["fact:seed", "fact:fold", "fact:seconds"].includes(key));
  const abscissas = [...inputs, ...facts, ...reported.map(metricField)];
  const x = (abscissas.find(({ key }) => key === chosen.x) ?? listing.finest ?? abscissas[0])?.key ?? "";
  const sorter = columns.find(({ key }) => key === chosen.sort) ?? metricField(metric);
  const order = (sorter.key === chosen.sort && chosen.order) || (goal === "maximize" ? "descending" : "ascending");
  // A brush filters only while its axis is there to show it.
  const axes = parallelFields(inputs, metric).map(({ key }) => key);
  const brushes = chosen.brushes.filter(([key]) => axes.includes(key));

  // One experiment's configurations come ranked as `sweep best` ranks them, which allows for lost trials.
  const bestFirst = goals[0]?.goal === "maximize" ? "descending" : "ascending";
  const isRanked =
    rows[0]?.kind === "configuration" &&
    goals.length === 1 &&
    sorter.key === metricField(goals[0].name).key &&
    order === bestFirst;
  const sorted = useMemo(
    () => (isRanked ? rows : sortBy(rows, sorter, order === "descending")),
    [rows, sorter.key, order, isRanked],
  );
  const { rows: shown, problems } = useMemo(
    () => filterRows(sorted, { filter: chosen.filter, brushes }, fields),
    [sorted, chosen.filter, JSON.stringify(brushes)],
  );
  const ticked = useMemo(() => rowsWithIds(rows, chosen.ticks), [rows, chosen.ticks]);
  const ticks = ticked.map(({ id }) => id);
  const view = { ...chosen, experiment, metric, goal, curve, x, sort: sorter.key, order, brushes, ticks };
  return { ...results, ...listing, view, goals, metrics, columns, abscissas, shown, ticked, problems };
}

export const SceneContext = createContext<Scene | undefined>(undefined);

export function useScene(): Scene {
  return useContext(SceneContext) as Scene;
}

/** What trials use of their machines changes without a new revision, so it is asked for at each update while any runs. */
export function usageRenewal({ status }: Scene): number | undefined {
  return status.trials.running > 0 ? beat.value : undefined;
}

/** The address of a route, for the sweep and the reading of its results that the page shows. */
export function routeOf(
  { view: { sweep, at }, revision }: { view: View; revision: string },
  route: string,
  query: URLSearchParams | string[][] = [],
): string {
  return `/api/${route}?${new URLSearchParams([...writeView({ sweep, at }), ...query, ["revision", revision]])}`;
}
