// All that the reader has chosen, as the page's address holds it. The server reads the same form to draw figures.
import type { Metric } from "../../task/task.js";

export const MOST_CURVES = 20;

/** A range that was dragged on an axis: between two values or, on an axis of names, between two shares of its height. */
export type Brush = [key: string, low: number, high: number, names?: string[]];

/** Empty text stands for the default. */
export interface View {
  sweep: string;
  /** An earlier version, whose results the page shows. */
  at: string;
  tab: "results" | "changes" | "resources";
  experiment: string;
  metric: string;
  goal: Metric["goal"] | "";
  /** The metric of the learning curves. */
  curve: string;
  /** What the best so far is drawn against, in place of trials. */
  against: "time" | "steps" | "";
  rows: "trials" | "configurations";
  filter: string;
  brushes: Brush[];
  /** The keys of the fields that the scatter is drawn against, and that the table is sorted by. */
  x: string;
  sort: string;
  order: "ascending" | "descending" | "";
  page: number;
  ticks: string[];
  /** The two versions that are compared. */
  from: string;
  to: string;
  /** The open dialogs, each above the one before. */
  compare: boolean;
  configuration: string;
  trial: string;
}

function readBrush(text: string): Brush[] {
  try {
    const [key, low, high, names] = JSON.parse(text);
    const isSound = typeof key === "string" && Number.isFinite(low) && Number.isFinite(high);
    return isSound ? [Array.isArray(names) ? [key, low, high, names] : [key, low, high]] : [];
  } catch {
    return [];
  }
}

/** What a damaged address gets wrong takes its default. */
export function readView(query: URLSearchParams): View {
  const text = (name: string): string => query.get(name) ?? "";
  const oneOf = <T extends string>(name: string, ...known: T[]): T | "" =>
    known.find((each) => each === text(name)) ?? "";
  return {
    sweep: text("sweep"),
    at: text("at"),
    tab: oneOf("tab", "changes", "resources") || "results",
    experiment: text("experiment"),
    metric: text("metric"),
    goal: oneOf("goal", "minimize", "maximize"),
    curve: text("curve"),
    against: oneOf("against", "time", "steps"),
    rows: oneOf("rows", "configurations") || "trials",
    filter: text("filter"),
    brushes: query.getAll("brushes").flatMap(readBrush),
    x: text("x"),
    sort: text("sort"),
    order: oneOf("order", "ascending", "descending"),
    page: Math.max(1, Number.parseInt(text("page"), 10) || 1),
    ticks: query.getAll("ticks"),
    from: text("from"),
    to: text("to"),
    compare: text("compare") === "true",
    configuration: text("configuration"),
    trial: text("trial"),
  };
}

export const DEFAULT_VIEW: View = readView(new URLSearchParams());

export function writeView(view: Partial<View>): URLSearchParams {
  return new URLSearchParams(
    Object.entries(view).flatMap(([name, value]) => {
      if (value === DEFAULT_VIEW[name as keyof View]) return [];
      const items: unknown[] = Array.isArray(value) ? value : [value];
      return items.map((item) => [name, typeof item === "string" ? item : JSON.stringify(item)]);
    }),
  );
}
