// How much a configuration is expected to improve on the results so far, by a Gaussian process for each objective.
// With one objective that is the expected improvement; with several, the expected gain in hypervolume.
import { bestByFronts, paretoFront } from "../../../scoring/pareto.js";
import type { Attempt } from "../../sampler.js";
import { median, normalCdf, normalPdf } from "../../statistics.js";
import { inputOf, type Observations, type Position, STARTUP_RESULTS } from "../observations.js";
import { costsOf } from "./cost.js";
import { fit, GaussianProcess, type Input } from "./process.js";

/** With three or more objectives, the boxes could grow as a power of the front's size. */
const MAX_BOXES = 100;
/** How far beyond the front's ends a result still counts, as a share of its extent. This lets it grow outwards. */
const MARGIN = 0.3;

/** What bounds the cost of a model. */
export interface Effort {
  /** The most results that it is built from: the best for one half, and the latest. */
  results: number;
  /** The most of those that its hyperparameters are fitted to, and the steps of that fit. */
  fitted: number;
  steps: number;
}

interface Box {
  lower: number[];
  upper: number[];
}

/** A failure counts as the worst result. One that was pruned counts as its loss then, but never as a good one. */
function lossesOf(attempts: Attempt[], objective: number): number[] {
  const completed = attempts.flatMap(({ losses }) => losses?.[objective] ?? []);
  const middling = completed.length > 0 ? median(completed) : -Infinity;
  const known = attempts.map(
    ({ losses, stopped }) => losses?.[objective] ?? (stopped && Math.max(middling, stopped.loss)),
  );
  const worst = Math.max(...known.filter((loss) => loss !== undefined));
  return known.map((loss) => loss ?? worst);
}

/** Boxes that together make up what lies below `reference` and is not dominated by the front. */
function openBoxes(front: number[][], reference: number[]): Box[] {
  let boxes: Box[] = [{ lower: reference.map(() => -Infinity), upper: reference }];
  for (const point of front) {
    if (boxes.length >= MAX_BOXES) break;
    boxes = boxes.flatMap((box) => {
      if (point.some((loss, at) => loss >= box.upper[at])) return [box];
      // The part that beats the point on the first objective, then what is left that does on the second, and so on.
      const parts = point.map((loss, at) => ({
        lower: box.lower.map((bound, earlier) => (earlier < at ? Math.max(bound, point[earlier]) : bound)),
        upper: box.upper.with(at, loss),
      }));
      return parts.filter(({ lower, upper }, at) => lower[at] < upper[at]);
    });
  }
  return boxes;
}

/** No gain counts beyond `limits`. */
function hypervolumeGain(models: GaussianProcess[], points: number[][], limits: number[]): (input: Input) => number {
  const front = paretoFront(points, (point) => point);
  const reference = models.map((_, at) => {
    const losses = front.map((point) => point[at]);
    const most = Math.max(...losses);
    // A front of one point has no extent.
    const margin = MARGIN * (most - Math.min(...losses)) || median(points.map((point) => point[at])) - most || 1;
    return Math.min(most + margin, limits[at] ?? Infinity);
  });
  const boxes = openBoxes(
    bestByFronts(front, (point) => point, MAX_BOXES),
    reference,
  );
  const edges = models.map((_, at) => [...new Set(boxes.flatMap(({ lower, upper }) => [lower[at], upper[at]]))]);
  const corners = boxes.map(({ lower, upper }) =>
    edges.map((list, at) => [list.indexOf(lower[at]), list.indexOf(upper[at])]),
  );
  // The objectives are independent, so a box's expected gain is the product of those along its sides.
  return (input) => {
    const shortfalls = models.map((model, at) => {
      const prediction = model.predict(input);
      return edges[at].map((edge) => model.warp.shortfall(prediction, edge));
    });
    return corners.reduce(
      (sum, sides) =>
        sum + sides.reduce((gain, [low, high], at) => gain * (shortfalls[at][high] - shortfalls[at][low]), 1),
      0,
    );
  };
}

/**
 * A front often ends in useless results, such as a network too small to learn, and their distance would dwarf the
 * differences among the good ones. So every other proposal must beat the median of the first draws on all objectives.
 */
function limitsFor(history: readonly Attempt[]): number[] {
  const first = history.slice(0, STARTUP_RESULTS).flatMap(({ losses }) => (losses ? [losses] : []));
  if (history.length % 2 === 0 || first.length === 0) return [];
  return first[0].map((_, at) => median(first.map((losses) => losses[at])));
}

export function improvementOn(model: GaussianProcess, best: number): (input: Input) => number {
  return (input) => {
    const { mean, deviation } = model.predict(input);
    const z = (best - mean) / deviation;
    return deviation * (normalPdf(z) + z * normalCdf(z));
  };
}

/** A running configuration is taken to end as predicted (Ginsbourger et al., 2010), which keeps workers apart. */
export function expectedImprovement(
  observations: Observations,
  history: readonly Attempt[],
  effort: Effort,
): (position: Position) => number {
  const ordered = observations.axes.map((axis) => axis.ordered);
  const inputsOf = (attempts: Attempt[]): Input[] =>
    attempts.map((attempt) => inputOf(observations.positionOf(attempt), ordered));
  const [fitted, modelled] = [
    observations.sample(history, effort.fitted),
    observations.sample(history, effort.results),
  ];
  const inputs = inputsOf(modelled);
  const running = inputsOf(history.slice(-effort.results).filter(({ state }) => state === "running"));
  const models = Array.from({ length: observations.objectives }, (_, objective) => {
    const hyperparameters = fit(ordered, inputsOf(fitted), lossesOf(fitted, objective), effort.steps);
    const model = new GaussianProcess(ordered, hyperparameters, inputs, lossesOf(modelled, objective));
    for (const input of running) model.assume(input);
    return model;
  });
  const all = [...inputs, ...running];
  const means = (input: Input): number[] => models.map((model) => model.predict(input).mean);
  const predicted = (input: Input): number[] => means(input).map((mean, at) => models[at].warp.undo(mean));
  // The mark to beat is the model's best mean, and not one lucky run. A front is made of the results themselves, since
  // the means would turn a tie, such as two networks of one size, into a trade-off.
  const gain =
    models.length === 1
      ? improvementOn(models[0], Math.min(...all.flatMap(means)))
      : hypervolumeGain(
          models,
          all.map((input, at) => modelled[at]?.losses ?? predicted(input)),
          limitsFor(history),
        );
  const costAt = costsOf(observations, history);
  return (position) => gain(inputOf(position, ordered)) / costAt(position);
}
