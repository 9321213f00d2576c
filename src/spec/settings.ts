// The keys of a sweep file other than parameters, from the layer that wins to what the spec holds.
import { type Layer, setting } from "./layers.js";
import type { Reading } from "./parameters.js";
import { expandHome } from "./scalars.js";
import { experimentSettings, sweepSettings } from "./schema.js";
import type { EarlyStopping, Experiment, TaskSpec } from "./spec.js";
import { child, fail, type Node } from "./tree.js";

type Warn = Reading["warn"];

const WANDB_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"];
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };
const DEFAULT_TIMEOUT_SECONDS = 6 * UNIT_SECONDS.h;
/** The longest that Node's timers can wait. */
const MAX_TIMEOUT_SECONDS = 24 * UNIT_SECONDS.d;
const MAX_RUNGS = 100;
const HIGHER_IS_BETTER = /(?<![a-z])(acc|accuracy|f1|auc|auroc|bleu|rouge|recall|precision|reward|map|iou)(?![a-z])/i;

export function readTask(layers: Layer[], root: Node): TaskSpec {
  const [command, program, inputs] = [
    setting(layers, sweepSettings, "command"),
    setting(layers, sweepSettings, "program"),
    setting(layers, sweepSettings, "inputs"),
  ];
  const task = child(root, "task");
  if (task?.kind === "scalar") {
    const extra = command ?? program ?? inputs;
    if (extra) fail(extra.node, "a built-in task takes no command, program or inputs. Remove this, or the key task.");
    return { kind: "builtin", name: task.text };
  }
  if (!command && !program) {
    fail(root, 'nothing says what to run. Add program: train.py, or command: [node, train.js, "${args}"].');
  }
  if (command && !program && command.value.some((word) => word.includes("${program}"))) {
    fail(command.node, "the command has ${program}, but the file has no program. Add program: train.py.");
  }
  return {
    kind: "command",
    command: command?.value.map(expandHome) ?? WANDB_COMMAND,
    ...(program && { program: expandHome(program.value) }),
    inputs: [inputs?.value ?? []].flat(),
  };
}

export function readTimeout(layers: Layer[]): number {
  const timeout = setting(layers, sweepSettings, "timeout");
  if (!timeout) return DEFAULT_TIMEOUT_SECONDS;
  const { value, node } = timeout;
  const [, amount, unit] = /^(\d*\.?\d+) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?)$/.exec(`${value}`) ?? [];
  const seconds = typeof value === "number" ? value : Number(amount) * UNIT_SECONDS[unit?.[0]];
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  return fail(node, "timeout must be seconds, or a time such as 90s, 10m or 2h, above 0 and up to 24d.");
}

/** The rungs are W&B's brackets: up from `min_iter`, or down from `max_iter`, which wins where `s` is given too. */
export function readEarlyStopping(layers: Layer[]): EarlyStopping | undefined {
  const found = setting(layers, sweepSettings, "early_terminate");
  if (!found) return undefined;
  const { min_iter: least, max_iter: most, s, eta } = found.value;
  const powers = Array.from({ length: MAX_RUNGS }, (_, power) => eta ** power);
  let steps: number[];
  if (most && s) steps = powers.slice(1, s + 1).map((factor) => most / factor);
  else if (least) steps = powers.map((factor) => least * factor).filter((step) => step < (most ?? 2 ** 31));
  else fail(found.node, "early_terminate needs min_iter, or both max_iter and s.");
  const rungs = [...new Set(steps.map((step) => Math.floor(step + 1e-9)))].filter((step) => step >= 1);
  if (rungs.length === 0) fail(found.node, "early_terminate leaves no step to compare at. Raise max_iter.");
  return { rungs: rungs.sort((a, b) => a - b), eta };
}

function seedList(seeds: number | number[], node: Node, warn: Warn): number[] {
  if (!Array.isArray(seeds)) {
    if (seeds > 1) warn(node, `seeds: ${seeds} is the one seed ${seeds}. For several, list them: [1, 2, 3].`);
    return [seeds];
  }
  const repeated = seeds.toSorted((a, b) => a - b).find((seed, index, sorted) => seed === sorted[index - 1]);
  return repeated === undefined ? seeds : fail(node, `the seed ${repeated} is listed twice. Keep one.`);
}

export function readSeeds(layers: Layer[], warn: Warn): Pick<Experiment, "seeds" | "confirm"> {
  const given = setting(layers, experimentSettings, "seeds");
  const seeds = given ? seedList(given.value, given.node, warn) : [1];
  const confirm = setting(layers, experimentSettings, "confirm");
  if (!confirm) return { seeds };
  const searched = new Set(seeds);
  const further = seedList(confirm.value.seeds, confirm.node, warn).filter((seed) => !searched.has(seed));
  if (further.length > 0) return { seeds, confirm: { top: confirm.value.top, seeds: further } };
  warn(confirm.node, "confirm adds no seed to those that every configuration runs. List fewer under seeds.");
  return { seeds };
}

export function readMetric(layers: Layer[], warn: Warn): Experiment["metric"] {
  const metric = setting(layers, experimentSettings, "metric");
  if (!metric) return undefined;
  const { name, goal, target } = typeof metric.value === "string" ? { name: metric.value } : metric.value;
  if (goal === undefined && HIGHER_IS_BETTER.test(name)) {
    warn(metric.node, `${name} will be minimized, since no goal is given. Add goal: maximize if higher is better.`);
  }
  return { name, goal: goal ?? "minimize", ...(target !== undefined && { target }) };
}
