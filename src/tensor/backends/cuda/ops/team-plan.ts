// How many threads and blocks it takes to keep an LSTM's recurrent weights in registers: kernels/cuda/team.h.
import { WARP } from "../card/machine-code.js";

/** A thread holds four weights for each. */
const MOST_INPUTS_A_LANE = 25;
/** These leave each thread 128 and 168 registers. A team's blocks need more, for what they exchange. */
const [MOST_THREADS_ALONE, MOST_THREADS_IN_TEAM] = [512, 384];

export type TeamPlan = Record<"HIDDEN" | "PARTS" | "UNITS" | "TEAM" | "THREADS", number>;

/** Nothing where one unit's weights are too many for a warp. */
export function teamPlan(hidden: number): TeamPlan | undefined {
  const parts = [4, 8, 16, WARP].find((count) => hidden <= count * MOST_INPUTS_A_LANE);
  if (!parts) return undefined;
  const alone = hidden * parts <= MOST_THREADS_ALONE;
  const team = alone ? 1 : Math.ceil((hidden * parts) / MOST_THREADS_IN_TEAM);
  const units = Math.ceil(hidden / team);
  return { HIDDEN: hidden, PARTS: parts, UNITS: units, TEAM: team, THREADS: Math.ceil((units * parts) / WARP) * WARP };
}
