// What every table and figure of a report draws on.

import type { Summary } from "../scoring/scores.js";
import { type Choice, type Selection, type SelectOptions, select, summaryOf } from "../scoring/selection.js";
import { type ExperimentResults, experimentOf, type Study, studyOf } from "../scoring/study.js";
import { type FigureSpec, type FixedVariant, fixedVariant, type ReportSpec, type TableSpec } from "../spec/report.js";
import { noticeOf } from "../store/export.js";
import type { SweepResults } from "../store/records.js";
import { compareText, distinct, own } from "../support/collections.js";
import { canonicalJson } from "../support/json.js";
import type { DataSource, Metric } from "../task/task.js";
import type { FigureContent, TableContent } from "./content.js";

/** What a table or figure is made from, whether it is built in or the user's own. docs/reports.md has an example. */
export interface ReportContext {
  /** What `sweep export` prints. */
  results: SweepResults;
  /** The same trials by experiment and configuration. */
  study: Study;
  /** The sweep file's `report:` key. */
  spec: ReportSpec;
  sources: DataSource[];
  /** A warning that every file must carry. */
  notice?: string;
  /** An experiment's configurations, ranked as `sweep best` ranks them. */
  select(experiment: string, options?: SelectOptions & FixedVariant): Selection;
  /** A metric's mean and standard deviation over a choice's trials. */
  summarize(choice: Choice, metric: string): Summary | undefined;
  /** A parameter or a metric as the sweep file wants it printed. */
  label(name: string): string;
  /** Set for the dashboard: a figure is this many pixels wide, and its marks have tooltips. */
  screenWidth?: number;
}

export type TableMaker = (context: ReportContext, table: TableSpec) => TableContent;
export type FigureMaker = (context: ReportContext, figure: FigureSpec) => FigureContent;

function selectorFor(study: Study): ReportContext["select"] {
  const made = new Map<string, Selection>();
  return (experiment, { where, key, ...fixed } = {}) => {
    const variant = fixedVariant(fixed);
    const request = JSON.stringify([experiment, where, key, variant]);
    if (!made.has(request)) made.set(request, select(experimentOf(study, experiment), { where, key, variant }));
    return made.get(request) as Selection;
  };
}

/** The same sweep as if every experiment chose by `metric`. */
export function rankedBy(context: ReportContext, metric: Metric): ReportContext {
  const isOwn = ({ metric: own }: ExperimentResults): boolean => own?.name === metric.name && own.goal === metric.goal;
  if ([...context.study.values()].every(isOwn)) return context;
  const study = new Map([...context.study].map(([name, experiment]) => [name, { ...experiment, metric }]));
  return { ...context, study, select: selectorFor(study) };
}

/** The setting in which variants differ, as the sweep file wants it printed. */
export function variantLabel({ study, label }: ReportContext): string {
  return label([...study.values()].find(({ variant }) => variant)?.variant ?? "variant");
}

export function contextOf(results: SweepResults): ReportContext {
  const byContent = new Map<string, DataSource>();
  for (const source of results.trials.flatMap(({ sources }) => sources)) {
    const key = canonicalJson([source.role, source.name, source.sha256]);
    // One corpus drops more for some models than for others.
    const dropped = { ...byContent.get(key)?.dropped, ...source.dropped };
    byContent.set(key, { ...source, dropped });
  }
  const sources = [...byContent].sort(([a], [b]) => compareText(a, b)).map(([, source]) => source);
  const study = studyOf(results);
  const spec = results.sweep.report ?? {};
  return {
    results,
    study,
    spec,
    sources,
    notice: noticeOf(results.trials),
    select: selectorFor(study),
    summarize: summaryOf,
    label: (name) => own(spec.labels, name) ?? name,
  };
}

/** Whose the published figures are, and whether they were measured on the data that this sweep used. */
export function describeReference({ spec: { reference }, sources }: ReportContext): { heading: string; note: string } {
  if (!reference) return { heading: "Published", note: "" };
  const { label = "Published", source, data, data_aliases = [] } = reference;
  const note = `${label}: figures published by ${source}`;
  if (data === undefined) return { heading: label, note: `${note}.` };

  const squeeze = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const ours = distinct(sources.map(({ name }) => squeeze(name)));
  const isOurs = [data, ...data_aliases].some((name) => ours.some((candidate) => candidate.includes(squeeze(name))));
  const caution =
    isOurs || ours.length === 0 ? "" : ", another corpus than ours, so the two cannot be compared directly";
  return { heading: `${label} (${data})`, note: `${note}, measured on ${data}${caution}.` };
}
