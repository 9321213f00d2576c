// The names of the metrics that can pick a trial's epoch.

import { suggestion } from "../support/errors.js";
import { type Metric, ParameterError } from "../task/task.js";
import { METRICS } from "./metrics/score.js";
import type { Settings } from "./settings.js";

export function defaultMetric({ resolver }: Settings): Metric {
  return { name: resolver ? "dev/conll_f1" : "dev/mention_f1", goal: "maximize" };
}

export function checkMetric({ resolver }: Settings, { name, goal }: Metric): void {
  const measures = ["mention", "detector", ...(resolver ? METRICS.filter((measure) => measure !== "mentions") : [])];
  const scores = measures.flatMap((measure) => ["recall", "precision", "f1"].map((part) => `dev/${measure}_${part}`));
  const known = [...scores, ...(resolver ? ["dev/conll_f1"] : []), "train/loss"];
  if (name.startsWith("test/")) {
    throw new ParameterError("metric", `"${name}" would choose models on the test split. Use "dev/${name.slice(5)}".`);
  }
  if (!known.includes(name)) {
    const mend = name === "dev/conll_f1" ? "Only a model with `resolver: true` has it." : suggestion(name, known);
    throw new ParameterError("metric", `this model has no metric "${name}". ${mend}`);
  }
  const rightGoal = name === "train/loss" ? "minimize" : "maximize";
  if (goal !== rightGoal) throw new ParameterError("metric", `"${name}" needs \`goal: ${rightGoal}\`.`);
}
