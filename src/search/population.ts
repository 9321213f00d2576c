// Population-based training (Jaderberg et al., 2017). Members train for one generation; then the worst take over the
// checkpoint and parameters of one of the best, and change those parameters a little.
//
// It departs from the paper in that a generation waits for all its members. That makes the whole run a function of its
// results, whatever order they came in, so a resumed run finds every one of its trials again.
import type { Experiment, Population, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { canonicalJson, type Json } from "../support/json.js";
import { Random } from "../support/random.js";
import type { Params } from "../task/task.js";
import { type Axis, middle } from "./axis.js";
import { type Configuration, compareAttempts, History, proposalsFor } from "./configuration.js";
import { type Domain, domainOf } from "./domain.js";
import { sobol, startingWith } from "./samplers/sequences.js";
import type { Decision, Proposal, Search, Verdict } from "./search.js";
import { startingConfigurations } from "./start.js";

/** The share of the members that is replaced, and the share that they copy from. */
const TRUNCATION = 0.25;
const RESAMPLE_SHARE = 0.25;
/** A step as a share of the parameter's range. The paper's factor of 1.2 would suit a learning rate, but no momentum. */
const STEP = 0.1;
const MAX_DRAWS = 100;

function perturbed(axis: Axis, value: Json, random: Random): Json {
  const cell = axis.cell(value);
  if (!cell || !axis.ordered || random.uniform() < RESAMPLE_SHARE) return axis.quantile(random.uniform());
  // At least to the next value.
  const step = Math.max(STEP, (cell[1] - cell[0]) / 2 + 1e-9);
  return axis.quantile(Math.min(1, Math.max(0, middle(cell) + (random.uniform() < 0.5 ? -step : step))));
}

function axesToPerturb(spec: SweepSpec, { perturb }: Population, domain: Domain): Set<Axis> {
  const within = (name: string): Axis[] => domain.parameters.filter((axis) => `${axis.name}.`.startsWith(`${name}.`));
  const stray = perturb?.find((name) => within(name).length === 0);
  if (stray !== undefined) {
    const reason = `perturb names ${stray}, which is not a parameter. ${domain.suggest(stray)}`;
    throw new InputError(reason, spec.locate("population"));
  }
  return new Set(perturb?.flatMap(within) ?? domain.parameters.filter(({ numeric }) => numeric));
}

export class PopulationSearch implements Search {
  readonly adaptiveBecause = "method: pbt";
  readonly warnings: string[];
  private readonly domain: Domain;
  private readonly history: History;
  private readonly changeable: Set<Axis>;
  /** Fewer than the population's size where the space has no more, as in a baseline with fixed parameters. */
  private readonly founders: Params[] = [];
  private generation = 0;

  constructor(
    private readonly spec: SweepSpec,
    experiment: Experiment,
    private readonly population: Population,
  ) {
    this.domain = domainOf(experiment);
    this.warnings = [...this.domain.warnings];
    this.history = new History(experiment);
    this.changeable = axesToPerturb(spec, population, this.domain);
    const start = startingConfigurations(this.domain, experiment, spec.samplerSeed, this.warnings);
    for (const params of startingWith(start, sobol(this.domain, spec.samplerSeed))) {
      if (this.founders.push(params) === population.size) break;
    }
  }

  ask(): Proposal[] {
    const { generations, interval } = this.population;
    if (this.history.open > 0 || this.history.reachedTarget || this.generation === generations) return [];
    const members = this.generation === 0 ? this.founders.map((params) => ({ params })) : this.successors();
    if (members.length === 0) return [];
    const generation = this.generation++;
    const segment = { after: generation * interval, until: (generation + 1) * interval };
    return members.flatMap(({ params, ...descent }, member) =>
      proposalsFor(this.history.add(params), this.history.repeats).map((proposal) => ({
        ...proposal,
        lineage: { member, generation, segment, ...descent },
      })),
    );
  }

  observe(): Decision[] {
    return [];
  }

  tell(proposal: Proposal, verdict: Verdict): void {
    const repeat = this.history.openRepeat(proposal);
    if (repeat !== undefined) this.history.record(this.history.configurations[proposal.configuration], repeat, verdict);
  }

  /** A member that failed has no checkpoint, so it is always replaced. If all failed, there are none. */
  private successors(): { params: Params; parent: number }[] {
    const members = this.history.configurations.slice(-this.founders.length);
    const ranked = members.filter(({ losses }) => losses).sort(compareAttempts);
    if (ranked.length === 0) return [];
    const cut = Math.ceil(TRUNCATION * members.length);
    const kept = ranked.slice(0, Math.max(1, members.length - cut));
    const taken = new Set(kept.map(({ index, params }) => canonicalJson([index, params])));
    return members.map((member) => {
      if (kept.includes(member)) return { params: member.params, parent: member.index };
      const random = new Random(this.spec.samplerSeed, "pbt", member.index);
      const parent = random.pick(ranked.slice(0, cut));
      return { params: this.explore(parent, random, taken), parent: parent.index };
    });
  }

  /** Parameters that no other child of this parent has, if the constraints leave any. */
  private explore({ index, params }: Configuration, random: Random, taken: Set<string>): Params {
    const inherited = this.domain.read(params).point;
    for (let draw = 0; draw < MAX_DRAWS; draw++) {
      const point = this.domain.point(({ axis, at }) => {
        const value = inherited[at];
        if (value === undefined) return axis.quantile(random.uniform());
        return this.changeable.has(axis) ? perturbed(axis, value, random) : value;
      });
      const child = point && this.domain.paramsOf(point);
      if (child && taken.size < taken.add(canonicalJson([index, child])).size) return child;
    }
    return params;
  }
}
