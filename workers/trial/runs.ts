// Of several runs that logged the sweep's metric in one trial, which stands for the trial.
import { bestStep, type Step } from "../../src/task/protocol.js";
import type { Metric, Metrics, Summary } from "../../src/task/task.js";
import type { Curve } from "./curve.js";

/** A program may round the mean that it logs. */
const TOLERANCE = 1e-3;

function scoredSteps(curve: Curve, { name }: Metric): Step[] {
  return [...curve.steps.values()].filter(({ metrics }) => Object.hasOwn(metrics, name));
}

/** A run's own result, by the rule `summary`. */
export function metricsOfRun(run: Curve, metric: Metric, summary: Summary): Metrics {
  const steps = scoredSteps(run, metric);
  const step = bestStep(steps, { ...metric, summary }) ?? steps.at(-1);
  return { ...step?.metrics, ...Object.fromEntries(run.summary) };
}

function holdsMean(run: Curve, others: Curve[], metric: Metric): boolean {
  return (["last", "best"] as const).some((summary) => {
    const [own, ...values] = [run, ...others].map(
      (one) => metricsOfRun(one, metric, summary)[metric.name] ?? Number.NaN,
    );
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return Math.abs(own - mean) <= TOLERANCE * Math.abs(mean);
  });
}

/** The only one that trained, as beside a closing test, or else the first or last if it holds just the others' mean. */
export function runOfTrial(runs: Curve[], metric: Metric): Curve | undefined {
  const trained = runs.filter((run) => scoredSteps(run, metric).length > 1);
  if (trained.length === 1) return trained[0];
  return [runs[runs.length - 1], runs[0]].find(
    (run) =>
      !trained.includes(run) &&
      holdsMean(
        run,
        runs.filter((other) => other !== run),
        metric,
      ),
  );
}
