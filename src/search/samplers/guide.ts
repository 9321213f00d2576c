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

/** The guide's share of the proposals at most, and after how many that has halved: it gives its best ones first. */
const MOST_GUIDED = { share: 0.75, halvedAfter: 12 };
/** The candidates are this share of a source's results, and draws this far from them. */
const NEAR = { best: 0.15, width: 0.1 };
/** A configuration that a source has tried counts for so much more than a draw near one. */
const OWN_MERIT = 0.5;
/** Before there are results, a source is taken to agree this well, as if over so many. */
const BELIEF = { agreement: 0.3, results: 4, guidePoints: 4, samplerPoints: 3 };
/** The rank correlations at which the best source is not trusted at all, and fully. */
const AGREEMENT = { none: 0.1, full: 0.3 };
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

/** From Kendall's correlation of a source's merits with their order here, which is the best first. */
function trustIn(merits: number[]): number {
  let sum = 0;
  for (const [at, merit] of merits.entries()) {
    for (let other = 0; other < at; other++) sum += Math.sign(merits[other] - merit);
  }
  const { length } = merits;
  const agreement = sum / Math.max(1, (length * (length - 1)) / 2);
  return Math.max(0, (BELIEF.results * BELIEF.agreement + length * agreement) / (BELIEF.results + length));
}

/**
 * Follows how many of the first places the guide's proposals take, beside the sampler's. A fair place counts for little,
 * since early in training a configuration that never learns often has one.
 */
function guidedShare(ranked: boolean[]): number {
  const [guide, sampler] = [true, false].map((side) => {
    const points = ranked.flatMap((isGuided, place) => (isGuided === side ? [ranked.length / (place + 1)] : []));
    return mean([...points, side ? BELIEF.guidePoints : BELIEF.samplerPoints]) ** 2;
  });
  return guide / (guide + sampler);
}

export class GuidedSampler implements Sampler {
  /** How well the guide has done so far, from 0 to 1. */
  confidence = 0;
  private readonly observations: Observations;
  /** By the history's index. */
  private readonly tried: { merits: number[]; isGuided: boolean }[] = [];
  /** A candidate leaves once it is tried. */
  private prepared?: { sources: Source[]; candidates: Map<string, Candidate> };

  constructor(
    private readonly sampler: Sampler,
    domain: Domain,
    private readonly seed: number,
    private readonly earlier: () => readonly EarlierResults[],
  ) {
    this.observations = new Observations(domain, seed, 1);
  }

  learn(attempt: Attempt): void {
    this.sampler.learn?.(attempt);
  }

  propose(history: readonly Attempt[]): Params | undefined {
    const { observations, tried } = this;
    this.prepared ??= this.prepare();
    const { sources, candidates } = this.prepared;
    if (sources.length === 0) return this.sampler.propose(history);
    for (const attempt of history.slice(tried.length)) {
      const merits = sources.map(({ merit }) => merit(observations.positionOf(attempt)));
      tried.push({ merits, isGuided: candidates.delete(canonicalJson(attempt.params)) });
    }
    const ranked = byLossSoFar(history.slice(-JUDGED)).map(({ index }) => tried[index]);
    const weights = sources.map((_, at) => trustIn(ranked.map(({ merits }) => merits[at])));
    const agreed = Math.max(
      0,
      Math.min(1, (Math.max(...weights) - AGREEMENT.none) / (AGREEMENT.full - AGREEMENT.none)),
    );
    this.confidence = agreed * Math.min(1, 2 * guidedShare(ranked.map(({ isGuided }) => isGuided)));
    const guided = tried.filter(({ isGuided }) => isGuided).length;
    const share = (this.confidence * MOST_GUIDED.share) / (1 + guided / MOST_GUIDED.halvedAfter);
    const isTurn = history.length === 0 || new Random(this.seed, "guide", history.length).uniform() < share;
    if (!isTurn || candidates.size === 0) return this.sampler.propose(history);
    const worth = ({ merits }: Candidate): number => merits.reduce((sum, merit, at) => sum + weights[at] * merit, 0);
    const best = [...candidates.values()].reduce((one, other) => (worth(other) > worth(one) ? other : one));
    return observations.paramsOf(best.position);
  }

  /** The candidates depend on the earlier sweeps alone, so a restarted search knows which proposals were the guide's. */
  private prepare(): { sources: Source[]; candidates: Map<string, Candidate> } {
    const { observations } = this;
    const sources = this.earlier()
      .flatMap((results) => sourceOf(results, observations) ?? [])
      .slice(0, MAX_SOURCES);
    const candidates = new Map<string, Candidate>();
    for (const { best } of sources) {
      const random = new Random(this.seed, "guide");
      for (let draw = 0; draw < CANDIDATES; draw++) {
        const isOwn = draw < Math.min(best.length, CANDIDATES / 2);
        const position = observations.near(isOwn ? best[draw] : random.pick(best), isOwn ? 0 : NEAR.width, random);
        if (!position) continue;
        const key = canonicalJson(observations.domain.paramsOf(position.point));
        if (!candidates.has(key))
          candidates.set(key, {
            position,
            merits: sources.map(({ merit }) => merit(position) + (isOwn ? OWN_MERIT : 0)),
          });
      }
    }
    return { sources, candidates };
  }
}
