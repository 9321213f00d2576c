// Joins a sampler, `start`, seeds, folds, early stopping, the target and `confirm` into the search of one experiment.

import { bestByFronts } from "../scoring/pareto.js";
import type { Experiment, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { Asha } from "./asha.js";
import { Ledger, lossOf, objectivesOf, proposalsFor, repeatsOf } from "./configuration.js";
import { type Domain, domainOf } from "./domain.js";
import { type Plan, planSearch } from "./plan.js";
import { PopulationSearch } from "./population.js";
import type { Sampler } from "./sampler.js";
import { GpSampler } from "./samplers/gp/sampler.js";
import { grid, random, sobol, startingWith } from "./samplers/sequences.js";
import { Tpe } from "./samplers/tpe.js";
import { UserSampler } from "./samplers/user.js";
import type { Decision, Proposal, Search, Verdict } from "./search.js";
import { startingConfigurations } from "./start.js";

/** The samplers that need no results, and those that model them. */
const SEQUENCES = { random, sobol };
const MODELS = { bayes: Tpe, gp: GpSampler };

/** Where a search's configurations come from, in this order. */
interface Sources {
  /** What an earlier run of the sweep proposed, and this one would have too. */
  resumed: Params[];
  queued: Params[];
  sampler: Sampler;
}

/** A sequence goes over the same configurations again, so it resumes as far as the earlier run had come. */
function fromSequence(sequence: Generator<Params>, known: Map<string, Params>, limit: number): Sources {
  const resumed: Params[] = [];
  let next = sequence.next();
  for (; !next.done && resumed.length < limit && known.has(canonicalJson(next.value)); next = sequence.next()) {
    resumed.push(next.value);
  }
  return { resumed, queued: next.done ? [] : [next.value], sampler: { propose: () => sequence.next().value } };
}

class ExperimentSearch implements Search {
  readonly adaptiveBecause: string | undefined;
  readonly warnings: string[];
  private readonly ledger: Ledger;
  private readonly sources: Sources;
  private readonly asha: Asha | undefined;
  private confirmed = false;

  constructor(
    private readonly spec: SweepSpec,
    private readonly experiment: Experiment,
    private readonly plan: Plan,
    earlier: Params[],
    samplerExports: unknown,
  ) {
    const domain = domainOf(experiment);
    this.adaptiveBecause = plan.adaptiveBecause;
    this.warnings = [...domain.warnings];
    this.ledger = new Ledger(experiment);
    this.sources = this.openSources(domain, plan.paced ? earlier : [], samplerExports);
    this.asha = spec.earlyStopping && new Asha(spec.earlyStopping, this.ledger.repeats);
  }

  ask(room: number): Proposal[] {
    const { ledger, plan } = this;
    const { resumed, queued, sampler } = this.sources;
    // What was proposed before a restart comes alone, so that its results are in before anything new is chosen.
    if (resumed.length > 0) return resumed.splice(0).flatMap((params) => this.add(params));
    const proposals: Proposal[] = [];
    while (!this.confirmed && !ledger.reachedTarget && ledger.configurations.length < plan.limit) {
      if (plan.paced && proposals.length >= room) return proposals;
      const params = queued.shift() ?? sampler.propose(ledger.configurations);
      if (!params) break;
      for (const proposal of this.add(params)) proposals.push(proposal);
    }
    return ledger.open === 0 && !this.confirmed ? this.confirmations() : proposals;
  }

  observe(proposal: Proposal, step: number, value: number | null): Decision[] {
    const { ledger } = this;
    const repeat = ledger.openRepeat(proposal);
    if (!this.asha || value === null || !Number.isFinite(value) || repeat === undefined) return [];
    return this.asha
      .observe(ledger.configurations[proposal.configuration], repeat, step, lossOf(value, this.experiment.metric))
      .flatMap((stopped) => proposalsFor(stopped, ledger.repeats))
      .filter((trial) => ledger.openRepeat(trial) !== undefined)
      .map((trial) => ({ proposal: trial, decision: "stop" }));
  }

  tell(proposal: Proposal, verdict: Verdict): void {
    const configuration = this.ledger.configurations[proposal.configuration];
    const repeat = this.ledger.openRepeat(proposal);
    if (repeat === undefined) return;
    this.asha?.end(configuration, repeat, verdict.state);
    this.ledger.record(configuration, repeat, verdict);
    if (configuration.state !== "running") this.sources.sampler.learn?.(configuration);
  }

  private openSources(domain: Domain, earlier: Params[], samplerExports: unknown): Sources {
    const { spec, experiment } = this;
    const { method, samplerSeed: seed, earlyStopping } = spec;
    const { limit } = this.plan;
    const start = startingConfigurations(domain, experiment, seed, this.warnings);
    const adopted = earlier.map((params) => domain.adopt(params)).filter((params) => params !== undefined);
    const known = new Map(adopted.map((params) => [canonicalJson(params), params]));
    if (method === "grid" || method === "random" || method === "sobol") {
      // In a grid's own order each point is often better than the last, and then early stopping stops none.
      const sequence = method === "grid" ? grid(domain, limit, earlyStopping && seed) : SEQUENCES[method](domain, seed);
      return fromSequence(startingWith(start, sequence), known, limit);
    }
    const objectives = objectivesOf(experiment);
    return {
      resumed: [...known.values()].slice(0, limit),
      queued: start.filter((params) => !known.has(canonicalJson(params))),
      sampler:
        method === "module"
          ? new UserSampler(samplerExports, spec, domain, objectives)
          : new MODELS[method as keyof typeof MODELS](domain, seed, objectives.length),
    };
  }

  private add(params: Params): Proposal[] {
    const { confirm, folds } = this.experiment;
    const further = confirm && this.plan.confirmsAll ? repeatsOf(confirm.seeds, folds) : [];
    return proposalsFor(this.ledger.add(params), [...this.ledger.repeats, ...further]);
  }

  private confirmations(): Proposal[] {
    const { confirm, folds } = this.experiment;
    this.confirmed = true;
    if (!confirm || this.plan.confirmsAll) return [];
    const completed = this.ledger.configurations.filter(({ losses }) => losses);
    return bestByFronts(completed, ({ losses = [] }) => losses, confirm.top).flatMap((configuration) =>
      proposalsFor(configuration, repeatsOf(confirm.seeds, folds)),
    );
  }
}

/**
 * `earlier` holds the configurations that this experiment of the sweep has already proposed, in order, and
 * `samplerExports` what a user's sampler module exports. Throws an InputError for a search that cannot be run.
 */
export function createSearch(
  spec: SweepSpec,
  experiment: Experiment,
  earlier: Params[] = [],
  samplerExports?: unknown,
): Search {
  const plan = planSearch(spec, experiment);
  if (spec.method !== "pbt") return new ExperimentSearch(spec, experiment, plan, earlier, samplerExports);
  if (spec.population) return new PopulationSearch(spec, experiment, spec.population);
  const reason = "method: pbt needs a population. Add population: {size: 8, generations: 10, interval: 2}.";
  throw new InputError(reason, spec.locate("method"));
}
