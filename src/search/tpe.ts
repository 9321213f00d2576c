// The tree-structured Parzen estimator (Bergstra et al., 2011): model where the good configurations lie and where the
// rest do, draw from the first model, and keep the draw that most favours it. It departs from the paper in these ways:
// - Kernels span all parameters at once, so that parameters that act together are searched together.
// - Good configurations are weighted by rank, which the metric's scale and outliers cannot upset.
// - The bandwidth follows the spread of the good configurations, above a floor that falls as results come in.
// - Such a model soon settles on one valley, so some proposals draw one parameter afresh from its prior.
// - Running and failed configurations count among the rest (a "constant liar"), which keeps parallel workers apart.
// - The first draws are Sobol points, and no configuration is proposed twice.
import type { Json } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Params } from "../task/task.js";
import { type Axis, assemble, type Cell, cellsOf } from "./axis.js";
import { type Configuration, mean, rankScored } from "./configuration.js";
import { middle, Parzen, type Smoothing } from "./parzen.js";
import { sobol } from "./sequences.js";

const STARTUP_RESULTS = 10;
const CANDIDATES = 24;
/** In a small space most draws have been tried already. */
const MAX_DRAWS = 240;
const GOOD_SHARE = 0.2;
const MAX_GOOD = 25;
/** Only the latest of the rest are modelled, which bounds the cost of a proposal. */
const MAX_REST = 500;
const FRESH_SHARE = 0.2;
const LEAST_BANDWIDTH = 0.005;

interface Candidate {
  values: Json[];
  point: Cell[];
}

function keyOf(point: Cell[]): string {
  return point.map(middle).join();
}

/** Scott's rule on the good configurations. Both models share it, so that their ratio reflects the data alone. */
function smoothingFor(good: Cell[][], results: number): Smoothing {
  const floor = Math.max(LEAST_BANDWIDTH, 1.5 / results);
  const shrink = good.length ** (-1 / (good[0].length + 4));
  const bandwidths = good[0].map((_, axis) => {
    const shares = good.map((point) => middle(point[axis]));
    const centre = mean(shares);
    return Math.max(floor, shrink * Math.sqrt(mean(shares.map((share) => (share - centre) ** 2))));
  });
  return { bandwidths, mutation: 2 / (good.length + 2) };
}

export class Tpe {
  private readonly varying: Axis[];
  private readonly startup: Generator<Params>;
  /** Along the varying axes, by configuration. */
  private readonly points: Cell[][] = [];
  private readonly taken = new Set<string>();

  constructor(
    private readonly axes: Axis[],
    private readonly seeds: readonly number[],
    private readonly samplerSeed: number,
  ) {
    this.varying = axes.filter(({ size }) => size > 1);
    this.startup = sobol(axes, samplerSeed);
  }

  /** The draw depends on the seed and on `history` alone, so a restart changes nothing. */
  next(history: Configuration[]): Params | undefined {
    for (const { params } of history.slice(this.points.length)) {
      const point = this.locate(params);
      this.points.push(point);
      this.taken.add(keyOf(point));
    }
    const ranked = rankScored(history, this.seeds);
    const chosen = ranked.length >= STARTUP_RESULTS ? this.fromModel(ranked, history) : undefined;
    if (!chosen) return this.fromStartup();
    return assemble(this.axes, (axis) => (axis.size > 1 ? chosen.values[this.varying.indexOf(axis)] : axis.at(0)));
  }

  private locate(params: Params): Cell[] {
    return (cellsOf(this.axes, params) ?? []).filter((_, axis) => this.axes[axis].size > 1);
  }

  private fromStartup(): Params | undefined {
    for (let draw = this.startup.next(); !draw.done; draw = this.startup.next()) {
      if (!this.taken.has(keyOf(this.locate(draw.value)))) return draw.value;
    }
    return undefined;
  }

  private fromModel(ranked: Configuration[], history: Configuration[]): Candidate | undefined {
    const best = new Set(ranked.slice(0, Math.min(MAX_GOOD, Math.ceil(GOOD_SHARE * ranked.length))));
    const good = [...best].map(({ index }) => this.points[index]);
    const smoothing = smoothingFor(good, ranked.length);
    const weights = good.map((_, rank) => (good.length - rank) ** 2);
    const goodModel = new Parzen(this.varying, good, weights, smoothing);

    const random = new Random(this.samplerSeed, "tpe", history.length);
    if (random.uniform() < FRESH_SHARE) {
      const axis = random.below(this.varying.length);
      return this.untried(1, () => goodModel.sample(random).with(axis, random.uniform()))[0];
    }
    const others = history.filter((configuration) => !best.has(configuration)).slice(-MAX_REST);
    const rest = others.map(({ index }) => this.points[index]);
    const restModel = new Parzen(this.varying, rest, Array(rest.length).fill(1), smoothing);
    const candidates = this.untried(CANDIDATES, () => goodModel.sample(random));
    const scores = candidates.map(({ point }) => goodModel.logDensity(point) - restModel.logDensity(point));
    return candidates[scores.indexOf(Math.max(...scores))];
  }

  private untried(count: number, drawShares: () => number[]): Candidate[] {
    const candidates: Candidate[] = [];
    for (let draw = 0; candidates.length < count && draw < MAX_DRAWS; draw++) {
      const shares = drawShares();
      const values = this.varying.map((axis, at) => axis.quantile(shares[at]));
      const point = this.varying.map((axis, at): Cell => axis.cell(values[at]) ?? [shares[at], shares[at]]);
      if (!this.taken.has(keyOf(point))) candidates.push({ values, point });
    }
    return candidates;
  }
}
