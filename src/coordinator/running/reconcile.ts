// What must be done so that the plan, the store and the queue agree: each wanted trial is in exactly one queue, and no
// trial that nobody wants runs on. Each action is safe to repeat, so a run that ends half way through them harms nothing.
import { isFinished, type State } from "../../store/lifecycle.js";

export interface TrialFacts {
  id: string;
  /** This run's plan. A postponed trial waits for another to train the model that both will score. */
  plan: "wanted" | "postponed" | "unwanted";
  store: {
    state: State;
    owner?: "this run" | "living run" | "ended run";
    /** What the sweeps that have the trial ask: a run waits for it, or one may take it up later. */
    demand?: "needed" | "paused";
  };
  queue: {
    /** It waits, runs, or has an outcome that is not yet acknowledged. */
    isHeld: boolean;
    /** The worker that says it runs the trial, null if none does, and undefined where that is not known. */
    worker?: string | null;
  };
}

/**
 * `enqueue`, `adopt`, `stop` and `pause` first make this run the trial's owner. `wait` is for a trial that its living
 * owner must stop. `start`, `requeue` and `release` are the store's transitions of those names.
 */
export type ActionType = "enqueue" | "adopt" | "stop" | "pause" | "wait" | "start" | "requeue" | "release";

export interface Action {
  type: ActionType;
  trial: TrialFacts;
}

/** A worker that dies sends no event, so what workers say they run decides. */
function followWorker({ store: { state }, queue: { isHeld, worker } }: TrialFacts): ActionType | undefined {
  if (isHeld && state === "running" && worker === null) return "requeue";
  return isHeld && state === "queued" && worker ? "start" : undefined;
}

function actionFor(trial: TrialFacts): ActionType | undefined {
  const { plan, store, queue } = trial;
  if (isFinished(store) || (plan === "unwanted" && !store.owner)) return queue.isHeld ? "stop" : undefined;
  if (plan === "postponed") return undefined;
  if (plan === "wanted") {
    if (store.owner === "living run") return followWorker(trial);
    if (!queue.isHeld) return "enqueue";
    return store.owner === "this run" ? followWorker(trial) : "adopt";
  }
  if (store.owner === "this run" && !queue.isHeld) return "release";
  if (store.demand === "needed") return followWorker(trial);
  if (store.owner === "living run") return "wait";
  if (!queue.isHeld) return "release";
  return store.demand === "paused" ? "pause" : "stop";
}

export function reconcile(trials: TrialFacts[]): Action[] {
  return trials.flatMap((trial) => {
    const type = actionFor(trial);
    return type ? [{ type, trial }] : [];
  });
}
