// The part of an LSTM that goes step by step: one launch where the weights fit in registers, and else two a step.
import { type Tensor, tf } from "../../../library.js";
import { THREADS } from "../card/machine-code.js";
import { Kernel } from "../kernel.js";
import { addressIfAny, addressOf, tensors, withUploaded } from "../tensors.js";
import { type Matrix, multiply } from "./product.js";
import { scatterRows, takeRows } from "./rows.js";
import type { TeamPlan } from "./team-plan.js";
import { jobsOf, launchTeams, planTeams } from "./teams.js";

const [wideForward, wideBackward] = [new Kernel("wide-lstm-forward"), new Kernel("wide-lstm-backward")];

type Addresses<Name extends string> = Record<Name, number>;

/** The addresses are those of kernels/cuda/lstm-forward.cu and lstm-backward.cu. `weights` is a batch of directions. */
export interface Recurrence {
  forward(weights: Matrix, trace: Addresses<"gates" | "states" | "cells" | "earlierStates">, start?: Tensor): void;
  /** Gives the gradient at the start, if asked. */
  backward(
    weights: Matrix,
    trace: Addresses<"gates" | "cells" | "atStates" | "atGates">,
    hasStart: boolean,
  ): Tensor | undefined;
}

function inRegisters(sizes: TeamPlan, lengths: number[], directions: number): Recurrence {
  const launch = (file: string, vectors: number, { address, step }: Matrix, args: object): void =>
    launchTeams({ file, sizes, lengths, directions, vectors }, () => ({
      recurrent: address,
      recurrentStep: step,
      ...args,
    }));
  return {
    forward: (weights, trace, start) => launch("lstm-forward", 1, weights, { ...trace, start: addressIfAny(start) }),
    backward(weights, trace, hasStart) {
      const atStart = hasStart ? tensors.empty([lengths.length, sizes.HIDDEN]) : undefined;
      launch("lstm-backward", 4, weights, { ...trace, atStart: addressIfAny(atStart) });
      return atStart;
    },
  };
}

/** Sequences stand longest first, so those that are still going at a step are the first rows of its product. */
function stepByStep(hidden: number, lengths: number[], directions: number): Recurrence {
  const [jobCount, jobs] = [lengths.length, jobsOf(lengths, lengths.length)];
  const order = Int32Array.from(lengths, (_, job) => jobs[3 * job]);
  const steps = Array.from({ length: lengths[order[0]] }, (_, step) => {
    const going = lengths.filter((length) => length > step).length;
    const grid = { x: Math.ceil((going * hidden) / THREADS), y: directions };
    return { grid, shape: { rows: going, batch: directions }, args: { jobCount, step, count: going * hidden, hidden } };
  });
  const zeros = (columns: number): Tensor => tf.fill([directions * jobCount, columns], 0);
  const batchOf = (lanes: Tensor): Matrix => {
    return { address: addressOf(lanes), stride: lanes.shape[1] as number, step: lanes.size / directions };
  };
  return {
    forward(right, trace, start) {
      const [left, result] = [start ? takeRows(start, order) : zeros(hidden), zeros(4 * hidden)].map(batchOf);
      withUploaded([jobs], ([at]) => {
        for (const { grid, shape, args } of steps) {
          multiply({ ...shape, left, right, result, columns: 4 * hidden, depth: hidden });
          wideForward.launch(grid, {
            ...args,
            ...trace,
            jobs: at,
            recurrentTerms: result.address,
            carried: left.address,
          });
        }
      });
    },
    backward(weights, trace, hasStart) {
      const atCarried = zeros(hidden);
      const [left, result] = [zeros(4 * hidden), atCarried].map(batchOf);
      const lanes = { fromLater: result.address, atCells: addressOf(zeros(hidden)), atTerms: left.address };
      withUploaded([jobs], ([at]) => {
        for (const { grid, shape, args } of steps.toReversed()) {
          wideBackward.launch(grid, { ...args, ...trace, ...lanes, jobs: at });
          multiply({
            ...shape,
            left,
            right: { ...weights, transposed: true },
            result,
            columns: hidden,
            depth: 4 * hidden,
          });
        }
      });
      return hasStart ? scatterRows(atCarried, order, jobCount) : undefined;
    },
  };
}

export function recurrenceFor(hidden: number, lengths: number[], directions: number): Recurrence {
  const plan = planTeams(hidden, directions);
  return plan ? inRegisters(plan, lengths, directions) : stepByStep(hidden, lengths, directions);
}
