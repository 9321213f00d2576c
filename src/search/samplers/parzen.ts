// A mixture of product kernels in the unit cube, one kernel a configuration, with the uniform prior as one more part.
// Along a parameter that its configuration does not have, a kernel is the prior too.
import type { Random } from "../../support/random.js";
import type { Axis } from "../axis.js";
import { normalCdf } from "../statistics.js";
import type { Position } from "./observations.js";

export interface Smoothing {
  /** The standard deviation of the kernel along each ordered axis. */
  bandwidths: number[];
  /** On an axis of categories, the chance that a kernel draws from the prior instead of keeping its own. */
  mutation: number;
}

/** A normal distribution's mass beyond this many standard deviations from its centre, on one side. */
function tail(deviations: number): number {
  return deviations > 4 ? 0 : normalCdf(-deviations);
}

export class Parzen {
  private readonly weights: number[];
  /** By kernel and axis. A discrete value's kernel is wide enough to reach its neighbours. */
  private readonly deviations: Float64Array;
  /** By kernel and axis, the log of the density at the centre, given the mass that the cube cuts off. */
  private readonly logPeaks: Float64Array;

  /** `weights` are relative; the prior counts as much as an average kernel. */
  constructor(
    private readonly axes: Axis[],
    private readonly centres: Position[],
    weights: number[],
    private readonly smoothing: Smoothing,
  ) {
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    this.weights = weights.map((weight) => (weight / total) * (1 - this.priorWeight));
    const { bandwidths, mutation } = smoothing;
    this.deviations = new Float64Array(centres.length * axes.length);
    this.logPeaks = new Float64Array(this.deviations.length);
    for (let kernel = 0, at = 0; kernel < centres.length; kernel++) {
      const { cells, shares } = centres[kernel];
      for (let axis = 0; axis < axes.length; axis++, at++) {
        const cell = cells[axis];
        if (!cell) continue;
        const width = cell[1] - cell[0];
        const deviation = Math.max(bandwidths[axis], width / 2);
        this.deviations[at] = deviation;
        if (axes[axis].ordered) {
          const inside = 1 - tail((1 - shares[axis]) / deviation) - tail(shares[axis] / deviation);
          this.logPeaks[at] = -Math.log(inside * deviation * Math.sqrt(2 * Math.PI));
        } else this.logPeaks[at] = Math.log(mutation + (1 - mutation) / width);
      }
    }
  }

  private get priorWeight(): number {
    return 1 / (this.centres.length + 1);
  }

  /** A share for each axis. One that falls outside the cube is drawn again or, with `clamps`, moved to its edge. */
  sample(random: Random, clamps: boolean): number[] {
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
        const share = centre + this.deviations[kernel * this.axes.length + axis] * random.normal();
        if (clamps || (share >= 0 && share <= 1)) return Math.min(1, Math.max(0, share));
      }
    });
  }

  logDensity({ shares }: Position): number {
    const { axes, centres, weights, deviations, logPeaks } = this;
    const logOther = Math.log(this.smoothing.mutation);
    let density = this.priorWeight;
    let logScale = 0;
    for (let kernel = 0, at = 0; kernel < centres.length; kernel++) {
      const centre = centres[kernel].shares;
      let term = 0;
      for (let axis = 0; axis < axes.length; axis++, at++) {
        const offset = (shares[axis] - centre[axis]) / deviations[at];
        if (Number.isNaN(offset)) continue;
        if (axes[axis].ordered) term += logPeaks[at] - (offset * offset) / 2;
        else term += offset === 0 ? logPeaks[at] : logOther;
      }
      // With many axes a term could overflow, so the sum is kept relative to the largest.
      if (term > logScale) {
        density *= Math.exp(logScale - term);
        logScale = term;
      }
      density += weights[kernel] * Math.exp(term - logScale);
    }
    return logScale + Math.log(density);
  }
}
