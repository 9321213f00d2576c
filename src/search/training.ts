// How far each trial of a search has trained, what that has cost, and what training it further would cost.
// A step is one report of the metric, whatever its number. A step that is trained twice counts twice.
import type { Decision, Proposal, Verdict } from "./search.js";

/** After this many resumed trials that behave otherwise, a belief about checkpoints is given up. */
const MEMORY = 2;

export interface Trial {
  proposal: Proposal;
  state: "running" | "paused" | "ended";
  /** By step: the loss, which is Infinity where it was not finite, and the least so far. */
  losses: number[];
  bests: number[];
  /** The steps that its process has behind it. That is fewer than it has reported while it repeats some. */
  position: number;
  /** It is to pause once it has reported this many steps. */
  until: number;
  seconds?: number;
  /** The steps that it trained more than once. */
  repeated: number;
  /** What `repeated` was when it was resumed, until it reports a new step. */
  repeatedBefore?: number;
}

function keyOf({ configuration, seed, fold }: Proposal): string {
  return `${configuration} ${seed} ${fold}`;
}

export class Training {
  spent = 0;
  /** The most steps that a trial has reported. */
  longest = 0;
  /** Whether an earlier run repeated steps, and this one has not yet seen a trial resume. */
  mayNotResume = false;
  readonly running = new Set<Trial>();
  private readonly trials = new Map<string, Trial>();
  private longestCompleted = 0;
  /** The most steps that a trial has trained after it was told to pause. */
  private lateSteps = 0;
  /** Of the resumed trials that had two steps or more, those that kept some of them, less those that kept none. */
  private resumptions = 0;

  constructor(
    readonly limit: number,
    /** Whether a trial is not scored by its best step. It is a guess until one has completed. */
    public scoresLast: boolean,
  ) {}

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

  get all(): Trial[] {
    return [...this.trials.values()];
  }

  /** The steps that are spent, or promised to a running trial. */
  get committed(): number {
    let steps = this.spent;
    for (const trial of this.running) steps += this.stepsTo(trial.until, trial);
    return steps;
  }

  get left(): number {
    return this.limit - this.committed;
  }

  /** What it costs to take a trial, or a new one, to `until` steps or its end. */
  stepsTo(until: number, trial?: Trial): number {
    if (trial?.state === "ended") return 0;
    const from = trial && (trial.state === "running" || this.resumes) ? trial.position : 0;
    const end = this.length ?? (until === Infinity ? this.longest + 1 : Infinity);
    return Math.max(0, Math.min(until + this.lateSteps, end) - from);
  }

  find(proposal: Proposal): Trial | undefined {
    return this.trials.get(keyOf(proposal));
  }

  start(proposal: Proposal, until: number = Infinity): Trial {
    const steps = { losses: [], bests: [], position: 0, repeated: 0 };
    const trial: Trial = { proposal, state: "running", until, ...steps };
    this.trials.set(keyOf(proposal), trial);
    this.running.add(trial);
    return trial;
  }

  resume(trial: Trial): Proposal {
    Object.assign(trial, {
      state: "running",
      repeatedBefore: trial.repeated,
      position: this.resumes ? trial.position : 0,
    });
    this.running.add(trial);
    return trial.proposal;
  }

  pause(trial: Trial): Decision {
    trial.state = "paused";
    this.running.delete(trial);
    trial.until = Math.min(trial.until, trial.losses.length);
    return { proposal: trial.proposal, decision: "pause" };
  }

  /** `live` is false for a step that an earlier run stored. */
  observe(trial: Trial, loss: number, live: boolean): void {
    const { losses, bests, repeatedBefore } = trial;
    // One step more or less says nothing: the pause may have come before its checkpoint.
    const lost = trial.repeated - (repeatedBefore ?? 0);
    if (repeatedBefore !== undefined && losses.length > 1) {
      this.noteResumption(lost < Math.max(2, losses.length - 1));
      this.mayNotResume = false;
    }
    if (trial.state === "paused" && live) this.lateSteps = Math.max(this.lateSteps, losses.length + 1 - trial.until);
    trial.repeatedBefore = undefined;
    trial.position = losses.push(loss);
    bests.push(Math.min(loss, bests.at(-1) ?? Infinity));
    this.spent++;
    this.longest = Math.max(this.longest, losses.length);
  }

  observeRepeats(trial: Trial, steps: number, live: boolean): void {
    const added = steps - trial.repeated;
    if (!live && steps > Math.max(2, trial.losses.length / 2)) this.noteResumption(false);
    if (!live && steps > 1) this.mayNotResume = true;
    trial.repeated = steps;
    trial.position = Math.min(trial.losses.length, trial.position + added);
    this.spent += added;
  }

  private noteResumption(hasKeptSteps: boolean): void {
    this.resumptions = Math.max(-MEMORY, Math.min(MEMORY, this.resumptions + (hasKeptSteps ? 1 : -1)));
  }

  /** Pauses every trial once the budget is spent, but for one that has nothing left to do than to end. */
  enforce(): Decision[] {
    if (this.spent < this.limit) return [];
    return [...this.running].filter(({ position }) => position !== this.length).map((trial) => this.pause(trial));
  }

  tell(trial: Trial, { state, seconds }: Verdict, loss: number | undefined): void {
    trial.seconds = seconds ?? trial.seconds;
    if (state === "paused") return;
    trial.state = "ended";
    this.running.delete(trial);
    // One that diverged may have ended early, and says nothing of the others' length.
    if (state !== "completed" || loss === undefined) return;
    // A score that came only with the result still cost a step, or a budget would never end.
    if (trial.losses.length === 0) this.observe(trial, loss, false);
    this.longestCompleted = Math.max(this.longestCompleted, trial.losses.length);
    const [last, best] = [trial.losses.at(-1), trial.bests.at(-1)];
    if (last !== best && (loss === last || loss === best)) this.scoresLast = loss === last;
  }
}
