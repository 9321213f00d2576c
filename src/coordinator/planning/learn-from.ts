// The earlier results that guide a search: those that `learn_from` names, and those of the sweep's last version.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isPopulation } from "../../scoring/lineage.js";
import { metricAt, select, wasStopped } from "../../scoring/selection.js";
import { mean } from "../../scoring/statistics.js";
import { type Configuration, type ExperimentResults, studyOf } from "../../scoring/study.js";
import { domainOf } from "../../search/domain.js";
import type { EarlierResults } from "../../search/samplers/guide.js";
import type { Experiment, SweepSpec } from "../../spec/spec.js";
import { readExport } from "../../store/export.js";
import type { SweepResults } from "../../store/records.js";
import type { Store } from "../../store/store.js";
import { InputError, suggestion } from "../../support/errors.js";
import type { Reuse } from "./reuse.js";

interface Context {
  spec: SweepSpec;
  store: Store;
  reuse: Reuse;
  notify(message: string): void;
}

const LEAST_RESULTS = 3;

/** Those that completed come first, as the report ranks them. Then come those that were stopped, and then the failed. */
function ranked(experiment: ExperimentResults): EarlierResults {
  const { metric, configurations } = experiment;
  if (!metric || isPopulation(experiment)) return [];
  const sign = metric.goal === "minimize" ? 1 : -1;
  const scored = select(experiment).ranking.map(({ configuration }) => configuration);
  const isScored = new Set(scored);
  const lossOf = ({ trials }: Configuration): number => {
    const values = trials.filter(wasStopped).map((trial) => metricAt(trial, metric.name) ?? Number.NaN);
    return Number.isFinite(mean(values)) ? sign * mean(values) : Infinity;
  };
  const others = configurations.filter((one) => !isScored.has(one)).map((one) => ({ one, loss: lossOf(one) }));
  const stopped = others.filter(({ loss }) => loss < Infinity).sort((a, b) => a.loss - b.loss);
  const failed = others.filter(
    ({ one, loss }) => loss === Infinity && one.trials.some(({ state }) => state === "failed" || state === "completed"),
  );
  if (scored.length + stopped.length < LEAST_RESULTS) return [];
  return [...scored, ...[...stopped, ...failed].map(({ one }) => one)].map(({ params }) => params);
}

function read({ spec, store }: Context, source: string): SweepResults {
  const location = spec.locate("learn_from");
  if (source === spec.name)
    throw new InputError(`learn_from names this sweep, which learns from itself anyway. Remove ${source}.`, location);
  if (store.sweeps.find(source)) return store.results(source);
  const file = resolve(spec.directory, source);
  if (existsSync(file)) return readExport(file);
  const advice = suggestion(source, store.sweeps.names());
  throw new InputError(
    `learn_from names ${source}, which is neither a sweep in ${store.dir} nor a file. ${advice}`.trim(),
    location,
  );
}

/** The experiments of one source that varied some parameter that this sweep varies. */
function usefulIn(context: Context, source: string): EarlierResults[] {
  const axes = context.spec.allExperiments.flatMap((experiment) => domainOf(experiment).parameters);
  const varied = axes.filter(({ size }) => size > 1).map(({ name }) => name);
  const alike = [...studyOf(read(context, source)).values()].filter(({ searched }) =>
    searched.some((name) => varied.includes(name)),
  );
  const useful = alike.map(ranked).filter(({ length }) => length > 0);
  const reason = alike.length > 0 ? `has fewer than ${LEAST_RESULTS} scores` : "varied none of this sweep's parameters";
  if (useful.length === 0) context.notify(`The search goes on without ${source}, which ${reason}.`);
  return useful;
}

/** Reading and ranking are done once for all experiments. */
const named = new WeakMap<Context, EarlierResults[]>();

/** The members that an edit has made stale become the last version only once the run has stored its plan. */
function lastVersion({ spec, store, reuse }: Context): SweepResults | undefined {
  if (!store.sweeps.find(spec.name)) return undefined;
  if (store.versions.members(spec.name).some(({ trial }) => reuse.stale.has(trial))) return store.results(spec.name);
  const latest = store.versions.latest(spec.name);
  return latest > 1 ? store.results(spec.name, { at: latest - 1 }) : undefined;
}

/** Checks `learn_from` now. Which version is the last is known only when the search first proposes. */
export function earlierResults(context: Context, { name, metric, objectives }: Experiment): () => EarlierResults[] {
  const fromFile = named.get(context) ?? (context.spec.learnFrom ?? []).flatMap((source) => usefulIn(context, source));
  named.set(context, fromFile);
  return () => {
    const older = objectives ? undefined : lastVersion(context);
    const own = older && studyOf(older).get(name);
    const isAlike = own?.metric?.name === metric?.name && own?.metric?.goal === metric?.goal;
    return [own && isAlike ? ranked(own) : [], ...fromFile].filter(({ length }) => length > 0);
  };
}
