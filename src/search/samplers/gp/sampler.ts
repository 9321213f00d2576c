// Bayesian optimization with a Gaussian process: propose the configuration with the highest expected improvement.
// That is found without gradients, by climbing from the most promising of many draws, so that ranges, lists,
// conditions and constraints are all handled alike.
import { Random } from "../../../support/random.js";
import type { Attempt } from "../../sampler.js";
import { ModelSampler, type Position } from "../observations.js";
import { type Effort, expectedImprovement } from "./improvement.js";

const EFFORT: Effort = { results: 200, fitted: 100, steps: 16 };
const DRAWS = 200;
/** The best results, which are climbed from too. */
const INCUMBENTS = 3;
const CLIMBS = 3;
/** The length of a climb. */
const STEPS = { least: 100, anAxis: 25, most: 400 };

interface Scored {
  position: Position;
  gain: number;
}

export class GpSampler extends ModelSampler {
  protected choose(history: readonly Attempt[]): Position | undefined {
    const { observations } = this;
    const random = new Random(this.seed, "gp", history.length);
    const gainAt = expectedImprovement(observations, history, EFFORT);
    let best: Scored | undefined;
    const score = (shares: number[]): Scored | undefined => {
      const position = observations.positionAt(shares);
      const scored = position && { position, gain: gainAt(position) };
      if (!scored || scored.gain <= (best?.gain ?? -1)) return scored;
      if (!observations.isNew(scored.position)) return undefined;
      best = scored;
      return scored;
    };
    const draws = Array.from(
      { length: DRAWS },
      () => score(observations.axes.map(() => random.uniform())) ?? [],
    ).flat();
    const starts = [
      ...draws.sort((a, b) => b.gain - a.gain).slice(0, CLIMBS),
      ...observations.best(INCUMBENTS).map((attempt) => ({ position: observations.positionOf(attempt), gain: -1 })),
    ];
    for (const start of starts) this.climb(start, score, random);
    return best?.position;
  }

  /** Changes one or two parameters at a time. Each axis has a stride that grows on success and shrinks on failure. */
  private climb(start: Scored, score: (shares: number[]) => Scored | undefined, random: Random): void {
    const { axes } = this.observations;
    const strides = axes.map(() => 0.15);
    let current = start;
    const steps = Math.min(STEPS.most, Math.max(STEPS.least, STEPS.anAxis * axes.length));
    for (let step = 0; step < steps; step++) {
      const moved = random.uniform() < 0.5 ? [step % axes.length] : [step % axes.length, random.below(axes.length)];
      const shares = current.position.cells.map((cell, axis) => {
        if (!cell) return random.uniform();
        const share = current.position.shares[axis];
        if (!moved.includes(axis)) return share;
        if (!axes[axis].ordered) return (cell[1] + random.uniform() * (1 - cell[1] + cell[0])) % 1;
        // At least out of its cell, so that a discrete value changes.
        const offset = strides[axis] * random.normal();
        return Math.min(1, Math.max(0, share + offset + (Math.sign(offset) * (cell[1] - cell[0])) / 2));
      });
      const next = score(shares);
      const improved = next !== undefined && next.gain > current.gain;
      if (improved) current = next;
      for (const axis of moved) strides[axis] = Math.min(0.5, strides[axis] * (improved ? 1.5 : 0.85));
    }
  }
}
