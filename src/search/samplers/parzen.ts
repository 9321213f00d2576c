// A mixture of product kernels in the unit cube, one kernel a configuration, with the uniform prior as one more part.
// Along a parameter that its configuration does not have, a kernel is the prior too.
import type { Random } from "../../support/random.js";
import type { Axis } from "../axis.js";
import { normalCdf } from "../statistics.js";
import type { Site } from "./survey.js";

export interface Smoothing {
  /** The standard deviation of the kernel along each ordered axis. */
  bandwidths: number[];
  /** On an axis of categories, the chance that a kernel draws from the prior instead of keeping its own. */
  mutation: number;
}

export class Parzen {
  private readonly weights: number[];
  /** By kernel and axis. A discrete value's kernel is wide enough to reach its neighbours. */
  private readonly deviations: number[][];
  /** By kernel and axis, the log of the density at the centre, given the mass that the cube cuts off. */
  private readonly logPeaks: number[][];

  /** `weights` are relative; the prior counts as much as an average kernel. */
  constructor(
    private readonly axes: Axis[],
    private readonly centres: Site[],
    weights: number[],
    private readonly smoothing: Smoothing,
  ) {
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    this.weights = weights.map((weight) => (weight / total) * (1 - this.priorWeight));
    const { bandwidths, mutation } = smoothing;
    this.deviations = centres.map(({ cells }) =>
      cells.map((cell, axis) => Math.max(bandwidths[axis], cell ? (cell[1] - cell[0]) / 2 : 0)),
    );
    this.logPeaks = centres.map(({ cells, shares }, kernel) =>
      cells.map((cell, axis) => {
        if (!cell) return 0;
        if (!axes[axis].ordered) return Math.log(mutation + (1 - mutation) / (cell[1] - cell[0]));
        const deviation = this.deviations[kernel][axis];
        const inside = 1 - normalCdf((shares[axis] - 1) / deviation) - normalCdf(-shares[axis] / deviation);
        return -Math.log(inside * deviation * Math.sqrt(2 * Math.PI));
      }),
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
      if (!this.centres[kernel]?.cells[axis]) return random.uniform();
      const centre = this.centres[kernel].shares[axis];
      if (!ordered) return random.uniform() < this.smoothing.mutation ? random.uniform() : centre;
      for (;;) {
        const share = centre + this.deviations[kernel][axis] * random.normal();
        if (share >= 0 && share <= 1) return share;
      }
    });
  }

  logDensity({ shares }: Site): number {
    const logOther = Math.log(this.smoothing.mutation);
    const terms = this.centres.map((centre, kernel) => {
      const [logPeaks, deviations] = [this.logPeaks[kernel], this.deviations[kernel]];
      let term = Math.log(this.weights[kernel]);
      for (let axis = 0; axis < shares.length; axis++) {
        const offset = (shares[axis] - centre.shares[axis]) / deviations[axis];
        if (Number.isNaN(offset)) continue;
        if (this.axes[axis].ordered) term += logPeaks[axis] - (offset * offset) / 2;
        else term += offset === 0 ? logPeaks[axis] : logOther;
      }
      return term;
    });
    terms.push(Math.log(this.priorWeight));
    const largest = Math.max(...terms);
    return largest + Math.log(terms.reduce((sum, term) => sum + Math.exp(term - largest), 0));
  }
}
