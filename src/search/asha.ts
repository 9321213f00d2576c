// Asynchronous successive halving (Li et al., 2020) in its stopping form: trials run on, and at each rung a
// configuration is stopped unless it is among the best 1/eta of those that have got there.
//
// It departs from the paper for seeds. A configuration's loss is the mean over its seeds, but with few workers they
// run one after another, and waiting for the last would save almost nothing. So a configuration with seeds still to
// start is stopped once its mean so far misses the cut by more than those seeds could be expected to make up.
// Means move as seeds come in, so one is also never stopped unless a survivor beats it at the highest rung it reached.
//
// Folds count as seeds do, but some folds are harder than others for every configuration. So each fold's usual offset
// is taken out before a mean over some folds is compared with means over all.
import type { EarlyStopping } from "../spec/spec.js";
import type { Configuration, Repeat } from "./configuration.js";
import type { Verdict } from "./search.js";
import { countBelow, mean, median } from "./statistics.js";

/** How many standard errors a configuration with missing seeds must trail by. */
const CAUTION = 1;
/** The folds' offsets are estimated once this many configurations have run on all folds, and anew at each doubling. */
const FIRST_ESTIMATE = 4;

interface Progress {
  /** The steps that had a finite value. */
  steps: Set<number>;
  best: number;
  /** The highest rung reached, or -1. */
  rung: number;
}

/** One trial at one rung. */
interface RungResult {
  fold: number;
  /** What it adds to the cut. */
  loss: number;
  /** What it is judged by. */
  judged: { best: number };
}

/** Numbers kept in rising order. */
class SortedNumbers {
  readonly numbers: number[] = [];

  replace(old: number | undefined, next: number): void {
    if (old !== undefined) this.numbers.splice(countBelow(this.numbers, old), 1);
    this.numbers.splice(countBelow(this.numbers, next), 0, next);
  }

  /** The last of the lowest `share` of them. */
  cut(share: number): number | undefined {
    return this.numbers[Math.ceil(this.numbers.length * share) - 1];
  }

  /** W&B's cut, which lets one more through where the share is a whole number of them. */
  looseCut(share: number): number | undefined {
    return this.numbers[Math.floor(this.numbers.length * share)];
  }
}

function deviation(losses: number[]): number | undefined {
  const centre = mean(losses);
  if (losses.length < 2) return undefined;
  return Math.sqrt(losses.reduce((sum, loss) => sum + (loss - centre) ** 2, 0) / (losses.length - 1));
}

function isLost({ stopped, outcomes }: Configuration): boolean {
  return stopped !== undefined || [...outcomes.values()].includes(null);
}

class Rung {
  private readonly marks = new Map<Configuration, RungResult[]>();
  private means = new SortedNumbers();
  private deviations = new SortedNumbers();
  /** By fold; undefined until it can be estimated. */
  private offsets: number[] | undefined;
  /** The configurations that have all their marks. */
  private readonly whole: RungResult[][] = [];

  constructor(
    private readonly repeats: number,
    private readonly folds: number,
  ) {
    if (folds === 1) this.offsets = [0];
  }

  record(configuration: Configuration, mark: RungResult): void {
    const before = this.marks.get(configuration) ?? [];
    const after = [...before, mark];
    this.marks.set(configuration, after);
    this.rank(before, after);
    if (this.folds === 1 || after.length < this.repeats) return;
    const doublings = Math.log2(this.whole.push(after) / FIRST_ESTIMATE);
    if (doublings >= 0 && Number.isInteger(doublings)) this.estimateOffsets();
  }

  has(configuration: Configuration): boolean {
    return this.marks.has(configuration);
  }

  survivorBeats(configuration: Configuration): boolean {
    const own = this.judged(configuration);
    for (const [other, marks] of this.marks) if (!isLost(other) && mean(this.levelled(marks)) < own) return true;
    return false;
  }

  /** The configuration's mean loss if that is too far behind, else undefined. */
  lagging(configuration: Configuration, { eta, strict }: EarlyStopping): number | undefined {
    const count = this.marks.get(configuration)?.length ?? 0;
    // The median, since one diverged run would make any average of the noise useless.
    const noise = (this.offsets && this.deviations.cut(0.5)) ?? Infinity;
    const margin = count === this.repeats ? 0 : CAUTION * noise * Math.sqrt(1 / count - 1 / this.repeats);
    const loss = this.judged(configuration);
    const cut = strict === undefined ? this.means.cut(1 / eta) : this.means.looseCut(1 / eta);
    return loss - margin > (cut ?? Infinity) ? loss : undefined;
  }

  private levelled(marks: RungResult[], lossOf = (mark: RungResult): number => mark.loss): number[] {
    return marks.map((mark) => lossOf(mark) - (this.offsets?.[mark.fold] ?? 0));
  }

  private judged(configuration: Configuration): number {
    return mean(this.levelled(this.marks.get(configuration) ?? [], ({ judged }) => judged.best));
  }

  private rank(marksBefore: RungResult[], marksAfter: RungResult[]): void {
    const [before, after] = [this.levelled(marksBefore), this.levelled(marksAfter)];
    this.means.replace(before.length > 0 ? mean(before) : undefined, mean(after));
    if (after.length > 1) this.deviations.replace(deviation(before), deviation(after) ?? 0);
  }

  private estimateOffsets(): void {
    const gaps = Array.from({ length: this.folds }, (): number[] => []);
    for (const marks of this.whole) {
      const centre = mean(marks.map(({ loss }) => loss));
      for (const { fold, loss } of marks) gaps[fold].push(loss - centre);
    }
    this.offsets = gaps.map(median);
    [this.means, this.deviations] = [new SortedNumbers(), new SortedNumbers()];
    for (const marks of this.marks.values()) this.rank([], marks);
  }
}

export class Asha {
  private readonly rungs: Rung[];
  /** The trials that have reported and not yet ended, by configuration and repeat. */
  private readonly running = new Map<Configuration, Map<number, Progress>>();
  /** The most steps that a completed trial took. A rung there or later has nothing left to save. */
  private fullLength: number | undefined;

  constructor(
    private readonly rule: EarlyStopping,
    private readonly repeats: Repeat[],
    private readonly scoresLast: boolean,
  ) {
    const folds = new Set(repeats.map(({ fold }) => fold)).size;
    this.rungs = rule.rungs.map(() => new Rung(repeats.length, folds));
  }

  /** As in W&B, rungs count the steps that reported the metric, whatever their numbers. Gives those newly stopped. */
  observe(configuration: Configuration, repeat: number, step: number, loss: number): Configuration[] {
    const trials = this.running.get(configuration) ?? new Map<number, Progress>();
    const progress = trials.get(repeat) ?? { steps: new Set(), best: Infinity, rung: -1 };
    this.running.set(configuration, trials.set(repeat, progress));
    progress.steps.add(step);
    progress.best = Math.min(progress.best, loss);
    if (progress.steps.size !== this.rule.rungs[progress.rung + 1]) return [];
    const rung = ++progress.rung;
    // W&B sets the cut by the values at the rung. It judges that value if strict, and else the trial's best to date.
    const { strict } = this.rule;
    const ranked = strict === undefined && !this.scoresLast ? progress.best : loss;
    const judged = strict === false ? progress : { best: ranked };
    this.rungs[rung].record(configuration, { fold: this.repeats[repeat].fold ?? 0, loss: ranked, judged });
    if (this.rule.rungs[rung] >= (this.fullLength ?? Infinity)) return [];
    // The newcomer may also have pushed out one that passed this rung when there were few to compare with.
    return [...this.running.keys()].filter((candidate) => this.stopIfLagging(candidate, rung));
  }

  end(configuration: Configuration, repeat: number, state: Verdict["state"]): void {
    const trials = this.running.get(configuration);
    const progress = trials?.get(repeat);
    if (progress && state === "completed") this.fullLength = Math.max(this.fullLength ?? 0, progress.steps.size);
    // After a restart, the coordinator keeps to what an earlier run decided.
    if (progress && state === "pruned") configuration.stopped ??= { rung: progress.rung, loss: progress.best };
    trials?.delete(repeat);
    if (trials?.size === 0) this.running.delete(configuration);
  }

  /** A configuration is judged at the rung that all its running trials have reached. */
  private stopIfLagging(configuration: Configuration, rung: number): boolean {
    const reached = Math.min(...[...(this.running.get(configuration)?.values() ?? [])].map((trial) => trial.rung));
    if (configuration.stopped || reached !== rung) return false;
    const loss = this.rungs[rung].lagging(configuration, this.rule);
    if (
      loss === undefined ||
      !this.rungs.findLast((highest) => highest.has(configuration))?.survivorBeats(configuration)
    )
      return false;
    configuration.stopped = { rung, loss };
    return true;
  }
}
