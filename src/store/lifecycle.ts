// The life of a trial. No state changes but by a row of this table, so an event that comes twice or late changes nothing.

/** `pending` is in no queue. `paused` is in none either, and has kept its checkpoint. */
export type State = "pending" | "queued" | "running" | "paused" | "completed" | "failed";

/** In these a trial has an owner: the one run that may put it in a queue or take it out. */
export const OWNED: readonly State[] = ["queued", "running"];

/** For each transition, the states that it applies to and the state that each becomes. */
export const TRANSITIONS = {
  /** A run becomes its owner: the first, or in place of one that has ended. */
  claim: { pending: "queued", paused: "queued", queued: "queued", running: "running" },
  /** A worker has begun an attempt, or reported a step. */
  start: { queued: "running", running: "running" },
  /** Its worker has died, or has left it to another worker or card. */
  requeue: { running: "queued" },
  /** Its queue has gone, and nobody is waiting for it. */
  release: { queued: "pending", running: "pending" },
  pause: { queued: "paused", running: "paused" },
  /** It was pruned or cancelled. */
  stop: { pending: "pending", paused: "pending", queued: "pending", running: "pending" },
  fail: { pending: "failed", paused: "failed", queued: "failed", running: "failed" },
  complete: {
    pending: "completed",
    paused: "completed",
    queued: "completed",
    running: "completed",
    failed: "completed",
  },
  /** `--rerun` and `--retry-failed`. */
  reset: { pending: "pending", paused: "pending", completed: "pending", failed: "pending" },
} as const satisfies Record<string, Partial<Record<State, State>>>;

export type Transition = keyof typeof TRANSITIONS;

export function isFinished({ state }: { state: State }): boolean {
  return state === "completed" || state === "failed";
}
