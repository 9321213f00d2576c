// Fits a sweep file's experiments to their tasks, and checks them before anything is fetched or trained.

import { domainOf } from "../../search/domain.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import { InputError } from "../../support/errors.js";
import { canonicalJson } from "../../support/json.js";
import { type OpenContext, openTask } from "../../task/registry.js";
import { type Metric, ParameterError, type Params, type PreparedTrial, type Task } from "../../task/task.js";

/** A list of variants is one value. A list of lists stays a choice among them. */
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
  const { target: _target, ...rule } = metric;
  return rule;
}

/** A configuration as one of its trials has it. */
export function paramsFor({ seedParameter, seedPath }: Experiment, configuration: Params, seed: number): Params {
  const put = (group: Params, [key, ...rest]: string[]): Params => ({
    ...group,
    [key]: rest.length > 0 ? put((group[key] ?? {}) as Params, rest) : seed,
  });
  return seedParameter === undefined ? configuration : put(configuration, seedPath ?? [seedParameter]);
}

/** A few trials' parameters, which between them hold every listed value and each range's ends. */
export function probesOf(experiment: Experiment): Params[] {
  return domainOf(experiment).probes.map((params) => paramsFor(experiment, params, experiment.seeds[0]));
}

function check(task: Task, experiment: Experiment): Experiment {
  try {
    const probes = probesOf(experiment);
    for (const params of probes) {
      for (const metric of experiment.objectives ?? [experiment.metric]) task.check(params, metric);
    }
    // A search can rank its trials by the task's own metric only where all of them have the same one.
    const metrics = probes.map((params) => experiment.metric ?? task.defaultMetric(params));
    return metrics.every((metric) => metric?.name === metrics[0]?.name)
      ? { ...experiment, metric: metrics[0] }
      : experiment;
  } catch (error) {
    throw located(error, experiment);
  }
}

/** A sweep file that says nothing of seeds, or that has one as a parameter, leaves the program as it is. */
function seedsToPass({ seeds, listsSeeds, seedParameter, confirm, adaptiveSeeds }: Experiment): OpenContext["seeds"] {
  if (seedParameter) return undefined;
  if (seeds.length > 1 || confirm || adaptiveSeeds) return "several";
  return listsSeeds ? "one" : undefined;
}

/** By experiment. Those that run the same thing share one task, and so what it has fetched and hashed. */
export async function openTasks(spec: SweepSpec, context: OpenContext): Promise<Map<string, Task>> {
  const opened = new Map<string, Task>();
  const tasks = new Map<string, Task>();
  for (const experiment of spec.experiments) {
    const { name, task = spec.task, locate } = experiment;
    const seeds = task.kind === "command" ? seedsToPass(experiment) : undefined;
    const hasFolds = task.kind === "command" && experiment.folds !== undefined;
    const key = canonicalJson([task, seeds, hasFolds]);
    const own = { ...spec, task, ...(task !== spec.task && { locate }) };
    if (!opened.has(key)) opened.set(key, await openTask(own, { ...context, seeds, hasFolds }));
    tasks.set(name, opened.get(key) as Task);
  }
  return tasks;
}

export function fitToTask(experiment: Experiment, task: Task): Experiment {
  return check(task, withListsAsValues(experiment, task));
}

/** Experiments that `--only` leaves out are not checked, so that a fault in one does not hold up the others. */
export function fitToTasks(spec: SweepSpec, tasks: Map<string, Task>): SweepSpec {
  const experiments = spec.experiments.map((experiment) => fitToTask(experiment, tasks.get(experiment.name) as Task));
  const allExperiments = spec.allExperiments.map(
    (other) => experiments.find(({ name }) => name === other.name) ?? other,
  );
  return { ...spec, experiments, allExperiments };
}

/** Checks the configuration too, since the probes do not hold every combination of values. */
export async function prepare(task: Task, experiment: Experiment, params: Params): Promise<PreparedTrial> {
  try {
    task.check(params, experiment.metric);
    return await task.prepare(experiment.typed?.(params) ?? params);
  } catch (error) {
    throw located(error, experiment);
  }
}
