import type { Proposal, Search } from "../../src/search/search.js";

export interface ReplayOptions {
  workers?: number;
  /** Without them, a trial that is resumed starts again from its first step. */
  checkpoints?: boolean;
  /** The steps that a trial trains on before a pause reaches it. */
  lateSteps?: number;
  /** Called for each step, and gives the seconds that it takes. */
  timeStep?(proposal: Proposal): number;
}

export interface ReplayedTrial {
  proposal: Proposal;
  state: "waiting" | "running" | "paused" | "ended" | "completed";
  /** The steps that it has behind it, and its least loss. */
  done: number;
  best: number;
  seconds: number;
  /** The furthest that it has been, and the steps that it trained again. */
  reached: number;
  repeated: number;
}

/**
 * Drives a search with known loss curves, on simulated workers that each train one step a tick. Gives the trials in the
 * order of their first start, the steps that they trained, and how often one was started or resumed.
 */
export function replay(
  search: Search,
  curveOf: (proposal: Proposal) => readonly (number | null)[],
  { workers = 1, checkpoints = true, lateSteps = 0, timeStep }: ReplayOptions = {},
): { trials: ReplayedTrial[]; steps: number; starts: number } {
  const trials = new Map<string, ReplayedTrial>();
  const trialOf = (proposal: Proposal): ReplayedTrial => {
    const key = `${proposal.configuration} ${proposal.seed} ${proposal.fold}`;
    const trial = trials.get(key) ?? {
      proposal,
      state: "waiting",
      done: 0,
      best: Infinity,
      seconds: 0,
      reached: 0,
      repeated: 0,
    };
    trials.set(key, trial);
    return trial;
  };
  const tell = (trial: ReplayedTrial, state: "paused" | "pruned" | "completed"): void => {
    trial.state = state === "pruned" ? "ended" : state;
    search.tell(trial.proposal, { state, value: trial.best < Infinity ? trial.best : null, seconds: trial.seconds });
  };
  const train = (trial: ReplayedTrial, curve: readonly (number | null)[]): void => {
    const loss = curve[trial.done++];
    trial.best = Math.min(trial.best, loss ?? Infinity);
    trial.seconds += timeStep?.(trial.proposal) ?? 0;
    const decisions =
      trial.done > trial.reached
        ? search.observe(trial.proposal, ++trial.reached, loss)
        : search.observeRepeats?.(trial.proposal, ++trial.repeated);
    for (const { proposal, decision } of decisions ?? []) {
      tell(trialOf(proposal), decision === "stop" ? "pruned" : "paused");
    }
  };
  let active: ReplayedTrial[] = [];
  let [steps, starts] = [0, 0];
  for (;;) {
    active = active.filter(({ state }) => state === "waiting" || state === "running");
    for (const proposal of search.ask(Math.max(0, workers - active.length))) {
      active.push(Object.assign(trialOf(proposal), { state: "waiting" }));
    }
    const running = active.slice(0, workers);
    if (running.length === 0) return { trials: [...trials.values()], steps, starts };
    for (const trial of running.filter(({ state }) => state === "waiting")) {
      Object.assign(trial, { state: "running", done: checkpoints ? trial.done : 0 });
      starts++;
    }
    // Every worker has spent its step before any decision on it is known.
    steps += running.length;
    for (const trial of running) {
      const curve = curveOf(trial.proposal);
      train(trial, curve);
      for (let late = 0; late < lateSteps && trial.state === "paused" && trial.done < curve.length; late++, steps++)
        train(trial, curve);
      if (trial.done === curve.length && trial.state !== "ended") tell(trial, "completed");
    }
  }
}
