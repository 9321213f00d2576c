// A mixture of product kernels in the unit cube, one kernel a configuration, with the uniform prior as one more part.
import jStat from "jstat";
import type { Random } from "../support/random.js";
import type { Axis, Cell } from "./axis.js";

export interface Smoothing {
  /** The standard deviation of the kernel along each ordered axis. */
  bandwidths: number[];
  /** On an axis of categories, the chance that a kernel draws from the prior instead of keeping its own. */
  mutation: number;
}

export function middle([low, high]: Cell): number {
  return (low + high) / 2;
}

export class Parzen {
  private readonly weights: number[];
  /** By kernel and axis. A discrete value's kernel is wide enough to reach its neighbours. */
  private readonly deviations: number[][];
  /** The log of each kernel's weight over the mass that the cube leaves it. */
  private readonly logScales: number[];

  /** `weights` are relative; the prior counts as much as an average kernel. */
  constructor(
    private readonly axes: Axis[],
    private readonly centres: Cell[][],
    weights: number[],
    private readonly smoothing: Smoothing,
  ) {
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    this.weights = weights.map((weight) => (weight / total) * (1 - this.priorWeight));
    this.deviations = centres.map((cells) =>
      cells.map(([low, high], axis) => Math.max(smoothing.bandwidths[axis], (high - low) / 2)),
    );
    this.logScales = centres.map((cells, kernel) =>
      cells.reduce((sum, cell, axis) => {
        if (!axes[axis].ordered) return sum;
        const deviation = this.deviations[kernel][axis];
        const inside = jStat.normal.cdf(1, middle(cell), deviation) - jStat.normal.cdf(0, middle(cell), deviation);
        return sum - Math.log(inside * deviation * Math.sqrt(2 * Math.PI));
      }, Math.log(this.weights[kernel])),
    );
  }

  private get priorWeight(): number {
    return 1 / (this.centres.length + 1);
  }

  /** A share for each axis. */
  sample(random: Random): number[] {
    let rest = random.uniform();
    const kernel = this.weights.findIndex((weight) => {
      rest -= weight;
      return rest < 0;
    });
    return this.axes.map(({ ordered }, axis) => {
      if (kernel < 0) return random.uniform();
      const centre = middle(this.centres[kernel][axis]);
      if (!ordered) return random.uniform() < this.smoothing.mutation ? random.uniform() : centre;
      for (;;) {
        const share = centre + this.deviations[kernel][axis] * random.normal();
        if (share >= 0 && share <= 1) return share;
      }
    });
  }

  logDensity(point: Cell[]): number {
    const { mutation } = this.smoothing;
    const shares = point.map(middle);
    const [logSame, logOther] = [
      point.map(([low, high]) => Math.log(mutation + (1 - mutation) / (high - low))),
      Math.log(mutation),
    ];
    const terms = this.centres.map((cells, kernel) => {
      let term = this.logScales[kernel];
      for (let axis = 0; axis < cells.length; axis++) {
        const offset = shares[axis] - middle(cells[axis]);
        if (this.axes[axis].ordered) term -= (offset / this.deviations[kernel][axis]) ** 2 / 2;
        else term += offset === 0 ? logSame[axis] : logOther;
      }
      return term;
    });
    terms.push(Math.log(this.priorWeight));
    const largest = Math.max(...terms);
    return largest + Math.log(terms.reduce((sum, term) => sum + Math.exp(term - largest), 0));
  }
}
