// `learn_from`: proposes what did well in earlier sweeps, for as long as that does well here, and else asks the sampler.
// Each earlier sweep gets a model of its ranks (after Salinas et al., 2020), so its metric's name and scale do not matter.
// It is trusted as far as its model agrees with this search's results (after Feurer et al., 2018). The sampler learns
// from the guide's proposals as from its own, and takes over once its own do better.
import { parameterAt } from "../../scoring/parameters.js";
import { canonicalJson } from "../../support/json.js";
import { Random } from "../../support/random.js";
import type { Params } from "../../task/task.js";
import { byLossSoFar } from "../configuration.js";
import type { Domain } from "../domain.js";
import type { Attempt, Sampler } from "../sampler.js";
import { mean } from "../statistics.js";
import { inputOf, Observations, type Position } from "./observations.js";
import { fitRanks, modelRanks } from "./ranks.js";

/** The configurations of one earlier experiment, the best first. */
export type EarlierResults = readonly Params[];

/** The guide's share of the proposals at most. The rest show whether it is right. */
const MOST_GUIDED = 0.75;
/** The candidates are this share of a source's results, and draws this far from them. */
const NEAR = { best: 0.15, width: 0.1 };
/** A configuration that a source has tried counts for so much more than a draw near one. */
const OWN_MERIT = 0.5;
/** Before there are results, a source is taken to agree this well, as if over so many. */
const BELIEF = { agreement: 0.3, results: 4 };
const MAX_SOURCES = 8;
/** For each source. */
const CANDIDATES = 100;
/** Only so many of the latest results decide how far the guide is trusted. */
const JUDGED = 60;

interface Source {
  /** Its best configurations' shares, with NaN for a parameter that it lacks. */
  best: number[][];
  /** Higher is better, in standard deviations. */
  merit(position: Position): number;
}

interface Candidate {
  position: Position;
  /** By source. */
  merits: number[];
  /** Whether an earlier sweep tried this very configuration. */
  isOwn: boolean;
}

/** Undefined for one that varied none of this search's parameters. */
function sourceOf(results: EarlierResults, { axes }: Observations): Source | undefined {
  const rows = results.map((params) => axes.map((axis) => axis.shareOf(parameterAt(params, axis.name))));
  const shared = [...axes.keys()].filter((axis) => new Set(rows.map((row) => row[axis])).size > 1);
  if (shared.length === 0) return undefined;
  const ordered = shared.map((axis) => axes[axis].ordered);
  const project = (shares: number[]): readonly number[] =>
    inputOf({ shares: shared.map((axis) => shares[axis]) }, ordered);
  const inputs = rows.map(project);
  const model = modelRanks(ordered, inputs, fitRanks(ordered, inputs));
  const best = rows.slice(0, Math.max(2, Math.ceil(NEAR.best * rows.length)));
  return {
    // Beyond the range, the nearest value is its end. An unknown category is drawn afresh.
    best: best.map((row) =>
      row.map((share, axis) => (axes[axis].ordered ? Math.min(1, Math.max(0, share)) : share < 0 ? Number.NaN : share)),
    ),
    merit: ({ shares }) => -model.predict(project(shares)).mean,
  };
}

/** Kendall's correlation of the merits with their order, which is the best first. */
function agreement(merits: number[]): number {
  let sum = 0;
  for (const [at, merit] of merits.entries())
    for (let other = 0; other < at; other++) sum += Math.sign(merits[other] - merit);
  return sum / Math.max(1, (merits.length * (merits.length - 1)) / 2);
}

export class GuidedSampler implements Sampler {
  private readonly observations: Observations;
  private readonly merits = new Map<Attempt, number[]>();
  private prepared?: { sources: Source[]; candidates: Map<string, Candidate> };

  constructor(
    private readonly sampler: Sampler,
    domain: Domain,
    private readonly seed: number,
    private readonly earlier: readonly EarlierResults[],
  ) {
    this.observations = new Observations(domain, seed, 1);
  }

  learn(attempt: Attempt): void {
    this.sampler.learn?.(attempt);
  }

  propose(history: readonly Attempt[]): Params | undefined {
    this.prepared ??= this.prepare();
    const { sources, candidates } = this.prepared;
    const ranked = byLossSoFar(history.slice(-JUDGED));
    const isGuided = ({ params }: Attempt): boolean => candidates.has(canonicalJson(params));
    const weights = sources.map((_, at) => {
      const seen = agreement(ranked.map((attempt) => this.meritsOf(attempt, sources)[at]));
      return Math.max(0, (BELIEF.results * BELIEF.agreement + ranked.length * seen) / (BELIEF.results + ranked.length));
    });
    // How near the top each side's proposals come, from 0 to 1.
    const success = (guided: boolean, belief: number): number => {
      const own = ranked.flatMap((attempt, place) =>
        isGuided(attempt) === guided ? [(1 - (place + 0.5) / ranked.length) ** 3] : [],
      );
      return mean([...own, belief, belief]);
    };
    const [ours, theirs] = [success(true, 0.4) ** 2, success(false, 0.15) ** 2];
    const share = weights.some((weight) => weight > 0) ? Math.min(MOST_GUIDED, ours / (ours + theirs)) : 0;
    const isTurn = history.length === 0 || new Random(this.seed, "guide", history.length).uniform() < share;
    return (isTurn ? this.best(history, candidates, weights) : undefined) ?? this.sampler.propose(history);
  }

  private best(history: readonly Attempt[], candidates: Map<string, Candidate>, weights: number[]): Params | undefined {
    const tried = new Set(history.map(({ params }) => canonicalJson(params)));
    const worth = ({ merits, isOwn }: Candidate): number =>
      merits.reduce((sum, merit, at) => sum + weights[at] * (merit + (isOwn ? OWN_MERIT : 0)), 0);
    const untried = [...candidates].filter(([key]) => !tried.has(key)).map(([, candidate]) => candidate);
    const [chosen] = untried.sort((a, b) => worth(b) - worth(a));
    return chosen && this.observations.paramsOf(chosen.position);
  }

  private meritsOf(attempt: Attempt, sources: Source[]): number[] {
    const merits = this.merits.get(attempt) ?? sources.map(({ merit }) => merit(this.observations.positionOf(attempt)));
    this.merits.set(attempt, merits);
    return merits;
  }

  /** The candidates depend on the earlier sweeps alone, so a restarted search knows which proposals were the guide's. */
  private prepare(): { sources: Source[]; candidates: Map<string, Candidate> } {
    const { observations } = this;
    const sources = this.earlier.flatMap((results) => sourceOf(results, observations) ?? []).slice(0, MAX_SOURCES);
    const candidates = new Map<string, Candidate>();
    for (const { best } of sources) {
      const random = new Random(this.seed, "guide");
      for (let draw = 0; draw < CANDIDATES; draw++) {
        const isOwn = draw < Math.min(best.length, CANDIDATES / 2);
        const position = observations.near(isOwn ? best[draw] : random.pick(best), isOwn ? 0 : NEAR.width, random);
        if (!position) continue;
        const key = canonicalJson(observations.domain.paramsOf(position.point));
        if (!candidates.has(key))
          candidates.set(key, { position, isOwn, merits: sources.map(({ merit }) => merit(position)) });
      }
    }
    return { sources, candidates };
  }
}
