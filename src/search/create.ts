// Joins a sampler, `start`, seeds, folds, early stopping, the budget, the target and further seeds into one search.

import type { Experiment, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import type { Params } from "../task/task.js";
import { Asha } from "./asha.js";
import { Budget, type Time } from "./budget.js";
import { History, lossOf, proposalsFor, repeatsOf } from "./configuration.js";
import { domainOf } from "./domain.js";
import { FurtherSeeds } from "./further-seeds.js";
import { planSearch, type SearchPlan } from "./plan.js";
import { PopulationSearch } from "./population.js";
import { Promotion } from "./promotion.js";
import { type EarlierResults, GuidedSampler } from "./samplers/guide.js";
import type { Decision, Proposal, Search, Verdict } from "./search.js";
import { openSources, type Sources } from "./sources.js";
import { startingConfigurations } from "./start.js";
import { mean } from "./statistics.js";
import { Training } from "./training.js";

/** What a search may know of the world around it. */
export interface SearchContext {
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
    private readonly context: SearchContext,
  ) {
    const { learnFrom, time, logsToWandb } = context;
    const domain = domainOf(experiment);
    const { earlyStopping } = spec;
    const scoresLast = (experiment.metric?.summary ?? (logsToWandb ? "last" : "best")) !== "best";
    this.adaptiveBecause = plan.adaptiveBecause;
    this.warnings = [...domain.warnings];
    this.history = new History(experiment);
    this.furtherSeeds = new FurtherSeeds(experiment);
    const start = startingConfigurations(domain, experiment, spec.samplerSeed, this.warnings);
    this.sources = openSources(spec, experiment, plan, {
      start,
      earlier: plan.paced ? earlier : [],
      samplerExports,
      learnFrom,
    });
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
    const proposals = this.promotion?.takeDue() ?? [];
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
    const choice =
      promotion?.next(mayStart) ?? (mayStart && this.affordsOne() && !this.needsTimeForSeeds() ? "start" : []);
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

  /** Under a budget of time, a search that never ended would never get to its further seeds. */
  private needsTimeForSeeds(): boolean {
    const { time } = this.context;
    if (!time || !this.experiment.adaptiveSeeds) return false;
    const usual = mean(this.history.configurations.flatMap(({ seconds }) => seconds ?? []));
    return time.left() < Math.min(time.seconds / 2, (this.furtherSeeds.trainings + 1) * usual);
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
  context: SearchContext = {},
): Search {
  const plan = planSearch(spec, experiment);
  if (spec.method !== "pbt") return new ExperimentSearch(spec, experiment, plan, earlier, samplerExports, context);
  if (spec.population) return new PopulationSearch(spec, experiment, spec.population);
  const reason = "method: pbt needs a population. Add population: {size: 8, generations: 10, interval: 2}.";
  throw new InputError(reason, spec.locate("method"));
}
