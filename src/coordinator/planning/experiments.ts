// Fits a sweep file's experiments to its task, and checks them before anything is fetched or trained.
import { probeConfigurations } from "../../search/axis.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import { InputError } from "../../support/errors.js";
import { type Metric, ParameterError, type Params, type PreparedTrial, type Task } from "../../task/task.js";

/** The list of a parameter such as `tau` is one value. A list of lists stays a choice among them. */
function withListsAsValues(experiment: Experiment, task: Task): Experiment {
  const space = { ...experiment.space };
  for (const key of task.listParameters) {
    const dimension = space[key];
    if (
      dimension &&
      "values" in dimension &&
      Array.isArray(dimension.values) &&
      !dimension.values.some(Array.isArray)
    ) {
      space[key] = { values: [dimension.values] };
    }
  }
  return { ...experiment, space };
}

function located(error: unknown, experiment: Experiment): unknown {
  return error instanceof ParameterError ? new InputError(error.message, experiment.locate(error.key)) : error;
}

export function metricOf(task: Task, { metric }: Experiment, params: Params): Metric | undefined {
  if (!metric) return task.defaultMetric(params);
  return metric.target === undefined ? metric : { name: metric.name, goal: metric.goal };
}

function check(task: Task, experiment: Experiment): Experiment {
  try {
    const probes = probeConfigurations(experiment.space);
    for (const params of probes) task.check(params, experiment.metric);
    // A search can rank its trials by the task's own metric only where all of them have the same one.
    const metrics = probes.map((params) => experiment.metric ?? task.defaultMetric(params));
    return metrics.every((metric) => metric?.name === metrics[0]?.name)
      ? { ...experiment, metric: metrics[0] }
      : experiment;
  } catch (error) {
    throw located(error, experiment);
  }
}

/** Experiments that `--only` leaves out are not checked, so that a fault in one does not hold up the others. */
export function fitToTask(spec: SweepSpec, task: Task): SweepSpec {
  const experiments = spec.experiments.map((experiment) => check(task, withListsAsValues(experiment, task)));
  const allExperiments = spec.allExperiments.map(
    (other) => experiments.find(({ name }) => name === other.name) ?? other,
  );
  return { ...spec, experiments, allExperiments };
}

/** Checks the configuration too, since the probes do not hold every combination of values. */
export async function prepare(task: Task, experiment: Experiment, params: Params): Promise<PreparedTrial> {
  try {
    task.check(params, experiment.metric);
    return await task.prepare(params);
  } catch (error) {
    throw located(error, experiment);
  }
}
