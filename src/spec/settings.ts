// The keys of a sweep file other than parameters, from the layer that wins to what the spec holds.
import { DURATION_FORMS, parseDuration, parseSize, SIZE_FORMS } from "../support/quantities.js";
import { goalOf } from "../task/goals.js";
import type { Metric, Resources } from "../task/task.js";
import { type Layer, lastLayerWith, setting } from "./layers.js";
import type { Reading } from "./parameters.js";
import { expandHome } from "./scalars.js";
import { experimentSettings, MODULE_PATH, sweepSettings } from "./schema.js";
import type { Budget, Experiment, SlurmSettings, SweepSpec } from "./spec.js";
import { fail, type Node, nearestNode } from "./tree.js";

type Warn = Reading["warn"];

const DEFAULT_TIMEOUT_SECONDS = 6 * 3600;
const MAX_RUNGS = 100;

function seconds(written: string | number, node: Node, name: string): number {
  return parseDuration(written) ?? fail(node, `${name} must be ${DURATION_FORMS}.`);
}

export function readTimeout(layers: Layer[]): number {
  const timeout = setting(layers, sweepSettings, "timeout");
  return timeout ? seconds(timeout.value, timeout.node, "timeout") : DEFAULT_TIMEOUT_SECONDS;
}

export function readBudget(layers: Layer[]): Budget | undefined {
  const budget = setting(layers, sweepSettings, "budget");
  if (!budget) return undefined;
  const [time, trialTime] = (["time", "trial_time"] as const).map((key) => {
    const written = budget.value[key];
    return written === undefined ? undefined : seconds(written, nearestNode(budget.node, [key]), `budget.${key}`);
  });
  return { steps: budget.value.steps, seconds: time, trialSeconds: trialTime, failures: budget.value.failures };
}

export function readResources(layers: Layer[]): Resources | undefined {
  const found = setting(layers, experimentSettings, "resources");
  if (!found) return undefined;
  const { gpus, cpus, memory, tags } = found.value;
  const refuse = (key: string, reason: string): never =>
    fail(nearestNode(found.node, [key]), `resources.${key} ${reason}`);
  if (gpus !== undefined && gpus > 1 && !Number.isInteger(gpus)) {
    refuse("gpus", `cannot be ${gpus}. Ask for whole cards, or for a fraction of one.`);
  }
  const tagList = [tags ?? []].flat();
  if (tagList.some((tag) => /[,\s]/.test(tag))) refuse("tags", "cannot hold a comma or a space. List them: [a, b].");
  return {
    ...(gpus !== undefined && { gpus }),
    ...(cpus !== undefined && { cpus }),
    ...(memory !== undefined && { memoryBytes: parseSize(memory) ?? refuse("memory", `must be ${SIZE_FORMS}.`) }),
    ...(tagList.length > 0 && { tags: tagList }),
  };
}

export function readSlurm(layers: Layer[]): SlurmSettings | undefined {
  const found = setting(layers, sweepSettings, "slurm");
  if (!found) return undefined;
  const { sbatch, setup, idle_exit: idle, ...rest } = found.value;
  return {
    ...rest,
    ...(sbatch && { sbatch: [sbatch].flat() }),
    ...(setup && { setup: [setup].flat() }),
    ...(idle && { idleExit: seconds(idle, nearestNode(found.node, ["idle_exit"]), "slurm.idle_exit") }),
  };
}

export function readLearnFrom(layers: Layer[]): string[] | undefined {
  const sources = [setting(layers, sweepSettings, "learn_from")?.value ?? []].flat();
  return sources.length > 0 ? sources.map(expandHome) : undefined;
}

export function readMethod(layers: Layer[], warn: Warn): Pick<SweepSpec, "method" | "samplerModule" | "population"> {
  const found = setting(layers, sweepSettings, "method");
  const population = setting(layers, sweepSettings, "population");
  if (population && found?.value !== "pbt") warn(population.node, "population has no effect without method: pbt.");
  const learns = readLearnFrom(layers) || setting(layers, sweepSettings, "early_terminate")?.value === true;
  if (!found) return { method: learns ? "bayes" : "grid" };
  if (MODULE_PATH.test(found.value)) return { method: "module", samplerModule: expandHome(found.value) };
  const method = found.value as SweepSpec["method"];
  if (method !== "pbt") return { method };
  if (!population) fail(found.node, "method: pbt needs population: {size: 8, generations: 5, interval: 2}.");
  return { method, population: population.value };
}

/** The rungs are W&B's brackets: up from `min_iter`, or with `s` down from `max_iter`, and never below `min_iter`. */
export function readEarlyStopping(layers: Layer[]): SweepSpec["earlyStopping"] {
  const found = setting(layers, sweepSettings, "early_terminate");
  if (!found?.value) return undefined;
  if (found.value === true) return true;
  const { min_iter: least, max_iter: most, s, eta, type, strict } = found.value;
  const powers = Array.from({ length: MAX_RUNGS }, (_, power) => eta ** power);
  let steps: number[];
  if (least && most && least >= most)
    fail(found.node, "early_terminate has no step between min_iter and max_iter. Lower min_iter.");
  if (most && s) steps = powers.slice(1, s + 1).map((factor) => Math.max(least ?? 0, most / factor));
  else if (least) steps = powers.map((factor) => least * factor).filter((step) => step < (most ?? 2 ** 31));
  else fail(found.node, "early_terminate needs min_iter, or both max_iter and s.");
  const rungs = [...new Set(steps.map((step) => Math.floor(step + 1e-9)))].filter((step) => step >= 1);
  if (rungs.length === 0) fail(found.node, "early_terminate leaves no step to compare at. Raise max_iter.");
  return {
    rungs: rungs.sort((a, b) => a - b),
    eta,
    ...((type === "hyperband" || strict !== undefined) && { strict: strict ?? true }),
  };
}

function metricOf({ name, goal = goalOf(name), summary }: Partial<Metric> & { name: string }, node: Node): Metric {
  if (goal) return { name, goal, ...(summary && { summary }) };
  const forms = `{name: ${name}, goal: maximize} if higher is better, or goal: minimize`;
  return fail(node, `the metric ${name} needs a goal, since its name does not tell. Write ${forms}.`);
}

/** `metric` and `objectives` are two forms of one setting, so the later layer wins. */
export function readMetrics(layers: Layer[]): Pick<Experiment, "metric" | "objectives"> {
  const metric = setting(layers, experimentSettings, "metric");
  const listed = setting(layers, experimentSettings, "objectives");
  const lead = lastLayerWith(layers, "objectives") - lastLayerWith(layers, "metric");
  if (listed && metric && lead === 0) fail(listed.node, "objectives stands in place of metric. Keep one of them.");
  if (listed && (!metric || lead > 0)) {
    const objectives = listed.value.map((one, index) => metricOf(one, nearestNode(listed.node, [index])));
    const repeated = objectives.find(({ name }, index) => objectives.findIndex((one) => one.name === name) < index);
    if (repeated) fail(listed.node, `the objective ${repeated.name} is listed twice. Keep one.`);
    return { metric: objectives[0], ...(objectives.length > 1 && { objectives }) };
  }
  if (!metric) return {};
  const written = typeof metric.value === "string" ? { name: metric.value, target: undefined } : metric.value;
  const { target } = written;
  return { metric: { ...metricOf(written, metric.node), ...(target !== undefined && { target }) } };
}
