// How far each trial of a search has trained, what that has cost, and what training it further would cost.
// A step is one report of the metric, whatever its number. A step that is trained twice counts twice.
import type { Decision, Proposal, Verdict } from "./search.js";
import { countBelow } from "./statistics.js";

export interface Trial {
  proposal: Proposal;
  state: "running" | "paused" | "ended";
  /** The steps' own numbers, rising. */
  numbers: number[];
  /** By step: the loss, which is Infinity where it was not finite, and the least so far. */
  losses: number[];
  bests: number[];
  /** The steps that its process has behind it. That is fewer than it has reported while it repeats some. */
  position: number;
  /** It is to pause once it has reported this many steps. */
  until: number;
  /** Whether it has been resumed and has not reported since. */
  resuming: boolean;
  seconds?: number;
  /** The steps that it trained more than once. */
  repeated: number;
}

function keyOf({ configuration, seed, fold }: Proposal): string {
  return `${configuration} ${seed} ${fold}`;
}

export class Training {
  spent = 0;
  /** The most steps that a trial has reported. */
  longest = 0;
  /** Whether a trial's score is its last value rather than its best. */
  scoresLast = false;
  readonly running = new Set<Trial>();
  private readonly trials = new Map<string, Trial>();
  private longestCompleted = 0;
  private pauses = 0;
  /** The steps that trials trained after they were told to pause. */
  private lateSteps = 0;
  /** Of the resumed trials that had two steps or more, those that kept some of them, less those that kept none. */
  private resumptions = 0;

  constructor(readonly limit: number) {}

  /** The steps of a whole training. It is unknown until a trial completes, and again once another outlasts that. */
  get length(): number | undefined {
    return this.longestCompleted > 0 && this.longestCompleted >= this.longest ? this.longest : undefined;
  }

  get hasCompleted(): boolean {
    return this.longestCompleted > 0;
  }

  /** Whether a paused trial goes on from its checkpoint, rather than from its first step. */
  get resumes(): boolean {
    return this.resumptions >= 0;
  }

  /** The steps that are neither spent nor promised to a running trial. */
  get left(): number {
    let left = this.limit - this.spent;
    for (const trial of this.running) left -= this.stepsTo(trial.until, trial);
    return left;
  }

  /** What it costs to take a trial, or a new one, to `until` steps or its end. */
  stepsTo(until: number, trial?: Trial): number {
    if (trial?.state === "ended") return 0;
    const from = trial && (trial.state === "running" || this.resumes) ? trial.position : 0;
    const late = this.pauses > 0 ? this.lateSteps / this.pauses : 0;
    const end = this.length ?? (until === Infinity ? this.longest + 1 : Infinity);
    return Math.max(0, Math.min(until + late, end) - from);
  }

  find(proposal: Proposal): Trial | undefined {
    return this.trials.get(keyOf(proposal));
  }

  start(proposal: Proposal, until: number = Infinity): Trial {
    const steps = { numbers: [], losses: [], bests: [], position: 0, repeated: 0 };
    const trial: Trial = { proposal, state: "running", until, resuming: false, ...steps };
    this.trials.set(keyOf(proposal), trial);
    this.running.add(trial);
    return trial;
  }

  resume(trial: Trial): Proposal {
    Object.assign(trial, { state: "running", resuming: true, position: this.resumes ? trial.position : 0 });
    this.running.add(trial);
    return trial.proposal;
  }

  pause(trial: Trial): Decision {
    trial.state = "paused";
    this.running.delete(trial);
    this.pauses++;
    return { proposal: trial.proposal, decision: "pause" };
  }

  /** `live` is false for a step that an earlier run stored. */
  observe(trial: Trial, step: number, loss: number, live: boolean): void {
    const { numbers, losses, bests } = trial;
    const before = countBelow(numbers, step);
    // A first step that is lost says nothing: the pause may have come before its checkpoint.
    if (trial.resuming && numbers.length > 1) this.resumptions += before > 0 ? 1 : -1;
    if (trial.state === "paused" && live) this.lateSteps++;
    trial.resuming = false;
    trial.position = before + 1;
    this.spent++;
    if (before < numbers.length) {
      trial.repeated++;
      return;
    }
    numbers.push(step);
    losses.push(loss);
    bests.push(Math.min(loss, bests.at(-1) ?? Infinity));
    this.longest = Math.max(this.longest, numbers.length);
  }

  /** Pauses every trial once the budget is spent, but for one that has nothing left to do than to end. */
  enforce(): Decision[] {
    if (this.spent < this.limit) return [];
    return [...this.running].filter(({ position }) => position !== this.length).map((trial) => this.pause(trial));
  }

  tell(trial: Trial, { state, seconds }: Verdict, loss: number | undefined): void {
    trial.seconds = seconds ?? trial.seconds;
    if (loss === trial.losses.at(-1) && loss !== trial.bests.at(-1)) this.scoresLast = true;
    if (state === "paused") return;
    trial.state = "ended";
    this.running.delete(trial);
    if (state === "completed") this.longestCompleted = Math.max(this.longestCompleted, trial.numbers.length);
  }
}
