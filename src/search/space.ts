import type { Json } from "../support/json.js";

/** The most trials, seeds included, that one experiment may plan: as many as fit in Node's default heap. */
export const MAX_TRIALS = 500_000;

/** Distinct values, equally likely unless `probabilities` says otherwise. */
export interface Choices {
  values: Json[];
  probabilities?: number[];
}

/** Bounds are values, never exponents. With `q`, a draw is rounded to a multiple of it. */
export type Distribution = (
  | { distribution: "int_uniform"; min: number; max: number }
  | { distribution: "uniform" | "log_uniform"; min: number; max: number; q?: number }
  | { distribution: "normal" | "log_normal"; mu: number; sigma: number; q?: number }
  | { distribution: "beta"; a: number; b: number; q?: number }
) & {
  /** Whether a draw that happens to be whole is still a float, as in `1.0`. */
  float?: boolean;
};

export type Dimension = Choices | Distribution;

/** The values that each parameter may take. A group's value is an object of its own parameters. */
export interface Space {
  [name: string]: Dimension | { parameters: Space };
}

/** A parameter that is no group, under its dotted name. */
export interface Leaf {
  name: string;
  path: string[];
  dimension: Dimension;
}

export function leavesOf(space: Space, above: string[] = []): Leaf[] {
  return Object.entries(space).flatMap(([key, dimension]) => {
    const path = [...above, key];
    return "parameters" in dimension ? leavesOf(dimension.parameters, path) : { name: path.join("."), path, dimension };
  });
}
