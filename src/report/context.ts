// What every table and figure of a report draws on.
import type { ReportSpec } from "../spec/report.js";
import { noticeOf } from "../store/export.js";
import type { SweepResults } from "../store/records.js";
import { canonicalJson } from "../support/json.js";
import type { DataSource } from "../task/task.js";
import { own, type Study, studyOf } from "./study.js";
import { compareText, distinct } from "./wording.js";

export interface Context {
  study: Study;
  spec: ReportSpec;
  sources: DataSource[];
  notice?: string;
}

export function contextOf(results: SweepResults): Context {
  const byContent = new Map<string, DataSource>();
  for (const source of results.trials.flatMap(({ sources }) => sources)) {
    const key = canonicalJson([source.role, source.name, source.sha256]);
    // One corpus drops more for some models than for others.
    const dropped = { ...byContent.get(key)?.dropped, ...source.dropped };
    byContent.set(key, { ...source, dropped });
  }
  const sources = [...byContent].sort(([a], [b]) => compareText(a, b)).map(([, source]) => source);
  return { study: studyOf(results), spec: results.sweep.report ?? {}, sources, notice: noticeOf(results.trials) };
}

/** A parameter or a metric as the sweep file wants it printed. */
export function labelOf({ spec }: Context, name: string): string {
  return own(spec.labels, name) ?? name;
}

/** Whose the published figures are, and whether they were measured on the data that this sweep used. */
export function describeReference({ spec: { reference }, sources }: Context): { heading: string; note: string } {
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
