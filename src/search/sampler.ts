// What a sampler is given and what it must do. The built-in samplers and a user's own keep to the same contract.
// A sampler sees configurations only: seeds, folds, early stopping and resuming are handled around it.
import type { Json } from "../support/json.js";
import type { Metric, Params } from "../task/task.js";

/** The shares that give one value: a single point on a continuous range. */
export type Cell = readonly [low: number, high: number];

/** A map from shares between 0 and 1 to values. Uniform shares give the parameter's own distribution. */
export interface Parameter {
  /** With dots for a nested parameter. */
  readonly name: string;
  /** The number of values; Infinity for a continuous or unbounded range. */
  readonly size: number;
  readonly numeric: boolean;
  /** Whether near shares give alike values. */
  readonly ordered: boolean;
  quantile(share: number): Json;
  /** Undefined for a value that the parameter does not have. */
  cell(value: Json): Cell | undefined;
}

export interface SearchSpace {
  readonly parameters: readonly Parameter[];
  /**
   * The configuration at one share for each parameter, less the parameters whose `when` does not hold. Undefined if
   * it breaks a constraint.
   */
  at(shares: readonly number[]): Params | undefined;
  /** The inverse of `at`. An absent parameter has no share. */
  sharesOf(params: Params): (number | undefined)[];
}

/** One configuration of the search. A loss is an objective's value, negated if it is to be maximized. */
export interface Attempt {
  /** Its place in the history. */
  readonly index: number;
  readonly params: Params;
  /** It is `failed` if any of its trials failed or gave no finite value. */
  state: "running" | "completed" | "pruned" | "failed";
  /** Once completed: for each objective, the mean over seeds and folds. */
  losses?: number[];
  /** Once pruned: the rung at which it was stopped, counted from 0, and its loss there. */
  stopped?: { rung: number; loss: number };
}

export interface SamplerContext {
  readonly space: SearchSpace;
  /** The sweep's metric, or its several objectives. */
  readonly objectives: readonly Metric[];
  /** The sweep's `sampler_seed`. */
  readonly seed: number;
  /** Uniform numbers in [0, 1) that depend on the seed and the key alone. With `history.length`, a restart changes none. */
  random(key: string | number): () => number;
}

export interface Sampler {
  /**
   * The next configuration. `history` only grows, and also holds those of `start` and of earlier runs. Undefined waits
   * for more results, and ends the search if none is due.
   */
  propose(history: readonly Attempt[]): Params | undefined;
  /** Called once for each configuration of the history, when all its trials have ended. */
  learn?(attempt: Attempt): void;
}

/** The default export of a sampler's module. It is called for each experiment, and may be called more than once. */
export type SamplerFactory = (context: SamplerContext) => Sampler;
