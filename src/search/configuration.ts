// What is known of one configuration, over its seeds. A "loss" is the metric, negated if it is to be maximized.
import type { Params } from "../task/task.js";
import type { Verdict } from "./search.js";

export interface Configuration {
  index: number;
  params: Params;
  /** By seed, for the search's own seeds: those of `confirm` come too late to steer it. */
  outcomes: Map<number, { state: Verdict["state"]; loss: number | null }>;
  /** Set once early stopping has given it up. */
  stopped?: { rung: number; loss: number };
}

export function mean(numbers: readonly number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
}

/** The mean over all seeds. One seed that failed or gave no number leaves none: the rest would flatter it. */
export function meanLoss({ outcomes }: Configuration, seeds: readonly number[]): number | undefined {
  const losses = seeds.map((seed) => (outcomes.get(seed)?.state === "completed" ? outcomes.get(seed)?.loss : null));
  return losses.every((loss) => typeof loss === "number") ? mean(losses) : undefined;
}

/** Those with a mean over all seeds, the best first and the earlier of equals. */
export function rankCompleted(configurations: Configuration[], seeds: readonly number[]): Configuration[] {
  return configurations
    .flatMap((configuration) => {
      const loss = meanLoss(configuration, seeds);
      return loss === undefined ? [] : [{ configuration, loss }];
    })
    .sort((a, b) => a.loss - b.loss)
    .map(({ configuration }) => configuration);
}

/** The completed ones, then those stopped early: the later the better, and by their loss there. */
export function rankScored(configurations: Configuration[], seeds: readonly number[]): Configuration[] {
  const stopped = configurations
    .flatMap((configuration) =>
      configuration.stopped && meanLoss(configuration, seeds) === undefined
        ? [{ configuration, ...configuration.stopped }]
        : [],
    )
    .sort((a, b) => b.rung - a.rung || a.loss - b.loss);
  return [...rankCompleted(configurations, seeds), ...stopped.map(({ configuration }) => configuration)];
}
