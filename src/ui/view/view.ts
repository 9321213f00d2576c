// All that the reader has chosen, as the page's address holds it. The server reads the same form to draw figures.
import type { Metric } from "../../task/task.js";
import type { Row, RowKind } from "../api.js";

export const MOST_CURVES = 8;

/** A range that was dragged on an axis: between two values or, on an axis of names, between two shares of its height. */
export type Brush = [key: string, low: number, high: number, names?: string[]];

/** Empty text stands for the default. */
export interface View {
  sweep: string;
  experiment: string;
  metric: string;
  goal: Metric["goal"] | "";
  /** What the best so far is drawn against: "time", or else trials. */
  against: string;
  rows: RowKind;
  filter: string;
  brushes: Brush[];
  /** The keys of the fields that the scatter is drawn against, and that the table is sorted by. */
  x: string;
  sort: string;
  order: "ascending" | "descending" | "";
  page: number;
  ticks: string[];
  /** The open dialog: "compare", or a trial's id. */
  open: string;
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
    experiment: text("experiment"),
    metric: text("metric"),
    goal: oneOf("goal", "minimize", "maximize"),
    against: oneOf("against", "time"),
    rows: oneOf("rows", "configurations") || "trials",
    filter: text("filter"),
    brushes: query.getAll("brushes").flatMap(readBrush),
    x: text("x"),
    sort: text("sort"),
    order: oneOf("order", "ascending", "descending"),
    page: Math.max(1, Number.parseInt(text("page"), 10) || 1),
    ticks: query.getAll("ticks"),
    open: text("open"),
  };
}

export function writeView(view: Partial<View>): URLSearchParams {
  const defaults = readView(new URLSearchParams());
  return new URLSearchParams(
    Object.entries(view).flatMap(([name, value]) => {
      if (value === defaults[name as keyof View]) return [];
      const items: unknown[] = Array.isArray(value) ? value : [value];
      return items.map((item) => [name, typeof item === "string" ? item : JSON.stringify(item)]);
    }),
  );
}

export function rowsIn({ experiment }: View, rows: Row[]): Row[] {
  return experiment ? rows.filter((row) => row.experiment === experiment) : rows;
}
