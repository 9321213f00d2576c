// Where a search's configurations come from: an earlier run, `start`, and the sampler that `method` names.
import type { Experiment, SweepSpec } from "../spec/spec.js";
import { canonicalJson } from "../support/json.js";
import type { Params } from "../task/task.js";
import { objectivesOf } from "./configuration.js";
import { domainOf } from "./domain.js";
import type { SearchPlan } from "./plan.js";
import type { Sampler } from "./sampler.js";
import { GpSampler } from "./samplers/gp/sampler.js";
import { type EarlierResults, GuidedSampler } from "./samplers/guide.js";
import { PartialCurveSampler } from "./samplers/partial.js";
import { grid, random, sobol, startingWith } from "./samplers/sequences.js";
import { Tpe } from "./samplers/tpe.js";
import { UserSampler } from "./samplers/user.js";

/** The samplers that need no results, and those that model them. */
const SEQUENCES = { random, sobol };
const MODELS = { bayes: Tpe, gp: GpSampler };

/** Where a search's configurations come from, in this order. */
export interface Sources {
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

interface Known {
  start: Params[];
  /** What earlier runs proposed, in order. */
  earlier: Params[];
  samplerExports: unknown;
  learnFrom?(): readonly EarlierResults[];
}

export function openSources(
  spec: SweepSpec,
  experiment: Experiment,
  { limit, promotes }: SearchPlan,
  { start, earlier, samplerExports, learnFrom }: Known,
): Sources {
  const domain = domainOf(experiment);
  const { method, samplerSeed: seed, earlyStopping } = spec;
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
  const Model = promotes ? PartialCurveSampler : MODELS[method as keyof typeof MODELS];
  const model = new Model(domain, seed, objectives.length);
  return {
    resumed,
    queued,
    sampler: learnFrom ? new GuidedSampler(model, domain, seed, learnFrom) : model,
  };
}
