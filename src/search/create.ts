// Joins a sampler, `start`, seeds, folds, early stopping, the budget, the target and further seeds into one search.

import type { Experiment, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { Asha } from "./asha.js";
import { Budget, type Time } from "./budget.js";
import { History, lossOf, objectivesOf, proposalsFor, repeatsOf } from "./configuration.js";
import { type Domain, domainOf } from "./domain.js";
import { FurtherSeeds } from "./further-seeds.js";
import { planSearch, type SearchPlan } from "./plan.js";
import { PopulationSearch } from "./population.js";
import { Promotion } from "./promotion.js";
import type { Sampler } from "./sampler.js";
import { GpSampler } from "./samplers/gp/sampler.js";
import { type EarlierResults, GuidedSampler } from "./samplers/guide.js";
import { PartialCurveSampler } from "./samplers/partial.js";
import { grid, random, sobol, startingWith } from "./samplers/sequences.js";
import { Tpe } from "./samplers/tpe.js";
import { UserSampler } from "./samplers/user.js";
import type { Decision, Proposal, Search, Verdict } from "./search.js";
import { startingConfigurations } from "./start.js";
import { Training } from "./training.js";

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

/** What a search may know of the world around it. */
export interface Surroundings {
  /** For `learn_from`, and the results of older versions. */
  learnFrom?(): readonly EarlierResults[];
  /** Under `budget.time`. */
  time?: Time;
  /** Such a program is scored by its last value, unless the metric says otherwise. */
  logsToWandb?: boolean;
}

class ExperimentSearch implements Search {
  readonly adaptiveBecause: string | undefined;
  readonly warnings: string[];
  private readonly history: History;
  private readonly sources: Sources;
  private readonly furtherSeeds: FurtherSeeds;
  private readonly asha: Asha | undefined;
  private readonly promotion: Promotion | undefined;
  /** Only where steps are counted. */
  private readonly training: Training | undefined;
  private readonly budget: Budget | undefined;
  private phase: "replaying" | "searching" | "seeding" = "searching";

  constructor(
    private readonly spec: SweepSpec,
    private readonly experiment: Experiment,
    private readonly plan: SearchPlan,
    earlier: Params[],
    samplerExports: unknown,
    { learnFrom, time, logsToWandb }: Surroundings,
  ) {
    const domain = domainOf(experiment);
    const { earlyStopping } = spec;
    const scoresLast = (experiment.metric?.summary ?? (logsToWandb ? "last" : "best")) !== "best";
    this.adaptiveBecause = plan.adaptiveBecause;
    this.warnings = [...domain.warnings];
    this.history = new History(experiment);
    this.furtherSeeds = new FurtherSeeds(experiment);
    this.sources = this.openSources(domain, plan.paced ? earlier : [], samplerExports, learnFrom);
    if (earlyStopping && earlyStopping !== true) this.asha = new Asha(earlyStopping, this.history.repeats, scoresLast);
    if (!plan.promotes && plan.steps === Infinity) return;
    this.training = new Training(plan.steps, scoresLast);
    this.budget = new Budget(this.training, this.history.repeats.length, this.furtherSeeds.trainings, time);
    const { sampler } = this.sources;
    const guidance = (): number => (sampler instanceof GuidedSampler ? sampler.confidence : 0);
    if (plan.promotes) this.promotion = new Promotion(this.training, this.budget, guidance);
  }

  get steps(): Search["steps"] {
    const { training } = this;
    return training && training.limit < Infinity ? { spent: training.spent, limit: training.limit } : undefined;
  }

  ask(room: number): Proposal[] {
    const { history, plan, training } = this;
    const { resumed } = this.sources;
    // What was proposed before a restart comes alone, so that its results are in before anything new is chosen.
    if (resumed.length > 0) {
      this.phase = "replaying";
      return resumed.splice(0).flatMap((params) => this.add(params));
    }
    if (this.phase === "replaying") this.phase = "searching";
    const proposals: Proposal[] = [];
    while (this.phase === "searching" && !history.reachedTarget) {
      if (plan.paced && proposals.length >= room && (training || history.configurations.length < plan.limit))
        return proposals;
      const more = this.next();
      if (more.length === 0) break;
      for (const proposal of more) proposals.push(proposal);
    }
    if ((training ? training.running.size : history.open) > 0 || plan.confirmsAll) return proposals;
    if (!this.experiment.confirm && !this.experiment.adaptiveSeeds) return proposals;
    this.phase = "seeding";
    const further = this.furtherSeeds.ask(
      history.configurations,
      training ? training.left / (training.longest || 1) : Infinity,
    );
    for (const proposal of further) training?.start(proposal);
    return further;
  }

  observe(proposal: Proposal, step: number, value: number | null): Decision[] {
    const { history, training } = this;
    const loss = value !== null && Number.isFinite(value) ? lossOf(value, this.experiment.metric) : Infinity;
    const trial = training?.find(proposal);
    const live = this.phase !== "replaying";
    if (trial) training?.observe(trial, loss, live);
    const pauses = [...((trial && this.promotion?.judge(trial, live)) ?? []), ...(training?.enforce() ?? [])];
    const repeat = history.openRepeat(proposal);
    if (!this.asha || loss === Infinity || repeat === undefined) return pauses;
    const stops = this.asha
      .observe(history.configurations[proposal.configuration], repeat, step, loss)
      .flatMap((stopped) => proposalsFor(stopped, history.repeats))
      .filter((loser) => history.openRepeat(loser) !== undefined)
      .map((loser): Decision => ({ proposal: loser, decision: "stop" }));
    return [...stops, ...pauses];
  }

  observeRepeats(proposal: Proposal, steps: number): Decision[] {
    const trial = this.training?.find(proposal);
    if (trial) this.training?.observeRepeats(trial, steps, this.phase !== "replaying");
    return this.training?.enforce() ?? [];
  }

  tell(proposal: Proposal, verdict: Verdict): void {
    const { history, training, spec } = this;
    const { state, value, seconds } = verdict;
    const configuration = history.configurations[proposal.configuration];
    const trial = training?.find(proposal);
    if (trial) training?.tell(trial, verdict, value === null ? undefined : lossOf(value, this.experiment.metric));
    this.furtherSeeds.tell(proposal, verdict);
    const repeat = history.openRepeat(proposal);
    if (repeat === undefined) return;
    if (spec.budget?.seconds && seconds && (this.promotion || state === "completed")) {
      configuration.seconds = seconds / ((this.promotion && trial?.losses.length) || 1);
    }
    if (state !== "paused") {
      this.asha?.end(configuration, repeat, state);
      history.record(configuration, repeat, verdict);
    }
    this.promotion?.update(configuration);
    if (configuration.state !== "running") this.sources.sampler.learn?.(configuration);
  }

  /** The trials of a new configuration, or of one that goes on. */
  private next(): Proposal[] {
    const { history, promotion } = this;
    const { queued, sampler } = this.sources;
    const mayStart = history.configurations.length < this.plan.limit;
    const choice = promotion?.next(mayStart) ?? (mayStart && this.affordsOne() ? "start" : []);
    if (choice !== "start") return choice;
    const params = queued.shift() ?? sampler.propose(history.configurations);
    return params ? this.add(params) : ((promotion?.next(false) as Proposal[] | undefined) ?? []);
  }

  /** Until a training's length is known, one configuration runs at a time, or the budget could end with none finished. */
  private affordsOne(): boolean {
    const { training, budget } = this;
    if (!training || !budget) return true;
    if (!training.hasCompleted) return training.running.size === 0 && training.left > 0;
    return budget.affords(undefined, Infinity, undefined);
  }

  private openSources(
    domain: Domain,
    earlier: Params[],
    samplerExports: unknown,
    learnFrom: Surroundings["learnFrom"],
  ): Sources {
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
    const resumed = [...known.values()].slice(0, limit);
    const queued = start.filter((params) => !known.has(canonicalJson(params)));
    if (method === "module")
      return { resumed, queued, sampler: new UserSampler(samplerExports, spec, domain, objectives) };
    const Model = this.plan.promotes ? PartialCurveSampler : MODELS[method as keyof typeof MODELS];
    const model = new Model(domain, seed, objectives.length);
    return {
      resumed,
      queued,
      sampler: learnFrom ? new GuidedSampler(model, domain, seed, learnFrom) : model,
    };
  }

  private add(params: Params): Proposal[] {
    const { confirm, folds } = this.experiment;
    const further = confirm && this.plan.confirmsAll ? repeatsOf(confirm.seeds, folds) : [];
    const configuration = this.history.add(params);
    const proposals = proposalsFor(configuration, [...this.history.repeats, ...further]);
    if (this.promotion) this.promotion.start(configuration, proposals, this.phase === "replaying");
    else for (const proposal of proposals) this.training?.start(proposal);
    return proposals;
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
  surroundings: Surroundings = {},
): Search {
  const plan = planSearch(spec, experiment);
  if (spec.method !== "pbt") return new ExperimentSearch(spec, experiment, plan, earlier, samplerExports, surroundings);
  if (spec.population) return new PopulationSearch(spec, experiment, spec.population);
  const reason = "method: pbt needs a population. Add population: {size: 8, generations: 10, interval: 2}.";
  throw new InputError(reason, spec.locate("method"));
}
