// A Gaussian process over the ranks of results. Ranks need no common scale, so it can learn from curves of any length
// and from other sweeps. The best ranks are stretched apart, since early in training most configurations tie.
import { fit, GaussianProcess, type Hyperparameters, type Input } from "./gp/process.js";

/** The most results that a model is built from, and that its hyperparameters are fitted to. */
const MODELLED = 80;
const FITTED = 48;
const FITTING_STEPS = 10;

/** At most `count` of the inputs, with their targets: the best for one half, and an even spread of the rest. */
function sample(ranked: Input[], count: number): [inputs: Input[], targets: number[]] {
  const half = count / 2;
  const places = Array.from({ length: Math.min(count, ranked.length) }, (_, at) =>
    at < half || ranked.length <= count ? at : Math.floor(half + ((at - half) * (ranked.length - half)) / half),
  );
  return [places.map((place) => ranked[place]), places.map((place) => -Math.sqrt(ranked.length / (place + 0.5)))];
}

/** `ranked` has the best first. */
export function fitRanks(ordered: boolean[], ranked: Input[]): Hyperparameters {
  return fit(ordered, ...sample(ranked, FITTED), FITTING_STEPS, false);
}

export function modelRanks(ordered: boolean[], ranked: Input[], fitted: Hyperparameters): GaussianProcess {
  return new GaussianProcess(ordered, fitted, ...sample(ranked, MODELLED));
}
