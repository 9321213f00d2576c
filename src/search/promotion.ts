// The pruner of `early_terminate: true`: successive halving that pauses and promotes (Li et al., 2020), under a budget.
// A configuration pauses at each rung, which is after 1, 2, 4, … steps. A free worker then resumes the best one at
// some rung, or starts a new one, whichever keeps the rungs' sizes nearest to their ratio. It departs from the paper:
// - A rung never sends on more than its share, so an early leader cannot spend the budget of later ones.
// - A configuration is credited with some of its recent improvement, which saves those that start slowly, and
//   keeps the sampler away from networks that never learn, whose loss after one step is often the lowest.
// - Nobody says how long a training is. The leader is trained to its end partway through, which tells.
// - A configuration is trained further only while it and the leader could each still be finished within the budget.
// - Trials that turn out to start again from nothing are not paused while they are among the best.
// All seeds and folds of a configuration go from rung to rung together, and their mean is compared.
import type { Budget } from "./budget.js";
import type { Configuration } from "./configuration.js";
import type { Decision, Proposal } from "./search.js";
import type { Training, Trial } from "./training.js";

/** One in so many goes on from the first rung, and from each later one. */
const ETA = { first: 2.4, later: 2.7 };
/** Where earlier sweeps say what is good, telling the good ones apart matters more than trying many. */
const GUIDED_ETA = { first: 1.7, later: 2.2 };
/** How many times a configuration's gain since the last rung is credited to it: for promotion, and for the sampler. */
const CREDIT = { promotion: 0.7, sampler: 3 };
/** The leader is trained to its end once so many configurations have started, if the budget has not called for it. */
const FIRST_FINISH = 100;
/** To save a restart, one in the better half of those that go on may overfill its next rung by this factor. */
const OVERFILL = 1.5;
/** A first look at a configuration takes at least this share of a training, or of the budget. */
const FIRST_LOOK = { training: 1 / 32, budget: 1 / 1024 };

interface Candidate {
  configuration: Configuration;
  trials: Trial[];
  /** The rung that it has been sent to. */
  rung: number;
}

function rungBelow(steps: number): number {
  return Math.floor(Math.log2(Math.max(1, steps)));
}

function isWaiting({ configuration, trials }: Candidate): boolean {
  return configuration.state === "pruned" && trials.every(({ state }) => state !== "running");
}

/** The steps that all its unfinished trials have reported. */
function stepsOf({ trials }: Candidate): number {
  return trials.reduce(
    (least, { state, losses }) => (state === "ended" ? least : Math.min(least, losses.length)),
    Infinity,
  );
}

export class Promotion {
  private readonly candidates: Candidate[] = [];
  /** The paused trials of a configuration that went on. */
  private readonly due: Proposal[] = [];
  private mayStart = true;

  constructor(
    private readonly training: Training,
    private readonly budget: Budget,
    /** How far `learn_from` is to be trusted, from 0 to 1. */
    private readonly guidance: () => number,
  ) {}

  /** One that an earlier run proposed pauses at its first step, stored or not, and then competes with all that it has. */
  start(configuration: Configuration, proposals: Proposal[], isEarlier: boolean): void {
    const rung = isEarlier ? 0 : this.firstRung;
    const trials = proposals.map((proposal) => this.training.start(proposal, 2 ** rung));
    this.candidates[configuration.index] = { configuration, trials, rung };
  }

  takeDue(): Proposal[] {
    return this.due.splice(0);
  }

  /** The trials to resume, or "start" for a new configuration. None if nothing is worth training now. */
  next(mayStart: boolean): Proposal[] | "start" {
    this.mayStart = mayStart;
    const leader = this.leader();
    if (leader && isWaiting(leader) && this.mustFinish()) return this.promote(leader, Infinity);
    const sizes = this.sizes();
    const startsOne = mayStart && this.affords(undefined, leader);
    const options = this.bestWaiting()
      .filter((candidate) => candidate === leader || this.affords(candidate, leader))
      .map((candidate) => ({ candidate, excess: this.excess(candidate, sizes) }))
      .sort((a, b) => a.excess - b.excess);
    if (startsOne && !(this.training.resumes && options[0]?.excess <= 1)) return "start";
    const chosen = options[0]?.candidate ?? leader;
    return chosen && isWaiting(chosen) && this.training.left > 0 ? this.promote(chosen) : [];
  }

  /** Takes a trial that has reported a step. */
  judge(trial: Trial, live: boolean): Decision[] {
    const { training } = this;
    const candidate = this.candidates[trial.proposal.configuration];
    const steps = trial.losses.length;
    // A pause at the last step would only cost another start.
    const hasArrived =
      trial.state === "running" && steps >= trial.until && trial.position === steps && steps !== training.length;
    if (!candidate.trials.includes(trial)) return [];
    this.describe(candidate);
    if (!hasArrived) return [];
    const isLast = candidate.trials.every((other) => other === trial || other.state !== "running");
    if (live && isLast && this.goesOn(candidate)) {
      this.due.push(
        ...this.promote(candidate, this.mustFinish() && candidate === this.leader() ? Infinity : undefined),
      );
      return [];
    }
    const pause = training.pause(trial);
    this.describe(candidate);
    return [pause];
  }

  /** Shows the samplers how far a configuration has come. To them, one that waits is pruned. */
  update({ index }: Configuration): void {
    this.describe(this.candidates[index]);
  }

  private describe(candidate: Candidate): void {
    const { configuration, trials } = candidate;
    const steps = stepsOf(candidate);
    const most = Math.max(...trials.map(({ losses }) => losses.length));
    candidate.rung = Math.max(candidate.rung, steps === Infinity ? Math.ceil(Math.log2(most)) : rungBelow(steps));
    const isLost = [...configuration.outcomes.values()].includes(null);
    if (isLost) configuration.state = "failed";
    if (isLost || steps === Infinity) configuration.stopped = undefined;
    else if (steps > 0) {
      configuration.state = trials.some(({ state }) => state === "running") ? "running" : "pruned";
      configuration.stopped = { rung: rungBelow(steps), loss: this.lossAt(candidate, steps) };
      configuration.outlook = this.promise(candidate, rungBelow(steps), CREDIT.sampler);
    }
  }

  private eta(rung: keyof typeof ETA): number {
    return ETA[rung] + this.guidance() * (GUIDED_ETA[rung] - ETA[rung]);
  }

  private get firstRung(): number {
    const { longest, limit } = this.training;
    const byBudget = limit === Infinity ? 0 : (limit / this.budget.repeats) * FIRST_LOOK.budget;
    return rungBelow(
      this.training.length ? longest * FIRST_LOOK.training : Math.max(longest * FIRST_LOOK.training, byBudget),
    );
  }

  private lossAt({ trials }: Candidate, steps: number): number {
    const { scoresLast } = this.training;
    let sum = 0;
    for (const { losses, bests } of trials)
      sum += (scoresLast ? losses : bests)[Math.min(steps, losses.length) - 1] ?? Infinity;
    return sum / trials.length;
  }

  /** What a configuration is compared by at a rung. Before the first rung, losses can be of any size. */
  private promise(candidate: Candidate, rung: number, credit = CREDIT.promotion): number {
    const loss = this.lossAt(candidate, 2 ** rung);
    const gain = rung > this.firstRung ? this.lossAt(candidate, 2 ** (rung - 1)) - loss : 0;
    return Number.isFinite(gain) ? loss - credit * gain : loss;
  }

  /** The best configuration that is finished or could be. */
  private leader(): Candidate | undefined {
    const { length, limit, spent } = this.training;
    let [leader, least]: [Candidate | undefined, number] = [undefined, Infinity];
    for (const candidate of this.candidates) {
      const { losses, stopped } = candidate.configuration;
      const loss = losses?.[0] ?? stopped?.loss ?? Infinity;
      if (loss > least || loss === Infinity || (loss === least && !losses)) continue;
      if (length && this.budget.cost(candidate.trials, Infinity) > Math.max(0, limit - spent)) continue;
      [leader, least] = [candidate, loss];
    }
    return leader;
  }

  /** Whether it is time to learn how long a training is. One configuration at a time does so. */
  private mustFinish(): boolean {
    const { training, budget } = this;
    if (training.length || training.left <= 0 || [...training.running].some(({ until }) => until === Infinity))
      return false;
    const isLast = !this.mayStart && training.running.size === 0;
    return (
      isLast || this.candidates.length >= FIRST_FINISH || budget.isLate(budget.cost(undefined, 2 ** this.firstRung))
    );
  }

  /** By rung, the configurations that have been sent to it or beyond. */
  private sizes(): number[] {
    const sizes: number[] = [];
    for (const { rung } of this.candidates) for (let at = 0; at <= rung; at++) sizes[at] = (sizes[at] ?? 0) + 1;
    return sizes;
  }

  private nextRung(candidate: Candidate): number {
    return Math.max(rungBelow(stepsOf(candidate)) + 1, this.firstRung);
  }

  /** One for each rung. */
  private bestWaiting(): Candidate[] {
    const best = new Map<number, { candidate: Candidate; promise: number }>();
    for (const candidate of this.candidates) {
      if (!isWaiting(candidate)) continue;
      const rung = rungBelow(stepsOf(candidate));
      const promise = this.promise(candidate, rung);
      if (promise < (best.get(rung)?.promise ?? Infinity)) best.set(rung, { candidate, promise });
    }
    return [...best.values()].map(({ candidate }) => candidate);
  }

  /** Its place, from 1, among those that have reached its rung. */
  private standing(candidate: Candidate): { place: number; of: number } {
    const rung = rungBelow(stepsOf(candidate));
    const own = this.promise(candidate, rung);
    const rivals = this.candidates.filter((other) => other.rung >= rung && stepsOf(other) >= 2 ** rung);
    return { place: rivals.filter((other) => this.promise(other, rung) <= own).length, of: rivals.length };
  }

  /** The size of its next rung with it, over the size that this rung should have. */
  private excess(candidate: Candidate, sizes: number[]): number {
    const first = this.firstRung;
    const [rung, next] = [rungBelow(stepsOf(candidate)), this.nextRung(candidate)];
    if (rung >= first)
      return (((sizes[next] ?? 0) + 1) * this.eta("first") * this.eta("later") ** (rung - first)) / sizes[first];
    // New configurations now start beyond this one, so its own place must earn it the rest of a first look.
    const { place, of } = this.standing(candidate);
    return (place * this.eta("later") ** Math.min(2, next - rung)) / of;
  }

  /** Whether a configuration that has just reached its rung goes on without a pause. */
  private goesOn(candidate: Candidate): boolean {
    if (!Number.isFinite(candidate.configuration.stopped?.loss)) return false;
    const leader = this.leader();
    if (candidate === leader && (this.mustFinish() || !(this.mayStart && this.affords(undefined, leader)))) return true;
    if (candidate === leader && !this.training.resumes) return true;
    if (!this.affords(candidate, leader)) return false;
    const { place, of } = this.standing(candidate);
    if (!this.training.resumes) return place <= Math.max(1, of / this.eta("later"));
    return place <= of / (2 * this.eta("later")) && this.excess(candidate, this.sizes()) <= OVERFILL;
  }

  private promote(candidate: Candidate, until?: number): Proposal[] {
    candidate.rung = this.nextRung(candidate);
    candidate.configuration.state = "running";
    for (const trial of candidate.trials) trial.until = until ?? 2 ** candidate.rung;
    return candidate.trials.filter(({ state }) => state === "paused").map((trial) => this.training.resume(trial));
  }

  /** Whether a configuration, or a new one, may go to its next rung. */
  private affords(candidate: Candidate | undefined, leader: Candidate | undefined): boolean {
    const { training, budget } = this;
    const until = 2 ** (candidate ? this.nextRung(candidate) : this.firstRung);
    const step = budget.cost(candidate?.trials, until);
    const awaitsLength = !training.length && (leader ? !leader.configuration.losses : training.running.size > 0);
    if (awaitsLength && budget.isLate(step)) return false;
    if (budget.hasLimit || this.mayStart) return budget.affords(candidate?.trials, until, leader?.trials);
    // All configurations have been tried, and no budget says when to end. For 100 of them, this is about 14 trainings.
    const { length } = this.candidates;
    const usual = budget.repeats * (training.longest * Math.sqrt(length) + 2 * length * 2 ** this.firstRung);
    return !awaitsLength && training.committed + step <= usual;
  }
}
