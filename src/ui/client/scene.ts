// What the page shows for a view: its defaults filled in from the results, and its rows filtered and sorted.
import { distinct } from "../../support/collections.js";
import type { Metric } from "../../task/task.js";
import type { Row, RowList } from "../api.js";
import {
  type Field,
  factField,
  fieldsOf,
  metricField,
  namesIn,
  sortBy,
  varies,
  varyingFields,
} from "../view/fields.js";
import { filterRows } from "../view/filter.js";
import { rowsIn, type View } from "../view/view.js";

const MOST_METRIC_COLUMNS = 6;
const LOWER_IS_BETTER =
  /loss|err|perplexity|latency|(^|[^a-z])(ppl|r?mse|mae|nll|wer|cer|fid|time|seconds|size|memory|cost)([^a-z]|$)/i;

/** What does not change with the filter or the order, and is slow to work out for many rows. */
export interface Listing {
  list: RowList;
  experiments: RowList["experiments"];
  rows: Row[];
  fields: Field[];
  /** What sets one row apart from another: its experiment, its generation and its parameters. */
  inputs: Field[];
  reported: string[];
  /** The keys of the facts that any row has. */
  filled: Set<string>;
  /** The input with the most values, which makes the most telling scatter. */
  finest?: Field;
}

export interface Scene extends Listing {
  /** With every default filled in. */
  view: View & { goal: Metric["goal"] };
  metrics: string[];
  /** The sweep file gives the metric no goal, and the reader has chosen none. */
  isGuessed: boolean;
  columns: Field[];
  /** What the scatter may be drawn against. */
  abscissas: Field[];
  shown: Row[];
  problems: string[];
}

export function listingOf(list: RowList, view: View): Listing {
  const rows = rowsIn(view, list.rows);
  const facts = [factField("experiment"), factField("generation")].filter((field) => varies(field, rows));
  const inputs = [...facts, ...varyingFields(rows)];
  const sizes = inputs.map(({ of }) => new Set(rows.map(of)).size);
  const fields = fieldsOf(rows);
  const filled = fields.filter(({ kind, of }) => kind === "fact" && rows.some((row) => of(row) !== undefined));
  return {
    list,
    experiments: list.experiments.filter(({ name }) => name === (view.experiment || name)),
    rows,
    fields,
    filled: new Set(filled.map(({ key }) => key)),
    inputs,
    finest: inputs[sizes.indexOf(Math.max(...sizes))],
    reported: namesIn(rows, "metrics"),
  };
}

export function sceneOf(listing: Listing, chosen: View, stepMetrics: string[]): Scene {
  const { experiments, rows, fields, filled, inputs, reported } = listing;
  const goals = experiments.flatMap(({ metric, objectives }) => objectives ?? metric ?? []);
  const selecting = goals.map(({ name }) => name);
  const metrics = distinct([...selecting, ...reported, ...stepMetrics, chosen.metric]).filter(Boolean);
  const metric = chosen.metric || (metrics.find((name) => reported.includes(name)) ?? metrics[0] ?? "");
  const known = chosen.goal || goals.find(({ name }) => name === metric)?.goal;
  const goal = known ?? (LOWER_IS_BETTER.test(metric) ? "minimize" : "maximize");

  const present = (...names: Parameters<typeof factField>[0][]): Field[] =>
    names.map(factField).filter(({ key }) => filled.has(key));
  const scores = distinct([metric, ...(reported.length <= MOST_METRIC_COLUMNS ? reported : selecting)]).filter(Boolean);
  const columns = [
    factField("id"),
    ...inputs.filter(({ name, kind }) => kind === "fact" && name === "experiment"),
    factField("state"),
    ...present("generation", "member", "parent"),
    ...scores.map(metricField),
    ...inputs.filter(({ kind }) => kind === "parameter"),
    ...present("repeats", "seed", "fold", "seconds", "worker"),
  ];
  const abscissas = [...inputs, ...present("seed", "fold", "seconds"), ...reported.map(metricField)];
  const x = (abscissas.find(({ key }) => key === chosen.x) ?? listing.finest ?? abscissas[0])?.key ?? "";

  const sorter = columns.find(({ key }) => key === chosen.sort) ?? metricField(metric);
  const order = (sorter.key === chosen.sort && chosen.order) || (goal === "maximize" ? "descending" : "ascending");
  const view = { ...chosen, metric, goal, x, sort: sorter.key, order };
  const { rows: kept, problems } = filterRows(rows, view, fields);
  const shown = sortBy(kept, sorter, order === "descending");
  return { ...listing, view, metrics, isGuessed: !known, columns, abscissas, shown, problems };
}
