// The seeds that follow a search: those of `confirm`, or under `seeds: {max: N}` as many as could change the winner.
// They come in rounds, each of which waits for the last, so a restart goes over the same ones.
import jStat from "jstat";
import { bestByFronts } from "../scoring/pareto.js";
import { rank } from "../scoring/ranking.js";
import { seedNoiseAmong } from "../scoring/winner.js";
import type { Experiment } from "../spec/spec.js";
import { groupBy } from "../support/collections.js";
import { type Configuration, lossOf, proposalsFor, repeatsOf } from "./configuration.js";
import type { Proposal, Verdict } from "./search.js";
import { mean } from "./statistics.js";

/** The best that get a second seed before anything is known of the noise. */
const FIRST_ROUND = 4;
/** A configuration gets no more seeds while its chance to pass the leader, once both have all, is below this. */
const LEAST_CHANCE = 0.01;

interface Contender {
  configuration: Configuration;
  /** By seed, over its folds. */
  losses: number[];
  /** The seeds that it has run, with those that gave no score. */
  given: number;
}

export class FurtherSeeds {
  /** The round under way, each trial with its loss once that is known, or null if it gave none. */
  private round = new Map<Proposal, number | null | undefined>();
  private contenders: Contender[] | undefined;

  constructor(private readonly experiment: Experiment) {}

  /** About how many trainings they will take. */
  get trainings(): number {
    const { confirm, adaptiveSeeds, folds = 1 } = this.experiment;
    return folds * (confirm ? confirm.top * confirm.seeds.length : 2 * (adaptiveSeeds?.length ?? 0));
  }

  /** Once the search itself is over. `affordable` is how many more trials the budget allows. */
  ask(configurations: readonly Configuration[], affordable: number): Proposal[] {
    const { confirm, adaptiveSeeds, folds } = this.experiment;
    if ([...this.round.values()].includes(undefined) || (confirm && this.contenders)) return [];
    const completed = configurations.flatMap((configuration) =>
      configuration.losses ? [{ configuration, losses: [configuration.losses[0]], given: 1 }] : [],
    );
    this.contenders = this.contenders?.map((contender) => this.afterRound(contender)) ?? completed;
    const groups = confirm
      ? this.best(configurations, confirm.top).map((best) => proposalsFor(best, repeatsOf(confirm.seeds, folds)))
      : this.undecided(this.contenders, adaptiveSeeds ?? []);
    const proposals: Proposal[] = [];
    for (const group of groups) if (proposals.length + group.length <= affordable) proposals.push(...group);
    this.round = new Map(proposals.map((proposal) => [proposal, undefined]));
    return proposals;
  }

  tell({ configuration, seed, fold }: Proposal, { state, value }: Verdict): void {
    const own = [...this.round.keys()].find(
      (one) => one.configuration === configuration && one.seed === seed && one.fold === fold,
    );
    const hasValue = state === "completed" && value !== null && Number.isFinite(value);
    if (own && state !== "paused") this.round.set(own, hasValue ? lossOf(value, this.experiment.metric) : null);
  }

  /** In the order that the report gives them. */
  private best(configurations: readonly Configuration[], count: number): Configuration[] {
    const { seeds, folds, objectives } = this.experiment;
    if (objectives)
      return bestByFronts(
        configurations.filter(({ losses }) => losses),
        ({ losses = [] }) => losses,
        count,
      );
    const repeats = repeatsOf(seeds, folds);
    const entries = configurations.map((configuration) => {
      const scores = [...configuration.outcomes].flatMap(([repeat, losses]) =>
        losses ? [{ ...repeats[repeat], value: losses[0] }] : [],
      );
      return { configuration, scores, planned: repeats.length };
    });
    const fit = entries.filter(
      ({ configuration, scores, planned }) => configuration.state !== "pruned" && 2 * scores.length > planned,
    );
    return rank(fit, "minimize")
      .slice(0, count)
      .map(({ configuration }) => configuration);
  }

  private afterRound({ configuration, losses, given }: Contender): Contender {
    const trials = [...this.round].filter(([proposal]) => proposal.configuration === configuration.index);
    const bySeed = [...groupBy(trials, ([{ seed }]) => seed).values()].map((folds) =>
      mean(folds.map(([, loss]) => loss ?? Number.NaN)),
    );
    return { configuration, losses: [...losses, ...bySeed.filter(Number.isFinite)], given: given + bySeed.length };
  }

  /**
   * The next seed of the leader and of each one that could still pass it, the best first. One that has lost a seed goes
   * on while it can keep most of them, but it sets no mark for the others, since the rest may flatter it.
   */
  private undecided(contenders: Contender[], seeds: number[]): Proposal[][] {
    const most = seeds.length + 1;
    const ranked = contenders
      .filter(({ losses, given }) => 2 * (given - losses.length) < most)
      .sort((a, b) => mean(a.losses) - mean(b.losses));
    const leader = ranked.find(({ losses, given }) => losses.length === given) ?? ranked[0];
    const noise = seedNoiseAmong(ranked.map(({ losses }) => losses));
    const margin = noise && jStat.studentt.inv(1 - LEAST_CHANCE, noise.degrees) * Math.sqrt(noise.variance);
    const unknown = ({ losses }: Contender): number => 1 / losses.length - 1 / most;
    const couldWin = (contender: Contender, place: number): boolean =>
      margin === undefined
        ? place < FIRST_ROUND
        : mean(contender.losses) - mean(leader.losses) < margin * Math.sqrt(unknown(contender) + unknown(leader));
    const open = ranked.filter(
      (contender, place) => contender.given < most && (contender === leader || couldWin(contender, place)),
    );
    // With no rival left, the leader's seeds need not wait for each other.
    const isDecided = open.length === 1 && open[0] === leader;
    return open.map(({ configuration, given }) =>
      proposalsFor(configuration, repeatsOf(seeds.slice(given - 1, isDecided ? most : given), this.experiment.folds)),
    );
  }
}
