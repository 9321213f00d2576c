// What can be said of an experiment's search before it starts: its size, and whether results steer it.
import type { Experiment, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { type Axis, sizeOf } from "./axis.js";
import { MAX_TRIALS } from "./space.js";

/** Without run_cap, a random or Sobol search over more trials than this is handed out as workers come free. */
const MAX_UNCAPPED_AT_ONCE = 10_000;

export interface Plan {
  /** The most configurations that the search will try; Infinity when only the user ends it. */
  limit: number;
  /** Whether configurations come as there is room, rather than all at once. */
  paced: boolean;
  /** Whether `confirm` takes every configuration, so that its seeds need not wait. */
  confirmsAll: boolean;
  adaptiveBecause: string | undefined;
}

function count(number: number): string {
  if (number < 1e15) return number.toLocaleString("en");
  return Number.isFinite(number) ? `about ${number.toExponential(1)}` : "over 1e+308";
}

function refuseRanges(axes: Axis[], experiment: Experiment): void {
  const name = axes.find(({ size }) => size === Infinity)?.path.join(".");
  if (name === undefined) return;
  const mend = "List its values, or use method: random, sobol or bayes with a run_cap.";
  throw new InputError(`${name} has no end of values, so a grid cannot cover it. ${mend}`, experiment.locate(name));
}

function refuseSize(spec: SweepSpec, experiment: Experiment, limit: number): void {
  const { name, seeds, confirm } = experiment;
  const trials = limit * seeds.length + (confirm ? Math.min(limit, confirm.top) * confirm.seeds.length : 0);
  if (trials <= MAX_TRIALS) return;
  const capped = limit === spec.runCap;
  throw new InputError(
    `${name === "default" ? "the sweep" : name} has ${count(limit)} configurations, which make ${count(trials)} trials; ` +
      `the limit is ${count(MAX_TRIALS)}. ` +
      (capped ? "Lower run_cap." : "List fewer values, or use method: sobol or bayes with a run_cap."),
    capped ? spec.locate("run_cap") : experiment.locate("parameters"),
  );
}

export function planSearch(spec: SweepSpec, experiment: Experiment, axes: Axis[]): Plan {
  const { method, runCap, earlyStopping } = spec;
  const { seeds, confirm, metric } = experiment;
  if (method === "grid") refuseRanges(axes, experiment);
  const size = sizeOf(axes);
  const limit = Math.min(size, runCap ?? Infinity);
  const bounded = method === "grid" || runCap !== undefined;
  if (bounded) refuseSize(spec, experiment, limit);

  const ranksWith = [
    method === "bayes" && "method: bayes",
    earlyStopping && "early_terminate",
    confirm && "confirm",
  ].find(Boolean);
  if (ranksWith && !metric) {
    const at = ranksWith === "confirm" ? experiment.locate("confirm") : spec.locate(ranksWith.split(":")[0]);
    throw new InputError(`${ranksWith} needs a metric to rank by. Add metric: {name: loss, goal: minimize}.`, at);
  }

  const pacedBecause = [
    method === "bayes" && size > 1 && "method: bayes",
    metric?.target !== undefined && limit > 1 && "metric.target",
    !bounded && size * seeds.length > MAX_UNCAPPED_AT_ONCE && `method: ${method} without run_cap`,
  ].find(Boolean);
  const stopsEarly = earlyStopping !== undefined && limit > 1;
  const confirmsAll = confirm !== undefined && confirm.top >= limit && !pacedBecause && !stopsEarly;
  return {
    limit,
    paced: Boolean(pacedBecause),
    confirmsAll,
    adaptiveBecause:
      pacedBecause || (stopsEarly && "early_terminate") || (confirm && !confirmsAll && "confirm") || undefined,
  };
}
