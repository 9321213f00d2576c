// What is known of one configuration, over its seeds and folds. A "loss" is a metric, negated if it is to be maximized.
import type { Experiment } from "../spec/spec.js";
import type { Metric, Params } from "../task/task.js";
import type { Attempt } from "./sampler.js";
import type { Proposal, Verdict } from "./search.js";
import { mean } from "./statistics.js";

/** Which of a configuration's trials. */
export type Repeat = Pick<Proposal, "seed" | "fold">;

export interface Configuration extends Attempt {
  /**
   * By the repeat's index, each trial that has ended: its losses if it completed with finite ones, else null. The
   * seeds of `confirm` come too late to steer the search, and are not among them.
   */
  outcomes: Map<number, number[] | null>;
  /** While it is paused or promoted: its loss so far, less a credit for how fast that is falling. */
  outlook?: number;
  /** Under a budget of time: what one of its trials takes or, where trials are cut short, one of its steps. */
  seconds?: number;
}

export function objectivesOf({ objectives, metric }: Experiment): Metric[] {
  return objectives ?? (metric ? [{ name: metric.name, goal: metric.goal }] : []);
}

export function lossOf(value: number, metric: Metric | undefined): number {
  return metric?.goal === "maximize" ? -value : value;
}

export function repeatsOf(seeds: number[], folds: number | undefined): Repeat[] {
  return seeds.flatMap((seed) => (folds ? Array.from({ length: folds }, (_, fold) => ({ seed, fold })) : [{ seed }]));
}

export function proposalsFor({ index, params }: Attempt, repeats: Repeat[]): Proposal[] {
  return repeats.map((repeat) => ({ configuration: index, params, ...repeat }));
}

/** The configurations of one search, and the results of their trials. */
export class History {
  readonly configurations: Configuration[] = [];
  /** The trials of each configuration. */
  readonly repeats: Repeat[];
  /** The trials that have not ended. */
  open = 0;
  reachedTarget = false;
  private readonly objectives: Metric[];
  private readonly seeds: Map<number, number>;

  constructor(private readonly experiment: Experiment) {
    this.repeats = repeatsOf(experiment.seeds, experiment.folds);
    this.objectives = objectivesOf(experiment);
    this.seeds = new Map(experiment.seeds.map((seed, index) => [seed, index]));
  }

  add(params: Params): Configuration {
    const index = this.configurations.length;
    this.configurations.push({ index, params, state: "running", outcomes: new Map() });
    this.open += this.repeats.length;
    return this.configurations[index];
  }

  /** The trial's index among `repeats`; undefined once it has ended, and for a seed of `confirm`. */
  openRepeat({ configuration, seed, fold = 0 }: Proposal): number | undefined {
    const place = this.seeds.get(seed);
    const repeat = place === undefined ? undefined : place * (this.experiment.folds ?? 1) + fold;
    return repeat === undefined || this.configurations[configuration].outcomes.has(repeat) ? undefined : repeat;
  }

  record(configuration: Configuration, repeat: number, { state, value, values = [value] }: Verdict): void {
    const losses = this.objectives.map((objective, at) => lossOf(values[at] ?? Number.NaN, objective));
    configuration.outcomes.set(repeat, state === "completed" && losses.every(Number.isFinite) ? losses : null);
    this.open--;
    if (configuration.outcomes.size === this.repeats.length) this.settle(configuration);
  }

  /** One trial that failed or gave no number leaves the configuration without a score: the rest would flatter it. */
  private settle(configuration: Configuration): void {
    // In a fixed order, so that the sum's last bit does not depend on which trial ended first.
    const outcomes = this.repeats.map((_, repeat) => configuration.outcomes.get(repeat));
    if (!outcomes.every((losses) => Array.isArray(losses))) {
      configuration.state = configuration.stopped ? "pruned" : "failed";
      return;
    }
    configuration.state = "completed";
    configuration.losses = this.objectives.map((_, at) => mean(outcomes.map((losses) => losses[at])));
    const { metric } = this.experiment;
    if (metric?.target !== undefined && configuration.losses[0] <= lossOf(metric.target, metric)) {
      this.reachedTarget = true;
    }
  }
}

/** The completed first, by their first loss; then the pruned, the later the better; and the earlier of equals. */
export function compareAttempts(a: Attempt, b: Attempt): number {
  const rung = ({ losses, stopped }: Attempt): number => (losses ? Number.MAX_VALUE : (stopped?.rung ?? -1));
  const loss = ({ losses, stopped }: Attempt): number => losses?.[0] ?? stopped?.loss ?? 0;
  return rung(b) - rung(a) || loss(a) - loss(b) || a.index - b.index;
}

/** The configurations that have shown how good they are, ended or not, the best first. A failed one comes last. */
export function byLossSoFar(history: readonly Attempt[]): Attempt[] {
  const loss = ({ losses, stopped, outlook }: Partial<Configuration>): number =>
    losses?.[0] ?? (stopped ? (outlook ?? stopped.loss) : Infinity);
  return history.filter(({ state, stopped }) => state !== "running" || stopped).sort((a, b) => loss(a) - loss(b) || 0);
}
