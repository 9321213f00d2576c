// The samplers that need no results: grid, random and Sobol. Each is a function of the space and the seed alone, so a
// restart, or a higher run_cap, goes over the same configurations first.
import { canonicalJson } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Params } from "../task/task.js";
import { type Axis, assemble, sizeOf } from "./axis.js";
import { SOBOL_DIMENSIONS, sobolCoordinate } from "./sobol.js";
import { MAX_TRIALS } from "./space.js";

/** After this many repeats in a row, little of the space is left. */
const PATIENCE = 1000;

/** The last parameter varies fastest. */
function gridPoint(axes: Axis[], index: number): Params {
  const positions = new Array<number>(axes.length);
  for (let axis = axes.length - 1, rest = index; axis >= 0; axis--) {
    positions[axis] = rest % axes[axis].size;
    rest = Math.floor(rest / axes[axis].size);
  }
  return assemble(axes, (axis, at) => axis.at(positions[at]));
}

/** The first `count` points, in order or shuffled. */
export function* grid(axes: Axis[], count: number, shuffleSeed?: number): Generator<Params> {
  const indices = Array.from({ length: count }, (_, index) => index);
  const order = shuffleSeed === undefined ? indices : new Random(shuffleSeed, "grid").shuffled(indices);
  for (const index of order) yield gridPoint(axes, index);
}

/** Draws without repeats. A finite space is covered to its last point. */
function* distinct(axes: Axis[], seed: number, shares: ((index: number) => number)[]): Generator<Params> {
  const size = sizeOf(axes);
  const seen = new Set<string>();
  const isNew = (params: Params): boolean => seen.size < seen.add(canonicalJson(params)).size;
  for (let index = 0, repeats = 0; seen.size < size && repeats < PATIENCE; index++) {
    const params = assemble(axes, (axis, at) => axis.quantile(shares[at](index)));
    repeats = isNew(params) ? 0 : repeats + 1;
    if (repeats === 0) yield params;
  }
  if (seen.size === size || size > MAX_TRIALS) return;
  for (const params of grid(axes, size, seed)) if (isNew(params)) yield params;
}

/** A stream for each parameter, so that editing one leaves the draws of the others alone. */
function independentShares({ path }: Axis, seed: number): () => number {
  const stream = new Random(seed, "random", ...path);
  return () => stream.uniform();
}

export function random(axes: Axis[], seed: number): Generator<Params> {
  return distinct(
    axes,
    seed,
    axes.map((axis) => independentShares(axis, seed)),
  );
}

export function sobol(axes: Axis[], seed: number): Generator<Params> {
  const varying = axes.filter(({ size }) => size > 1).slice(0, SOBOL_DIMENSIONS);
  const shares = axes.map((axis) =>
    varying.includes(axis)
      ? sobolCoordinate(varying.indexOf(axis), new Random(seed, "sobol", ...axis.path))
      : independentShares(axis, seed),
  );
  return distinct(axes, seed, shares);
}
