import type { Step } from "../task/protocol.js";
import type { Metric } from "../task/task.js";

/** The earliest of the best steps or, without a metric, the last step. */
export function bestStep(steps: Step[], metric: Metric | undefined): Step | undefined {
  if (!metric) return steps.at(-1);
  const sign = metric.goal === "minimize" ? 1 : -1;
  let best: Step | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const step of steps) {
    const value = step.metrics[metric.name];
    if (typeof value === "number" && sign * value < least) [best, least] = [step, sign * value];
  }
  return best;
}
