// The tree-structured Parzen estimator (Bergstra et al., 2011): model where the good configurations lie and where the
// rest do, draw from the first model, and keep the draw that most favours it. It departs from the paper in these ways:
// - Kernels span all parameters at once, so that parameters that act together are searched together.
// - Good configurations are weighted by rank, which the metric's scale and outliers cannot upset.
// - The bandwidth follows the spread of the good configurations, above a floor that falls as results come in.
// - Running configurations count among the rest (a "constant liar"), which keeps parallel workers apart.
// - The first draws are Sobol points, and no configuration is proposed twice.
import { Random } from "../support/random.js";
import type { Params } from "../task/task.js";
import { type Axis, assemble, type Cell, cellsOf } from "./axis.js";
import { type Configuration, mean, rankScored } from "./configuration.js";
import { middle, Parzen, type Smoothing } from "./parzen.js";
import { sobol } from "./sequences.js";

export const K = {
  startup: 10,
  candidates: 24,
  gamma: 0.15,
  scott: 0.7,
  floor: 1.5,
  least: 0.005,
  power: 2,
  mutation: 2,
  wide: 1,
};
const MAX_GOOD = 25;
/** Only the latest of the rest are modelled, which bounds the cost of a proposal. */
const MAX_REST = 500;

function keyOf(cells: Cell[]): string {
  return cells.map(middle).join();
}

function smoothingFor(good: Cell[][], results: number): Smoothing {
  const floor = Math.max(K.least, K.floor / results);
  const shrink = K.scott * good.length ** (-1 / (good[0].length + 4));
  const bandwidths = good[0].map((_, axis) => {
    const shares = good.map((cells) => middle(cells[axis]));
    const centre = mean(shares);
    return Math.max(floor, shrink * Math.sqrt(mean(shares.map((share) => (share - centre) ** 2))));
  });
  return { bandwidths, mutation: K.mutation / (good.length + K.mutation) };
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
      this.points.push(this.locate(params));
      this.taken.add(keyOf(this.points[this.points.length - 1]));
    }
    const ranked = rankScored(history, this.seeds);
    return (ranked.length >= K.startup ? this.fromModel(ranked, history) : undefined) ?? this.fromStartup();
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

  private fromModel(ranked: Configuration[], history: Configuration[]): Params | undefined {
    const best = new Set(ranked.slice(0, Math.min(MAX_GOOD, Math.ceil(K.gamma * ranked.length))));
    const good = [...best].map(({ index }) => this.points[index]);
    const rest = history
      .filter((configuration) => !best.has(configuration))
      .slice(-MAX_REST)
      .map(({ index }) => this.points[index]);
    const smoothing = smoothingFor(good, ranked.length);
    const goodModel = new Parzen(
      this.varying,
      good,
      good.map((_, rank) => (good.length - rank) ** K.power),
      smoothing,
    );
    const restModel = new Parzen(
      this.varying,
      rest,
      rest.map(() => 1),
      { ...smoothing, bandwidths: smoothing.bandwidths.map((b) => b * K.wide) },
    );

    const random = new Random(this.samplerSeed, "tpe", history.length);
    let winner: { params: Params; score: number } | undefined;
    for (let draw = 0, fresh = 0; fresh < K.candidates && draw < 10 * K.candidates; draw++) {
      const shares = goodModel.sample(random);
      const values = this.varying.map((axis, at) => axis.quantile(shares[at]));
      const point = this.varying.flatMap((axis, at) => [axis.cell(values[at]) ?? ([shares[at], shares[at]] as const)]);
      if (this.taken.has(keyOf(point))) continue;
      fresh++;
      const score = goodModel.logDensity(point) - restModel.logDensity(point);
      if (winner && score <= winner.score) continue;
      winner = {
        params: assemble(this.axes, (axis) => (axis.size > 1 ? values[this.varying.indexOf(axis)] : axis.at(0))),
        score,
      };
    }
    return winner?.params;
  }
}
