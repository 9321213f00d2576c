// A Gaussian process over the unit cube (Rasmussen and Williams, 2006), with a Matérn 5/2 kernel and a length scale
// for each parameter. Two categories are at distance 0 or 1.
//
// Losses are seldom Gaussian: a few runs diverge, and the good ones differ in the third decimal. So the process models
// log(loss − floor), and the floor is fitted with the kernel (a warped process, Snelson et al., 2003). Far below the
// best loss, the floor leaves the losses as they are; close to it, it stretches the differences among the best.
import { mean, median, normalCdf } from "../../statistics.js";
import { appendRow, dot, invert, solveLower, solveUpper, type Triangle } from "./cholesky.js";

/**
 * Normal priors on the logs of the hyperparameters, as [mean, standard deviation]. Those of the weights are for one
 * axis alone: with more axes, each is expected to matter less.
 */
const PRIORS = { signal: [0.3, 1], noise: [-7, 3], gap: [0, 2], ordered: [1.8, 1.5], category: [0, 1.5] };
const NO_WARP = [7, 0];
const LEAST_NOISE = 1e-6;
/** The likelihood grows without bound as the floor nears the best loss. */
const LEAST_LOG_GAP = -5;

/** A configuration's share along each axis. */
export type Input = readonly number[];

/** Of the warped loss. */
export interface Prediction {
  mean: number;
  deviation: number;
}

export interface Hyperparameters {
  /** By axis, one over the squared length scale. */
  weights: number[];
  /** The variances of the function and of the noise, where that of the warped losses is 1. */
  signal: number;
  noise: number;
  /** The floor's distance below the best loss, in units of the median loss's distance above it. */
  gap: number;
}

class Warp {
  readonly floor: number;
  private readonly centre: number;
  private readonly scale: number;
  /** The log of the product of the warp's slopes at the losses. */
  readonly logSlopes: number;

  constructor(losses: number[], gap: number) {
    const least = Math.min(...losses);
    const worse = losses.filter((loss) => loss > least);
    const spread = worse.length > 0 ? median(worse) - least : 1;
    this.floor = least - Math.max(gap * spread, 1e-14 * Math.abs(least));
    const logs = losses.map((loss) => Math.log(loss - this.floor));
    this.centre = mean(logs);
    this.scale = Math.sqrt(mean(logs.map((log) => (log - this.centre) ** 2))) || 1;
    this.logSlopes = -losses.length * (this.centre + Math.log(this.scale));
  }

  apply(loss: number): number {
    return loss > this.floor ? (Math.log(loss - this.floor) - this.centre) / this.scale : -Infinity;
  }

  undo(warped: number): number {
    return this.floor + Math.exp(this.centre + this.scale * warped);
  }

  /** The expected amount by which a loss with this prediction falls below `limit`: that of a log-normal variable. */
  shortfall({ mean, deviation }: Prediction, limit: number): number {
    if (limit <= this.floor) return 0;
    const z = (this.apply(limit) - mean) / deviation;
    const sigma = this.scale * deviation;
    return (
      (limit - this.floor) * Math.max(0, normalCdf(z) - Math.exp(sigma * (sigma / 2 - z)) * normalCdf(z - sigma) || 0)
    );
  }
}

function squaredGap(a: number, b: number, ordered: boolean): number {
  if (ordered) return (a - b) * (a - b);
  return a === b ? 0 : 1;
}

/** `r` is √5 times the scaled distance. */
function matern(r: number): number {
  return (1 + r + (r * r) / 3) * Math.exp(-r);
}

/** The marginal likelihood of some results, as a function of the logs of the hyperparameters. */
class Likelihood {
  /** By pair of inputs and axis. */
  private readonly gaps: Float64Array;
  /** By pair: the kernel, and its derivative by the squared distance. */
  private readonly kernels: Float64Array;
  private readonly slopes: Float64Array;
  private readonly rows: Triangle;
  private readonly inverse: Triangle;

  constructor(
    private readonly ordered: boolean[],
    inputs: Input[],
    private readonly losses: number[],
  ) {
    const pairs = (inputs.length * (inputs.length - 1)) / 2;
    this.gaps = new Float64Array(pairs * ordered.length);
    for (let i = 0, at = 0; i < inputs.length; i++) {
      for (let j = 0; j < i; j++) {
        for (let axis = 0; axis < ordered.length; axis++) {
          this.gaps[at++] = squaredGap(inputs[i][axis], inputs[j][axis], ordered[axis]);
        }
      }
    }
    [this.kernels, this.slopes] = [new Float64Array(pairs), new Float64Array(pairs)];
    this.rows = inputs.map((_, i) => new Float64Array(i + 1));
    this.inverse = inputs.map((_, i) => new Float64Array(i + 1));
  }

  /** Equation 5.9 of Rasmussen and Williams, in the order of `unpack`. */
  gradient({ weights, signal, noise, gap }: Hyperparameters): number[] {
    const { gaps, kernels, slopes, inverse, losses } = this;
    const axes = this.ordered.length;
    const factor: Triangle = [];
    for (let i = 0, pair = 0; i < losses.length; i++) {
      const row = this.rows[i];
      for (let j = 0; j < i; j++, pair++) {
        let squared = 0;
        for (let axis = 0; axis < axes; axis++) squared += weights[axis] * gaps[pair * axes + axis];
        const r = Math.sqrt(5 * squared);
        const decay = signal * Math.exp(-r);
        row[j] = kernels[pair] = (1 + r + (r * r) / 3) * decay;
        slopes[pair] = (-5 / 6) * (1 + r) * decay;
      }
      row[i] = signal + noise;
      appendRow(factor, row);
    }
    invert(factor, inverse);

    const fitAt = (warp: Warp): { fit: number; solved: Float64Array } => {
      const solved = residuals(
        factor,
        losses.map((loss) => warp.apply(loss)),
      ).solved;
      return { fit: warp.logSlopes - dot(solved, solved) / 2, solved };
    };
    const here = fitAt(new Warp(losses, gap));
    const byGap = (fitAt(new Warp(losses, gap * Math.exp(1e-3))).fit - here.fit) / 1e-3;
    const alpha = solveUpper(factor, here.solved);
    const byWeight = new Float64Array(axes);
    let [byKernel, byDiagonal] = [0, 0];
    for (let i = 0, pair = 0; i < losses.length; i++) {
      for (let j = 0; j < i; j++, pair++) {
        const misfit = alpha[i] * alpha[j] - inverse[i][j];
        const slope = misfit * slopes[pair];
        byKernel += misfit * kernels[pair];
        for (let axis = 0; axis < axes; axis++) byWeight[axis] += slope * gaps[pair * axes + axis];
      }
      byDiagonal += (alpha[i] * alpha[i] - inverse[i][i]) / 2;
    }
    const byWeights = weights.map((weight, axis) => weight * byWeight[axis]);
    return [byKernel + signal * byDiagonal, noise * byDiagonal, byGap, ...byWeights];
  }
}

/** The constant mean by generalized least squares, which a cluster of good results cannot drag down; and the rest. */
function residuals(factor: Triangle, targets: number[]): { level: number; solved: Float64Array } {
  const ones = solveLower(factor, new Float64Array(targets.length).fill(1));
  const solved = solveLower(factor, new Float64Array(targets));
  const level = dot(ones, solved) / dot(ones, ones);
  for (let at = 0; at < solved.length; at++) solved[at] -= level * ones[at];
  return { level, solved };
}

function unpack(logs: number[]): Hyperparameters {
  const [signal, noise, gap, ...weights] = logs.map(Math.exp);
  return { signal, noise: noise + LEAST_NOISE, gap, weights };
}

/** The most probable hyperparameters, by Rprop (Riedmiller and Braun, 1993), which needs no line search. */
export function fit(
  ordered: boolean[],
  inputs: Input[],
  losses: number[],
  steps: number,
  warps = true,
): Hyperparameters {
  const likelihood = new Likelihood(ordered, inputs, losses);
  const weights = ordered
    .map((isOrdered) => (isOrdered ? PRIORS.ordered : PRIORS.category))
    .map(([centre, deviation]) => [centre - Math.log(ordered.length), deviation]);
  const priors = [PRIORS.signal, PRIORS.noise, warps ? PRIORS.gap : NO_WARP, ...weights];
  const logs = priors.map(([centre]) => centre);
  const strides = priors.map(([, deviation]) => 0.4 * deviation);
  const signs = priors.map(() => 0);
  for (let step = 0; step < steps; step++) {
    for (const [at, slope] of likelihood.gradient(unpack(logs)).entries()) {
      const [centre, deviation] = priors[at];
      const sign = Math.sign(slope - (logs[at] - centre) / deviation ** 2) || 0;
      if (signs[at] !== 0) strides[at] *= sign === signs[at] ? 1.2 : 0.5;
      signs[at] = sign;
      logs[at] += sign * strides[at];
    }
    logs[2] = Math.max(logs[2], LEAST_LOG_GAP);
  }
  return unpack(logs);
}

export class GaussianProcess {
  readonly warp: Warp;
  private readonly inputs: Input[] = [];
  private readonly factor: Triangle = [];
  private readonly level: number;
  /** The warped losses less `level`, solved by the factor. */
  private readonly solved: Float64Array;
  private scratch = new Float64Array(0);

  constructor(
    private readonly ordered: boolean[],
    private readonly hyperparameters: Hyperparameters,
    inputs: Input[],
    losses: number[],
  ) {
    this.warp = new Warp(losses, hyperparameters.gap);
    for (const input of inputs) this.assume(input, hyperparameters.noise);
    const targets = losses.map((loss) => this.warp.apply(loss));
    ({ level: this.level, solved: this.solved } = residuals(this.factor, targets));
  }

  /** Takes it that the loss at `input` is as predicted: the mean stays, and the uncertainty around it shrinks. */
  assume(input: Input, noise: number = LEAST_NOISE): void {
    const row = this.covariances(input, new Float64Array(this.inputs.length + 1));
    row[this.inputs.length] = this.hyperparameters.signal + noise;
    appendRow(this.factor, row);
    this.inputs.push(input);
  }

  predict(input: Input): Prediction {
    if (this.scratch.length !== this.inputs.length) this.scratch = new Float64Array(this.inputs.length);
    const solved = solveLower(this.factor, this.covariances(input, this.scratch));
    const variance = this.hyperparameters.signal - dot(solved, solved);
    return { mean: this.level + dot(this.solved, solved), deviation: Math.sqrt(Math.max(1e-12, variance)) };
  }

  private covariances(input: Input, into: Float64Array): Float64Array {
    const { ordered, inputs } = this;
    const { weights, signal } = this.hyperparameters;
    for (let at = 0; at < inputs.length; at++) {
      const other = inputs[at];
      let squared = 0;
      for (let axis = 0; axis < ordered.length; axis++) {
        squared += weights[axis] * squaredGap(input[axis], other[axis], ordered[axis]);
      }
      into[at] = signal * matern(Math.sqrt(5 * squared));
    }
    return into;
  }
}
