// The search of one experiment, as the coordinator drives it. It does no input or output.
import type { Params, Segment } from "../task/task.js";

export interface Proposal {
  /** Counts the experiment's configurations from 0. */
  configuration: number;
  params: Params;
  seed: number;
  fold?: number;
  /** In population-based training: the steps to run, from the checkpoint of `parent`'s trial with this seed and fold. */
  lineage?: { member: number; generation: number; segment: Segment; parent?: number };
}

export interface Verdict {
  /** A paused trial may be told again: as pruned, or as completed or failed if it ended before it could be paused. */
  state: "completed" | "paused" | "pruned" | "failed" | "cancelled";
  /** The metric at the best step; null when there is no finite one. */
  value: number | null;
  /** With `objectives`: each one's value at that step. */
  values?: (number | null)[];
  /** The time that it has trained so far, over all its attempts. */
  seconds?: number;
  /** Its id. */
  trial?: string;
}

/** A paused trial keeps its checkpoint, and goes on when `ask` gives it again. One with no decision continues. */
export interface Decision {
  proposal: Proposal;
  decision: "pause" | "stop";
}

export interface Search<Asked = Proposal[]> {
  /** Why later trials depend on earlier results, such as "method: bayes"; undefined when all are known at once. */
  readonly adaptiveBecause: string | undefined;
  /** What the sweep file may not have meant, each with its place. */
  readonly warnings: string[];
  /** Under `budget.steps`. */
  readonly steps?: { spent: number; limit: number };
  /**
   * Trials to add now, given room for about `room` more. Those that no result can change all come at once, whatever
   * the room. The search is over when this gives none while every proposal has been told.
   */
  ask(room: number): Asked;
  /** The trials that it will still propose, for a search whose size no sweep file tells. */
  unplanned?(): number;
  /** Takes a new step of a trial, live or replayed from the store, even one of a paused trial. */
  observe(proposal: Proposal, step: number, value: number | null): Decision[];
  /** Takes the number of steps that a trial has trained again so far, because it did not carry on from where it was. */
  observeRepeats?(proposal: Proposal, steps: number): Decision[];
  tell(proposal: Proposal, verdict: Verdict): void;
}

/** The coordinator also drives a search that must ask another process. */
export type AnySearch = Search<Proposal[] | Promise<Proposal[]>>;
