// What a search can still afford, in steps and in time. A configuration is given as its trials, or as none if it is new.
import type { Training, Trial } from "./training.js";

/** Until the length of a training is known, this share of the budget is kept for finding out. */
const KEPT_FOR_FIRST = 0.55;
/** A trial that has so many steps shows its own pace, rather than the time that it takes to start. */
const PACED_STEPS = 8;
const TIME_MARGIN = 1.25;

export interface Time {
  seconds: number;
  left(): number;
}

export class Budget {
  constructor(
    private readonly training: Training,
    /** The trials of one configuration. */
    readonly repeats: number,
    /** The trainings to leave for further seeds. */
    private readonly keptTrainings: number,
    private readonly time: Time | undefined,
  ) {}

  get hasLimit(): boolean {
    return this.training.limit < Infinity || this.time !== undefined;
  }

  cost(trials: Trial[] | undefined, until: number): number {
    const { training } = this;
    return (
      trials?.reduce((sum, trial) => sum + training.stepsTo(until, trial), 0) ?? this.repeats * training.stepsTo(until)
    );
  }

  /** Whether spending `steps` more would eat into what is kept for the first whole training. */
  isLate(steps: number): boolean {
    const { training, time } = this;
    return (
      training.left - steps < KEPT_FOR_FIRST * training.limit ||
      (time !== undefined && time.left() < KEPT_FOR_FIRST * time.seconds)
    );
  }

  /** Whether a configuration can go on to `until` steps, and leave enough to finish either it or the leader. */
  affords(trials: Trial[] | undefined, until: number, leader: Trial[] | undefined): boolean {
    const { training, time } = this;
    const [step, whole] = [this.cost(trials, until), this.remainder(training.mayNotResume ? undefined : trials)];
    const lead = leader && leader !== trials ? this.remainder(leader) : 0;
    const kept = Math.min(training.limit / 2, this.keptTrainings * training.longest);
    if (Math.max(whole, step + lead) > training.left - kept) return false;
    if (!time) return true;
    const [own, leaders] = [this.pace(trials), this.pace(leader)];
    const keptTime = Math.min(time.seconds / 2, this.keptTrainings * training.longest * leaders);
    return TIME_MARGIN * Math.max(whole * own, step * own + lead * leaders) <= time.left() - keptTime;
  }

  /** What finishing it costs beyond the steps that it has been promised. */
  private remainder(trials: Trial[] | undefined): number {
    const running = trials?.filter(({ state }) => state === "running") ?? [];
    return running.reduce(
      (rest, trial) => rest - this.training.stepsTo(trial.until, trial),
      this.cost(trials, Infinity),
    );
  }

  /** The seconds for a step: its own where that is known, and else the average. */
  private pace(trials: Trial[] = []): number {
    const isTimed = ({ seconds, losses }: Trial): boolean => Boolean(seconds) && losses.length >= PACED_STEPS;
    const timed = (trials.some(isTimed) ? trials : this.training.all).filter(isTimed);
    const steps = timed.reduce((sum, { losses, repeated }) => sum + losses.length + repeated, 0);
    return timed.reduce((sum, { seconds = 0 }) => sum + seconds, 0) / (steps || 1);
  }
}
