// Asynchronous successive halving (Li et al., 2020) in its stopping form: trials run on, and at each rung a
// configuration is stopped unless it is among the best 1/eta of those that have got there.
//
// It departs from the paper for seeds. A configuration's loss is the mean over its seeds, but with few workers they
// run one after another, and waiting for the last would save almost nothing. So a configuration with seeds still to
// start is stopped once its mean so far misses the cut by more than those seeds could be expected to make up.
// Means move as seeds come in, so one is also never stopped unless a survivor beats it at the highest rung it reached.
import type { EarlyStopping } from "../spec/spec.js";
import { countBelow } from "./axis.js";
import { type Configuration, mean } from "./configuration.js";
import type { Verdict } from "./search.js";

/** How many standard errors a configuration with missing seeds must trail by. */
const CAUTION = 1;

interface Progress {
  /** The steps that had a finite value. */
  steps: Set<number>;
  best: number;
  /** The highest rung reached, or -1. */
  rung: number;
}

/** Numbers kept in rising order. */
class Ranking {
  readonly numbers: number[] = [];

  replace(old: number | undefined, next: number): void {
    if (old !== undefined) this.numbers.splice(countBelow(this.numbers, old), 1);
    this.numbers.splice(countBelow(this.numbers, next), 0, next);
  }

  /** The last of the lowest `share` of them. */
  cut(share: number): number | undefined {
    return this.numbers[Math.ceil(this.numbers.length * share) - 1];
  }
}

function deviation(losses: number[]): number | undefined {
  const centre = mean(losses);
  if (losses.length < 2) return undefined;
  return Math.sqrt(losses.reduce((sum, loss) => sum + (loss - centre) ** 2, 0) / (losses.length - 1));
}

function isLost({ stopped, outcomes }: Configuration): boolean {
  return (
    stopped !== undefined || [...outcomes.values()].some(({ state, loss }) => state !== "completed" || loss === null)
  );
}

class Rung {
  /** Each seed's best loss up to this rung. */
  private readonly losses = new Map<Configuration, number[]>();
  private readonly means = new Ranking();
  private readonly deviations = new Ranking();

  record(configuration: Configuration, loss: number): void {
    const before = this.losses.get(configuration) ?? [];
    const after = [...before, loss];
    this.losses.set(configuration, after);
    this.means.replace(before.length > 0 ? mean(before) : undefined, mean(after));
    if (after.length > 1) this.deviations.replace(deviation(before), deviation(after) ?? 0);
  }

  has(configuration: Configuration): boolean {
    return this.losses.has(configuration);
  }

  survivorBeats(configuration: Configuration): boolean {
    const own = mean(this.losses.get(configuration) ?? []);
    for (const [other, losses] of this.losses) if (!isLost(other) && mean(losses) < own) return true;
    return false;
  }

  /** The configuration's mean loss if that is too far behind, else undefined. */
  lagging(configuration: Configuration, seeds: number, eta: number): number | undefined {
    const losses = this.losses.get(configuration) ?? [];
    // The median, since one diverged run would make any average of the noise useless.
    const noise = this.deviations.cut(0.5) ?? Infinity;
    const margin = losses.length === seeds ? 0 : CAUTION * noise * Math.sqrt(1 / losses.length - 1 / seeds);
    return mean(losses) - margin > (this.means.cut(1 / eta) ?? Infinity) ? mean(losses) : undefined;
  }
}

export class Asha {
  private readonly rungs: Rung[];
  /** The trials that have reported and not yet ended, by configuration and seed. */
  private readonly running = new Map<Configuration, Map<number, Progress>>();
  /** The most steps that a completed trial took. A rung there or later has nothing left to save. */
  private fullLength: number | undefined;

  constructor(
    private readonly rule: EarlyStopping,
    private readonly seeds: number,
  ) {
    this.rungs = rule.rungs.map(() => new Rung());
  }

  /** As in W&B, rungs count the steps that reported the metric, whatever their numbers. Gives those newly stopped. */
  observe(configuration: Configuration, seed: number, step: number, loss: number): Configuration[] {
    const trials = this.running.get(configuration) ?? new Map<number, Progress>();
    const progress = trials.get(seed) ?? { steps: new Set(), best: Infinity, rung: -1 };
    this.running.set(configuration, trials.set(seed, progress));
    progress.steps.add(step);
    progress.best = Math.min(progress.best, loss);
    if (progress.steps.size !== this.rule.rungs[progress.rung + 1]) return [];
    const rung = ++progress.rung;
    this.rungs[rung].record(configuration, progress.best);
    if (this.rule.rungs[rung] >= (this.fullLength ?? Infinity)) return [];
    // The newcomer may also have pushed out one that passed this rung when there were few to compare with.
    return [...this.running.keys()].filter((candidate) => this.stopIfLagging(candidate, rung));
  }

  end(configuration: Configuration, seed: number, state: Verdict["state"]): void {
    const trials = this.running.get(configuration);
    const progress = trials?.get(seed);
    if (progress && state === "completed") this.fullLength = Math.max(this.fullLength ?? 0, progress.steps.size);
    // After a restart, the coordinator keeps to what an earlier run decided.
    if (progress && state === "pruned") configuration.stopped ??= { rung: progress.rung, loss: progress.best };
    trials?.delete(seed);
    if (trials?.size === 0) this.running.delete(configuration);
  }

  /** A configuration is judged at the rung that all its running seeds have reached. */
  private stopIfLagging(configuration: Configuration, rung: number): boolean {
    const reached = Math.min(...[...(this.running.get(configuration)?.values() ?? [])].map((trial) => trial.rung));
    if (configuration.stopped || reached !== rung) return false;
    const loss = this.rungs[rung].lagging(configuration, this.seeds, this.rule.eta);
    if (
      loss === undefined ||
      !this.rungs.findLast((highest) => highest.has(configuration))?.survivorBeats(configuration)
    )
      return false;
    configuration.stopped = { rung, loss };
    return true;
  }
}
