// What `bayes` and `gp` do under `early_terminate: true`, where nearly every result is the start of a curve. It draws
// near the configurations with the best losses so far, and a model of their ranks picks among the draws. Some draws
// ignore the model, because what looks best after one step may be a configuration that never learns.
import { Random } from "../../support/random.js";
import type { Params } from "../../task/task.js";
import { byLossSoFar } from "../configuration.js";
import type { Domain } from "../domain.js";
import type { Attempt, Sampler } from "../sampler.js";
import { costsOf } from "./gp/cost.js";
import { improvementOn } from "./gp/improvement.js";
import type { Hyperparameters } from "./gp/process.js";
import { inputOf, Observations, type Position } from "./observations.js";
import { fitRanks, modelRanks } from "./ranks.js";

const STARTUP_RESULTS = 20;
/** The share of the proposals that are Sobol points, and that of the model's candidates that are drawn anywhere. */
const UNMODELLED = 0.25;
const ANYWHERE = 0.2;
/** The other candidates lie this far from one of this share of the results. */
const NEAR = { width: 0.15, best: 0.15 };
const CANDIDATES = 64;
/** One model chooses this many configurations. */
const BATCH = 4;
/** The hyperparameters are fitted again when the results have grown by this factor. */
const REFIT = 1.4;

export class PartialCurveSampler implements Sampler {
  private readonly observations: Observations;
  private chosen: Position[] = [];
  private fitted?: { hyperparameters: Hyperparameters; results: number };

  constructor(
    domain: Domain,
    private readonly seed: number,
  ) {
    this.observations = new Observations(domain, seed, 1);
  }

  propose(history: readonly Attempt[]): Params | undefined {
    const { observations } = this;
    observations.catchUp(history);
    const random = new Random(this.seed, "partial", history.length);
    if (random.uniform() < UNMODELLED) return observations.paramsOf(undefined);
    this.chosen = this.chosen.filter((position) => observations.isNew(position));
    if (this.chosen.length === 0) this.chosen = this.choose(history, random);
    return observations.paramsOf(this.chosen.shift());
  }

  private choose(history: readonly Attempt[], random: Random): Position[] {
    const { observations } = this;
    const ranked = byLossSoFar(history).map((attempt) => observations.positionOf(attempt));
    if (ranked.length < STARTUP_RESULTS) return [];
    const ordered = observations.axes.map((axis) => axis.ordered);
    const inputs = ranked.map((position) => inputOf(position, ordered));
    if (!this.fitted || ranked.length >= REFIT * this.fitted.results) {
      this.fitted = { hyperparameters: fitRanks(ordered, inputs), results: ranked.length };
    }
    const model = modelRanks(ordered, inputs, this.fitted.hyperparameters);
    const gainAt = improvementOn(model, Math.min(...inputs.slice(0, 5).map((input) => model.predict(input).mean)));
    const costAt = costsOf(observations, history);
    const parents = ranked.slice(0, Math.max(3, NEAR.best * ranked.length));
    return Array.from({ length: CANDIDATES }, () => {
      const parent =
        random.uniform() < ANYWHERE ? undefined : parents[Math.floor(random.uniform() ** 2 * parents.length)];
      return observations.near(parent?.shares, NEAR.width, random) ?? [];
    })
      .flat()
      .filter((position) => observations.isNew(position))
      .map((position) => ({ position, worth: gainAt(inputOf(position, ordered)) / costAt(position) }))
      .sort((a, b) => b.worth - a.worth)
      .slice(0, BATCH)
      .map(({ position }) => position);
  }
}
