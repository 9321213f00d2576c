// The samplers that need no results: grid, random and Sobol. Each is a function of the space and the seed alone, so a
// restart, or a higher run_cap, goes over the same configurations first.
import { canonicalJson } from "../../support/json.js";
import { Random } from "../../support/random.js";
import type { Params } from "../../task/task.js";
import type { Axis, Point } from "../axis.js";
import type { Domain } from "../domain.js";
import { MAX_TRIALS } from "../space.js";
import { SOBOL_DIMENSIONS, sobolCoordinate } from "./sobol.js";

/** After this many repeats in a row, little of the space is left. */
const PATIENCE = 1000;

/** The last parameter varies fastest. */
function gridPoint(domain: Domain, index: number): Params {
  const { blocks } = domain;
  const point: Point = [];
  for (let block = blocks.length - 1, rest = index; block >= 0; block--) {
    blocks[block].fill(point, rest % blocks[block].size);
    rest = Math.floor(rest / blocks[block].size);
  }
  return domain.paramsOf(point);
}

/** The first `count` points, in order or shuffled. */
export function* grid(domain: Domain, count: number, shuffleSeed?: number): Generator<Params> {
  const indices = Array.from({ length: count }, (_, index) => index);
  const order = shuffleSeed === undefined ? indices : new Random(shuffleSeed, "grid").shuffled(indices);
  for (const index of order) yield gridPoint(domain, index);
}

/** Draws without repeats. A finite space is covered to its last point. */
function* distinct(domain: Domain, seed: number, shares: ((index: number) => number)[]): Generator<Params> {
  const { size, blocks } = domain;
  const seen = new Set<string>();
  const isNew = (params: Params): boolean => seen.size < seen.add(canonicalJson(params)).size;
  // A block whose constraints refuse a draw goes further along the sequence by itself.
  const indices = blocks.map(() => 0);
  for (let repeats = 0; seen.size < size && repeats < PATIENCE; ) {
    const point: Point = [];
    for (const [at, block] of blocks.entries()) {
      indices[at] += 1 + block.draw(point, (axis, refused) => shares[axis](indices[at] + refused));
    }
    const params = domain.paramsOf(point);
    repeats = isNew(params) ? 0 : repeats + 1;
    if (repeats === 0) yield params;
  }
  if (seen.size === size || size > MAX_TRIALS) return;
  for (const params of grid(domain, size, seed)) if (isNew(params)) yield params;
}

/** A stream for each parameter, so that editing one leaves the draws of the others alone. */
function independentShares({ path }: Axis, seed: number): () => number {
  const stream = new Random(seed, "random", ...path);
  return () => stream.uniform();
}

export function random(domain: Domain, seed: number): Generator<Params> {
  const shares = domain.parameters.map((axis) => independentShares(axis, seed));
  return distinct(domain, seed, shares);
}

export function sobol(domain: Domain, seed: number): Generator<Params> {
  const varying = domain.parameters.filter(({ size }) => size > 1).slice(0, SOBOL_DIMENSIONS);
  const shares = domain.parameters.map((axis) =>
    varying.includes(axis)
      ? sobolCoordinate(varying.indexOf(axis), new Random(seed, "sobol", ...axis.path))
      : independentShares(axis, seed),
  );
  return distinct(domain, seed, shares);
}

/** The sequence with `first` moved to its front. */
export function* startingWith(first: Params[], sequence: Generator<Params>): Generator<Params> {
  yield* first;
  const keys = new Set(first.map(canonicalJson));
  for (const params of sequence) if (keys.size === 0 || !keys.has(canonicalJson(params))) yield params;
}
