// What a configuration is likely to take to train, by a Gaussian process over the logarithms of the times so far.
import type { Configuration } from "../../configuration.js";
import type { Attempt } from "../../sampler.js";
import { inputOf, type Observations, type Position } from "../observations.js";
import { fit, GaussianProcess } from "./process.js";

const LEAST_TIMED = 5;
const MODELLED = 40;
const FITTING_STEPS = 6;
/** Gain for each second (Snoek et al., 2012) would keep a search among cheap configurations that are only fair. */
const POWER = 0.5;

/** What to divide a configuration's expected gain by. It is 1 unless the sweep has a budget of time. */
export function costsOf(observations: Observations, history: readonly Attempt[]): (position: Position) => number {
  const timed = (history.slice(-10 * MODELLED) as Configuration[]).filter(({ seconds }) => seconds).slice(-MODELLED);
  if (timed.length < LEAST_TIMED) return () => 1;
  const ordered = observations.axes.map((axis) => axis.ordered);
  const inputs = timed.map((attempt) => inputOf(observations.positionOf(attempt), ordered));
  const logs = timed.map(({ seconds = 1 }) => Math.log(seconds));
  const model = new GaussianProcess(ordered, fit(ordered, inputs, logs, FITTING_STEPS, false), inputs, logs);
  return (position) => Math.exp(POWER * model.warp.undo(model.predict(inputOf(position, ordered)).mean));
}
