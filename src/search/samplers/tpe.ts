// The tree-structured Parzen estimator (Bergstra et al., 2011): model where the good configurations lie and where the
// rest do, draw from the first model, and keep the draw that most favours it. It departs from the paper in these ways:
// - Kernels span all parameters at once, so that parameters that act together are searched together.
// - Good configurations are weighted by rank, which the metric's scale and outliers cannot upset.
// - The bandwidth follows the spread of the good configurations, above a floor that falls as results come in.
// - Such a model soon settles on one valley, so some proposals draw one parameter afresh from its prior.
// - Running and failed configurations count among the rest (a "constant liar"), which keeps parallel workers apart.
// - With few results the ratio of the two models is a poor judge, so a Gaussian process picks among the draws at first.
// - The first draws are Sobol points, and no configuration is proposed twice.
import { Random } from "../../support/random.js";
import type { Attempt } from "../sampler.js";
import { mean } from "../statistics.js";
import { costsOf } from "./gp/cost.js";
import { type Effort, expectedImprovement } from "./gp/improvement.js";
import { ModelSampler, type Position } from "./observations.js";
import { Parzen, type Smoothing } from "./parzen.js";

/** While the history is shorter than `results`, the Gaussian process judges. Its cost grows as the cube of that. */
const EARLY: Effort = { results: 128, fitted: 64, steps: 10 };
const EARLY_CANDIDATES = 64;
const EARLY_FRESH_SHARE = 0.5;
const CANDIDATES = 24;
/** In a small space most draws have been tried already. */
const MAX_DRAWS = 240;
const GOOD_SHARE = 0.2;
const MAX_GOOD = 25;
/** Only the latest of the rest are modelled, which bounds the cost of a proposal. */
const MAX_REST = 500;
const FRESH_SHARE = 0.2;
const LEAST_BANDWIDTH = 0.005;

/** Scott's rule on the good configurations. Both models share it, so that their ratio reflects the data alone. */
function smoothingFor(good: Position[], results: number): Smoothing {
  const floor = Math.max(LEAST_BANDWIDTH, 1.5 / results);
  const shrink = good.length ** (-1 / (good[0].cells.length + 4));
  const bandwidths = good[0].cells.map((_, axis) => {
    const shares = good.flatMap((position) => (position.cells[axis] ? [position.shares[axis]] : []));
    const centre = mean(shares);
    return Math.max(floor, shrink * Math.sqrt(mean(shares.map((share) => (share - centre) ** 2))) || 0);
  });
  return { bandwidths, mutation: 2 / (good.length + 2) };
}

function highest(positions: Position[], scoreOf: (position: Position) => number): Position | undefined {
  const scores = positions.map(scoreOf);
  return positions[scores.indexOf(Math.max(...scores))];
}

export class Tpe extends ModelSampler {
  protected choose(history: readonly Attempt[]): Position | undefined {
    const { observations } = this;
    const { axes, results } = observations;
    const best = observations.best(Math.min(MAX_GOOD, Math.ceil(GOOD_SHARE * results)));
    const good = best.map((attempt) => observations.positionOf(attempt));
    const smoothing = smoothingFor(good, results);
    const weights = good.map((_, rank) => (good.length - rank) ** 2);
    const goodModel = new Parzen(axes, good, weights, smoothing);

    const random = new Random(this.seed, "tpe", history.length);
    const isEarly = history.length < EARLY.results;
    // A trade-off often runs along the end of a range, which a plain draw never reaches.
    const draw = (): number[] => goodModel.sample(random, isEarly && observations.objectives > 1);
    const drawFresh = (): number[] => draw().with(random.below(axes.length), random.uniform());
    if (isEarly) {
      const drawn = this.untried(EARLY_CANDIDATES, () => (random.uniform() < EARLY_FRESH_SHARE ? drawFresh() : draw()));
      return highest(drawn, expectedImprovement(observations, history, EARLY));
    }
    if (random.uniform() < FRESH_SHARE) return this.untried(1, drawFresh)[0];
    const others = history.slice(-MAX_REST).filter((attempt) => !best.includes(attempt));
    const rest = others.map((attempt) => observations.positionOf(attempt));
    const restModel = new Parzen(axes, rest, Array(rest.length).fill(1), smoothing);
    const costAt = costsOf(observations, history);
    return highest(
      this.untried(CANDIDATES, draw),
      (position) => goodModel.logDensity(position) - restModel.logDensity(position) - Math.log(costAt(position)),
    );
  }

  private untried(count: number, drawShares: () => number[]): Position[] {
    const candidates: Position[] = [];
    for (let draw = 0; candidates.length < count && draw < MAX_DRAWS; draw++) {
      const position = this.observations.positionAt(drawShares());
      if (position && this.observations.isNew(position)) candidates.push(position);
    }
    return candidates;
  }
}
