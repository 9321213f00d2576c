// Our sampler and pruner for an Optuna study. A script has no space until its trials have suggested one, so the space
// here is what they have suggested so far, and a trial draws for itself whatever a proposal lacks.
import { Domain } from "../../search/domain.js";
import type { Attempt } from "../../search/sampler.js";
import { Tpe } from "../../search/samplers/tpe.js";
import type { Dimension } from "../../search/space.js";
import type { Condition, Experiment } from "../../spec/spec.js";
import { distinct } from "../../support/collections.js";
import type { Json } from "../../support/json.js";
import type { Metric, Params } from "../../task/task.js";
import type { Distribution, OptunaTrial } from "./study.js";

/** One trial in three goes on from each rung, and the rungs lie at 1, 3, 9, … reports. */
const ETA = 3;
const MOST_LISTED = 1000;

type Range = Distribution["attributes"];

export interface FinishedTrial extends Pick<OptunaTrial, "number" | "state"> {
  /** In the order that they were suggested. The value of a categorical one is its index. */
  params: { name: string; value: number; range: Range }[];
  values: (number | null)[] | null;
  curve: (number | null)[];
}

/** Indices are text, so that the sampler sees no order in them. */
function dimensionOf({ choices, low = 0, high = 0, step, log }: Range): Dimension {
  if (choices) return { values: choices.map(String) };
  if (low === high) return { values: [low] };
  if (log) return { distribution: "log_uniform", min: low, max: high, q: step ?? undefined };
  if (step === 1 && Number.isInteger(low)) return { distribution: "int_uniform", min: low, max: high };
  const count = step ? Math.round((high - low) / step) + 1 : Infinity;
  if (count > MOST_LISTED) return { distribution: "uniform", min: low, max: high };
  return { values: Array.from({ length: count }, (_, index) => tidy(low + index * (step as number))) };
}

/** Python and we may differ in the last bit of a multiple. */
function tidy(value: number): number {
  return Number(value.toPrecision(15));
}

/** Where an earlier parameter's value has always told whether this one is suggested. */
function conditionOf(name: string, earlier: string[], configurations: Params[]): Condition[] {
  const [present, absent] = [true, false].map((has) =>
    configurations.filter((one) => Object.hasOwn(one, name) === has),
  );
  if (present.length === 0 || absent.length === 0) return [];
  for (const parent of earlier) {
    const values: Json[] = distinct(present.map((params) => params[parent]));
    if (!values.includes(undefined as never) && !absent.some((params) => values.includes(params[parent]))) {
      return [{ path: [name], when: { [parent]: values } }];
    }
  }
  return [];
}

export class Guide {
  private readonly finished: FinishedTrial[] = [];
  /** In the order that they were first suggested. One that depends on other values has the widest that it has had. */
  private readonly ranges = new Map<string, Range>();
  /** What was proposed for the trials that are running. */
  private readonly running = new Map<number, Params>();

  constructor(
    private readonly objectives: Metric[],
    private readonly seed: number,
  ) {}

  learn(trial: FinishedTrial): void {
    if (this.finished.some(({ number }) => number === trial.number)) return;
    this.running.delete(trial.number);
    this.finished.push(trial);
    for (const { name, range } of trial.params) {
      const { low = 0, high = 0 } = this.ranges.get(name) ?? range;
      const widest = { low: Math.min(low, range.low ?? 0), high: Math.max(high, range.high ?? 0) };
      this.ranges.set(name, { ...range, ...widest });
    }
  }

  /** By name, a number or the index of a choice. */
  propose(number: number): Record<string, number> {
    // Names are numbered, since one of Optuna's may have dots or be any text.
    const names = [...this.ranges.keys()];
    const space = Object.fromEntries([...this.ranges.values()].map((range, at) => [`p${at}`, dimensionOf(range)]));
    const spelled = ({ value, range }: FinishedTrial["params"][number]): Json =>
      range.choices ? String(value) : range.step ? tidy(value) : value;
    const configurations = this.finished.map(({ params }) => {
      return Object.fromEntries(params.map((one) => [`p${names.indexOf(one.name)}`, spelled(one)]));
    });
    const whole = configurations.filter((_, at) => this.finished[at].state === "COMPLETE");
    const keys = Object.keys(space);
    const parents = keys.filter((_, at) => {
      const { choices, step, low = 0, high = 0 } = this.ranges.get(names[at]) as Range;
      return choices || (step && (high - low) / step < MOST_LISTED / 10);
    });
    const conditions = keys.flatMap((key, at) => {
      const earlier = parents.filter((parent) => keys.indexOf(parent) < at);
      return conditionOf(key, earlier, whole);
    });
    if (keys.length === 0) return {};

    const experiment: Experiment = { name: "default", space, conditions, seeds: [1], locate: () => ({ file: "" }) };
    const sampler = new Tpe(new Domain(experiment), this.seed, this.objectives.length);
    const history = this.finished.map((trial, index) => this.attemptOf(trial, index, configurations[index]));
    for (const attempt of history) sampler.learn(attempt);
    for (const params of this.running.values()) history.push({ index: history.length, params, state: "running" });
    const proposal = sampler.propose(history) ?? {};
    this.running.set(number, proposal);
    return Object.fromEntries(
      Object.entries(proposal).map(([key, value]) => [names[keys.indexOf(key)], Number(value)]),
    );
  }

  /** For each rung, the loss that a trial must have reached by then. A rung at the end has nothing left to save. */
  cuts(): [reports: number, loss: number][] {
    const lengths = this.finished.flatMap(({ state, curve }) => (state === "COMPLETE" ? curve.length : []));
    const cuts: [number, number][] = [];
    for (let rung = 1; lengths.some((length) => rung < length); rung *= ETA) {
      const reached = this.finished.filter(({ curve }) => curve.length >= rung);
      const losses = reached.map(({ curve }) => this.leastLoss(curve.slice(0, rung))).sort((a, b) => a - b);
      // The newcomer counts among those that have got there.
      const cut = losses[Math.ceil((losses.length + 1) / ETA) - 1];
      if (losses.length >= ETA && Number.isFinite(cut)) cuts.push([rung, cut]);
    }
    return cuts;
  }

  private lossOf(value: number | null, objective = 0): number {
    return value === null ? Infinity : this.objectives[objective].goal === "minimize" ? value : -value;
  }

  private leastLoss(curve: (number | null)[]): number {
    return curve.reduce<number>((least, value) => Math.min(least, this.lossOf(value)), Infinity);
  }

  private attemptOf({ state, values, curve }: FinishedTrial, index: number, params: Params): Attempt {
    const losses = (values ?? []).map((value, objective) => this.lossOf(value, objective));
    if (state === "COMPLETE" && losses.every(Number.isFinite)) return { index, params, state: "completed", losses };
    const loss = this.leastLoss(curve);
    if (state !== "PRUNED" || !Number.isFinite(loss)) return { index, params, state: "failed" };
    return { index, params, state: "pruned", stopped: { rung: curve.length, loss } };
  }
}
