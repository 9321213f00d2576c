// Joins a sampler, seeds, early stopping, the target and `confirm` into the search of one experiment.
import type { Experiment, SweepSpec } from "../spec/spec.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { Asha } from "./asha.js";
import { type Axis, axesOf, cellsOf } from "./axis.js";
import { type Configuration, meanLoss, rankCompleted } from "./configuration.js";
import { type Plan, planSearch } from "./plan.js";
import type { Proposal, Search, Verdict } from "./search.js";
import { grid, random, sobol } from "./sequences.js";
import { Tpe } from "./tpe.js";

interface Sampler {
  /** What an earlier run of the sweep proposed, and this one would have too. */
  resumed: Params[];
  next(history: Configuration[]): Params | undefined;
}

function createSampler(spec: SweepSpec, experiment: Experiment, axes: Axis[], plan: Plan, earlier: Params[]): Sampler {
  const { method, samplerSeed, earlyStopping } = spec;
  const known = new Map((plan.paced ? earlier : []).map((params) => [canonicalJson(params), params]));
  if (method === "bayes") {
    const tpe = new Tpe(axes, experiment.seeds, samplerSeed);
    const resumed = [...known.values()].filter((params) => cellsOf(axes, params)).slice(0, plan.limit);
    return { resumed, next: (history) => tpe.next(history) };
  }
  // In a grid's own order each point is often better than the last, and then early stopping stops none.
  const sequence =
    method === "grid"
      ? grid(axes, plan.limit, earlyStopping && samplerSeed)
      : (method === "sobol" ? sobol : random)(axes, samplerSeed);
  const resumed: Params[] = [];
  let upcoming: Params | undefined = sequence.next().value;
  const next = (): Params | undefined => {
    const params = upcoming;
    upcoming = sequence.next().value;
    return params;
  };
  while (upcoming && resumed.length < plan.limit && known.has(canonicalJson(upcoming))) resumed.push(next() as Params);
  return { resumed, next };
}

class ExperimentSearch implements Search {
  readonly adaptiveBecause: string | undefined;
  private readonly plan: Plan;
  private readonly sampler: Sampler;
  private readonly asha: Asha | undefined;
  private readonly configurations: Configuration[] = [];
  private readonly sign: number;
  private untold = 0;
  private stage: "searching" | "waiting" | "done" = "searching";

  constructor(
    spec: SweepSpec,
    private readonly experiment: Experiment,
    earlier: Params[],
  ) {
    const axes = axesOf(experiment.space);
    this.plan = planSearch(spec, experiment, axes);
    this.adaptiveBecause = this.plan.adaptiveBecause;
    this.sampler = createSampler(spec, experiment, axes, this.plan, earlier);
    this.asha = spec.earlyStopping && new Asha(spec.earlyStopping, experiment.seeds.length);
    this.sign = experiment.metric?.goal === "maximize" ? -1 : 1;
  }

  ask(room: number): Proposal[] {
    // What was proposed before a restart comes alone, so that its results are in before anything new is chosen.
    const resumed = this.sampler.resumed.splice(0);
    if (resumed.length > 0) return resumed.flatMap((params) => this.add(params));
    const proposals: Proposal[] = [];
    while (this.stage === "searching") {
      const full = this.configurations.length >= this.plan.limit;
      if (!full && this.plan.paced && proposals.length >= room) break;
      const params = full ? undefined : this.sampler.next(this.configurations);
      if (params) for (const proposal of this.add(params)) proposals.push(proposal);
      else this.stage = "waiting";
    }
    return this.stage === "waiting" && this.untold === 0 ? this.confirmations() : proposals;
  }

  observe({ configuration: index, seed }: Proposal, step: number, value: number | null): Proposal[] {
    const configuration = this.configurations[index];
    if (!this.asha || value === null || !Number.isFinite(value) || !this.isOpen(configuration, seed)) return [];
    return this.asha.observe(configuration, seed, step, this.sign * value).flatMap((stopped) =>
      proposalsFor(
        stopped,
        this.experiment.seeds.filter((other) => this.isOpen(stopped, other)),
      ),
    );
  }

  tell({ configuration: index, seed }: Proposal, { state, value }: Verdict): void {
    const configuration = this.configurations[index];
    if (!this.isOpen(configuration, seed)) return;
    const loss = value !== null && Number.isFinite(value) ? this.sign * value : null;
    configuration.outcomes.set(seed, { state, loss });
    this.untold--;
    this.asha?.end(configuration, seed, state);
    const target = this.experiment.metric?.target;
    if (this.stage !== "searching" || target === undefined) return;
    if ((meanLoss(configuration, this.experiment.seeds) ?? Infinity) <= this.sign * target) this.stage = "waiting";
  }

  private isOpen({ outcomes }: Configuration, seed: number): boolean {
    return this.experiment.seeds.includes(seed) && !outcomes.has(seed);
  }

  private add(params: Params): Proposal[] {
    const { seeds, confirm } = this.experiment;
    const configuration: Configuration = { index: this.configurations.length, params, outcomes: new Map() };
    this.configurations.push(configuration);
    this.untold += seeds.length;
    return proposalsFor(configuration, confirm && this.plan.confirmsAll ? [...seeds, ...confirm.seeds] : seeds);
  }

  private confirmations(): Proposal[] {
    const { seeds, confirm } = this.experiment;
    this.stage = "done";
    if (!confirm || this.plan.confirmsAll) return [];
    return rankCompleted(this.configurations, seeds)
      .slice(0, confirm.top)
      .flatMap((configuration) => proposalsFor(configuration, confirm.seeds));
  }
}

function proposalsFor({ index, params }: Configuration, seeds: number[]): Proposal[] {
  return seeds.map((seed) => ({ configuration: index, params, seed }));
}

/**
 * `earlier` holds the configurations that this experiment of the sweep has already proposed, in order. Throws an
 * InputError for a space that is too large or that the method cannot search.
 */
export function createSearch(spec: SweepSpec, experiment: Experiment, earlier: Params[] = []): Search {
  return new ExperimentSearch(spec, experiment, earlier);
}
