// What the model-based samplers know of a search: where each configuration lies, and which are the best. It is kept up
// as results come in, so that the cost of a proposal does not grow with the history.

import { bestByFronts } from "../../scoring/pareto.js";
import { canonicalJson } from "../../support/json.js";
import type { Random } from "../../support/random.js";
import type { Params } from "../../task/task.js";
import { type Axis, middle, type Point } from "../axis.js";
import { compareAttempts } from "../configuration.js";
import type { Domain } from "../domain.js";
import type { Attempt, Cell, Sampler } from "../sampler.js";
import { sobol } from "./sequences.js";

/** No model asks for more of the best than this. */
const ELITE = 100;
/** The results that are drawn without a model. */
export const STARTUP_RESULTS = 10;

/** Where a configuration lies along each varying axis. */
export interface Position {
  point: Point;
  /** Undefined for an absent parameter. */
  cells: (Cell | undefined)[];
  /** The middle of each cell; NaN for an absent parameter. */
  shares: number[];
}

/** An absent parameter stands at the middle of its range, or is a category of its own. */
export function inputOf({ shares }: Pick<Position, "shares">, ordered: boolean[]): number[] {
  return shares.map((share, axis) => (Number.isNaN(share) ? (ordered[axis] ? 0.5 : -1) : share));
}

export class Observations {
  /** Those with more than one value. */
  readonly axes: Axis[];
  /** The configurations that completed or were pruned. */
  results = 0;
  private readonly places: number[];
  private readonly positions = new Map<Attempt, Position>();
  private readonly tried = new Set<string>();
  private readonly startup: Generator<Params>;
  private elite: Attempt[] = [];
  private seen = 0;

  constructor(
    readonly domain: Domain,
    seed: number,
    readonly objectives: number,
  ) {
    this.axes = domain.parameters.filter(({ size }) => size > 1);
    this.places = domain.parameters.map((axis) => this.axes.indexOf(axis));
    this.startup = sobol(domain, seed);
  }

  /** To be called before each proposal. */
  catchUp(history: readonly Attempt[]): void {
    while (this.seen < history.length) this.tried.add(canonicalJson(history[this.seen++].params));
  }

  learn(attempt: Attempt): void {
    if (attempt.state === "failed") return;
    this.results++;
    if (this.elite.push(attempt) === 2 * ELITE) this.elite = this.best(ELITE);
  }

  /** The best first. */
  best(count: number): Attempt[] {
    const ranked = this.elite.sort(compareAttempts);
    return this.objectives > 1 ? bestByFronts(ranked, ({ losses = [] }) => losses, count) : ranked.slice(0, count);
  }

  /** At most `count` configurations that have ended: the best for one half, and the latest. */
  sample(history: readonly Attempt[], count: number): Attempt[] {
    const chosen = new Set(this.best(count / 2));
    for (let at = history.length - 1; at >= 0 && chosen.size < count; at--) {
      if (history[at].state !== "running") chosen.add(history[at]);
    }
    return [...chosen];
  }

  positionOf(attempt: Attempt): Position {
    const position = this.positions.get(attempt) ?? this.position(this.domain.read(attempt.params).point);
    this.positions.set(attempt, position);
    return position;
  }

  /** Undefined where a constraint rules the shares out. */
  positionAt(shares: readonly number[]): Position | undefined {
    const point = this.domain.point(({ axis, at }) => axis.quantile(shares[this.places[at]] ?? 0.5));
    return point && this.position(point);
  }

  /** A draw around `shares`. A parameter without a share is drawn afresh, and so are a few others unless `width` is 0. */
  near(shares: readonly number[] | undefined, width: number, random: Random): Position | undefined {
    return this.positionAt(
      this.axes.map(({ ordered }, axis) => {
        const share = shares?.[axis] ?? Number.NaN;
        if (Number.isNaN(share) || random.uniform() < width) return random.uniform();
        return ordered ? Math.min(1, Math.max(0, share + width * random.normal())) : share;
      }),
    );
  }

  isNew({ point }: Position): boolean {
    return !this.tried.has(canonicalJson(this.domain.paramsOf(point)));
  }

  /** The chosen position's configuration; without one, the next Sobol point that has not been tried. */
  paramsOf(position: Position | undefined): Params | undefined {
    if (position) return this.domain.paramsOf(position.point);
    for (let draw = this.startup.next(); !draw.done; draw = this.startup.next()) {
      if (!this.tried.has(canonicalJson(draw.value))) return draw.value;
    }
    return undefined;
  }

  private position(point: Point): Position {
    const cells = this.domain.cellsOf(point).filter((_, at) => this.places[at] >= 0);
    return { point, cells, shares: cells.map((cell) => (cell ? middle(cell) : Number.NaN)) };
  }
}

/** Sobol points until there are results to model, and wherever the model finds nothing new. */
export abstract class ModelSampler implements Sampler {
  protected readonly observations: Observations;

  constructor(
    domain: Domain,
    protected readonly seed: number,
    objectives: number,
  ) {
    this.observations = new Observations(domain, seed, objectives);
  }

  learn(attempt: Attempt): void {
    this.observations.learn(attempt);
  }

  propose(history: readonly Attempt[]): Params | undefined {
    const { observations } = this;
    observations.catchUp(history);
    return observations.paramsOf(observations.results >= STARTUP_RESULTS ? this.choose(history) : undefined);
  }

  /** The choice must depend on the seed and on `history` alone, so that a restart changes nothing. */
  protected abstract choose(history: readonly Attempt[]): Position | undefined;
}
