// An Optuna study in Optuna's own terms, as its storages and a running script both give it.
import type { Json } from "../../support/json.js";
import type { Metric } from "../../task/task.js";

/** Optuna 2's classes, such as LogUniformDistribution, differ from these only in their names. */
export interface Distribution {
  name: string;
  attributes: { choices?: Json[]; low?: number; high?: number; step?: number | null; log?: boolean };
}

export interface OptunaTrial {
  number: number;
  state: "RUNNING" | "COMPLETE" | "PRUNED" | "FAIL" | "WAITING";
  /** In the order that they were suggested. The value of a categorical one is its index. */
  params: Map<string, { value: number; distribution: Distribution }>;
  values: (number | null)[];
  steps: Map<number, number | null>;
  userAttributes: Record<string, Json>;
  systemAttributes: Record<string, Json>;
  startedAt: string | null;
  completedAt: string | null;
}

export interface OptunaStudy {
  name: string;
  goals: Metric["goal"][];
  systemAttributes: Record<string, Json>;
  trials: OptunaTrial[];
}

/** Python writes a number that is not finite as a bare word. It is read as null. */
export function parsePythonJson(text: string): Json {
  return JSON.parse(text.replace(/"(?:[^"\\]|\\.)*"|(NaN|-?Infinity)/g, (match, bare) => (bare ? "null" : match)));
}

export function objectivesOf(goals: Metric["goal"][], names?: string[] | null): Metric[] {
  return goals.map((goal, index) => ({
    name: names?.[index] ?? (goals.length > 1 ? `value_${index}` : "value"),
    goal,
  }));
}
