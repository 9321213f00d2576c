// What can be said of an experiment's search before it starts: its size, whether results steer it, and whether its
// settings go together.
import type { Experiment, SweepSpec } from "../spec/spec.js";
import { InputError } from "../support/errors.js";
import { MAX_COMBINATIONS } from "./block.js";
import { type Domain, domainOf } from "./domain.js";
import { MAX_TRIALS } from "./space.js";

/** Without run_cap, a random or Sobol search over more trials than this is handed out as workers come free. */
const MAX_UNCAPPED_AT_ONCE = 10_000;

export interface SearchPlan {
  /** The most configurations that the search will try; Infinity when only the user ends it. */
  limit: number;
  /** The most trials that it will run; undefined where nothing bounds it and they come as there is room. */
  trials: number | undefined;
  /** Whether configurations come as there is room, rather than all at once. */
  paced: boolean;
  /** Whether `confirm` takes every configuration, so that its seeds need not wait. */
  confirmsAll: boolean;
  /** Whether trials are paused and promoted. */
  promotes: boolean;
  /** Its share of `budget.steps`; Infinity without one. */
  steps: number;
  adaptiveBecause: string | undefined;
}

function count(number: number): string {
  if (number < 1e15) return number.toLocaleString("en");
  return Number.isFinite(number) ? `about ${number.toExponential(1)}` : "over 1e+308";
}

function refuseRanges({ blocks }: Domain, experiment: Experiment): void {
  const block = blocks.find(({ size }) => size === Infinity);
  if (!block) return;
  const { name } = block.endless ?? block.members[0].axis;
  const reason = block.endless
    ? `${name} has no end of values, so a grid cannot cover it. List its values`
    : `${name} and the parameters tied to it have over ${count(MAX_COMBINATIONS)} combinations for a grid to check. List fewer values`;
  throw new InputError(`${reason}, or use method: random, sobol or bayes with a run_cap.`, experiment.locate(name));
}

function refuseSize(spec: SweepSpec, experiment: Experiment, limit: number, trials: number): never {
  const { name } = experiment;
  const [fix, location] =
    spec.method === "pbt"
      ? ["Lower the population's size or generations.", spec.locate("population")]
      : limit === spec.runCap
        ? ["Lower run_cap.", spec.locate("run_cap")]
        : ["List fewer values, or use method: sobol or bayes with a run_cap.", experiment.locate("parameters")];
  throw new InputError(
    `${name === "default" ? "the sweep" : name} has ${count(limit)} configurations, which make ${count(trials)} trials; ` +
      `the limit is ${count(MAX_TRIALS)}. ${fix}`,
    location,
  );
}

/** Such as "method: bayes", for a method that results steer. */
function steeredBy({ method, samplerModule }: SweepSpec): string | undefined {
  if (method === "grid" || method === "random" || method === "sobol") return undefined;
  return `method: ${method === "module" ? samplerModule : method}`;
}

function refuseCombinations(spec: SweepSpec, experiment: Experiment): void {
  const { method, earlyStopping, runCap } = spec;
  const { confirm, adaptiveSeeds, metric, objectives } = experiment;
  const refuse = (key: string, reason: string): never => {
    throw new InputError(reason, key === "confirm" || key === "seeds" ? experiment.locate(key) : spec.locate(key));
  };
  const ranksWith = [
    earlyStopping && "early_terminate",
    spec.learnFrom && "learn_from",
    steeredBy(spec),
    confirm && "confirm",
    adaptiveSeeds && "seeds: {max}",
  ].find(Boolean);
  if (ranksWith && !metric) {
    refuse(
      ranksWith.split(":")[0],
      `${ranksWith} needs a metric to rank by. Add metric: {name: loss, goal: minimize}.`,
    );
  }
  if (objectives && earlyStopping) {
    const reason = "early_terminate ranks by one metric, so it would stop trials that are best on another objective.";
    refuse("early_terminate", `${reason} Remove it, or use metric in place of objectives.`);
  }
  if (objectives && adaptiveSeeds)
    refuse("seeds", "seeds: {max} looks for one winner, and objectives have none. Use confirm.");
  if (spec.budget?.steps && !metric)
    refuse("budget", "budget.steps counts the steps that report the metric. Add metric: {name: loss, goal: minimize}.");
  if (spec.learnFrom && method !== "bayes" && method !== "gp")
    refuse("learn_from", "learn_from guides method: bayes or gp. Use one of them, or remove learn_from.");
  if (method !== "pbt") return;
  const unfit = (key: string, reason: string): never =>
    refuse(key, `${key} does not go with method: pbt, ${reason}. Remove ${key}.`);
  if (objectives) refuse("method", "method: pbt ranks its members by one metric. Use metric in place of objectives.");
  if (earlyStopping) unfit("early_terminate", "which replaces its worst members itself");
  if (confirm) unfit("confirm", "where a new seed has no checkpoint to start from");
  if (adaptiveSeeds)
    refuse(
      "seeds",
      "seeds: {max} does not go with method: pbt, where a new seed has no checkpoint to start from. List the seeds.",
    );
  if (spec.budget?.steps)
    refuse("budget", "budget.steps does not go with method: pbt, whose population sets its steps. Remove it.");
  if (runCap !== undefined) unfit("run_cap", "whose length is the population's size times its generations");
}

/** The experiments that search share the budget equally. One with a single configuration, such as a baseline, has none. */
function stepsFor({ budget, allExperiments }: SweepSpec, experiment: Experiment): number {
  if (!budget?.steps) return Infinity;
  const searching = allExperiments.filter((other) => domainOf(other).size > 1);
  if (searching.length === 0) return budget.steps / allExperiments.length;
  return domainOf(experiment).size > 1 ? Math.floor(budget.steps / searching.length) : Infinity;
}

export function planSearch(spec: SweepSpec, experiment: Experiment): SearchPlan {
  const { method, runCap, earlyStopping, population } = spec;
  const { seeds, confirm, adaptiveSeeds, metric, folds = 1 } = experiment;
  const domain = domainOf(experiment);
  if (method === "grid") refuseRanges(domain, experiment);
  const { size } = domain;
  const evolves = method === "pbt" && population;
  const limit = evolves ? Math.min(size, population.size) * population.generations : Math.min(size, runCap ?? Infinity);
  const bounded = method === "grid" || method === "pbt" || runCap !== undefined;
  const trials =
    folds *
    (limit * (seeds.length + (adaptiveSeeds?.length ?? 0)) +
      (confirm ? Math.min(limit, confirm.top) * confirm.seeds.length : 0));
  if (bounded && trials > MAX_TRIALS) refuseSize(spec, experiment, limit, trials);
  refuseCombinations(spec, experiment);

  const steps = stepsFor(spec, experiment);
  const promotes = earlyStopping === true && limit > 1;
  const pacedBecause = [
    promotes && "early_terminate",
    steps < Infinity && "budget.steps",
    (size > 1 || evolves) && steeredBy(spec),
    metric?.target !== undefined && limit > 1 && "metric.target",
    !bounded && size * seeds.length * folds > MAX_UNCAPPED_AT_ONCE && `method: ${method} without run_cap`,
  ].find(Boolean);
  const stopsEarly = earlyStopping !== undefined && limit > 1;
  const confirmsAll = confirm !== undefined && confirm.top >= limit && !pacedBecause && !stopsEarly;
  return {
    limit,
    trials: (bounded && steps === Infinity) || !pacedBecause ? trials : undefined,
    paced: Boolean(pacedBecause),
    confirmsAll,
    promotes,
    steps,
    adaptiveBecause:
      pacedBecause ||
      (stopsEarly && "early_terminate") ||
      (confirm && !confirmsAll && "confirm") ||
      (adaptiveSeeds && "seeds: {max}") ||
      undefined,
  };
}

/** The most trials that an experiment will run, without listing them. Undefined for a search with no set end. */
export function plannedTrials(spec: SweepSpec, experiment: Experiment): number | undefined {
  return planSearch(spec, experiment).trials;
}
