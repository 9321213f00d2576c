// One reading of a sweep's results, and what the dashboard has worked out from it so far.
import { contextOf, type ReportContext } from "../report/context.js";
import type { Configuration, ExperimentResults } from "../scoring/study.js";
import type { SweepResults } from "../store/records.js";
import { stepMetricsOf, versionOf } from "../store/results.js";
import type { Store } from "../store/store.js";
import { InputError } from "../support/errors.js";
import { sha256 } from "../support/hash.js";
import type { ListedConfiguration, ListedTrial } from "./api.js";
import { listConfigurations, listTrials } from "./lists.js";
import { configurationRows, type Row, trialRows } from "./view/rows.js";
import type { View } from "./view/view.js";

const ID_LENGTH = 16;

export interface Placed {
  experiment: ExperimentResults;
  configuration: Configuration;
}

function once<T>(make: () => T): () => T {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

export class Reading {
  readonly context: ReportContext;
  /** A configuration's id stays the same when seeds are added, and from one version to the next. */
  readonly ids = new Map<Configuration, string>();
  private readonly places = new Map<string, Placed>();

  /** `results` has no steps for completed trials. */
  constructor(readonly results: SweepResults) {
    this.context = contextOf(results);
    for (const experiment of this.context.study.values()) {
      for (const configuration of experiment.configurations) {
        const id = sha256(`${experiment.name}\n${configuration.key}`).slice(0, ID_LENGTH);
        this.ids.set(configuration, id);
        const place = { experiment, configuration };
        for (const each of [{ id }, ...configuration.trials])
          if (!this.places.has(each.id)) this.places.set(each.id, place);
      }
    }
  }

  readonly trials: () => ListedTrial[] = once(() => listTrials(this.context, this.ids));
  readonly configurations: () => ListedConfiguration[] = once(() => listConfigurations(this.context, this.ids));
  readonly rows: Record<View["rows"], () => Row[]> = {
    trials: once(() => trialRows({ experiments: this.results.sweep.experiments, trials: this.trials() })),
    configurations: once(() => configurationRows(this.configurations())),
  };

  /** By a configuration's id, or by that of one of its trials. */
  find(id: string): Placed | undefined {
    return this.places.get(id);
  }

  get(id: string): Placed {
    const place = this.find(id);
    if (!place) throw new InputError(`the sweep ${this.results.sweep.name} has no trial or configuration "${id}".`);
    return place;
  }
}

/** Keeps the latest reading, since the page asks several things of each. */
export class Readings {
  /** `revisions` are those that it is at least as new as. */
  private latest?: { key: string; revisions: Set<string>; reading: Reading };
  private scanned = { key: "", trials: new Set<string>(), metrics: new Set<string>() };

  /** At least as new as `revision`, which by default is the store's own. */
  of(store: Store, sweep: string | undefined, at?: number, revision?: string): Reading {
    const key = JSON.stringify([store.sweeps.get(sweep).name, at]);
    const wanted = revision ?? versionOf(store, sweep);
    if (this.latest?.key !== key || !this.latest.revisions.has(wanted)) {
      const revisions = new Set([wanted, revision ? versionOf(store, sweep) : wanted]);
      this.latest = { key, revisions, reading: new Reading(store.results(sweep, { at, curves: false })) };
    }
    return this.latest.reading;
  }

  /** The metrics that have learning curves. Reading every step is slow, so a completed trial's are read once. */
  stepMetrics(store: Store, { results: { sweep, trials } }: Reading): string[] {
    const key = JSON.stringify([store.id, sweep]);
    if (this.scanned.key !== key) this.scanned = { key, trials: new Set(), metrics: new Set() };
    const { scanned } = this;
    const fresh = trials.filter(({ id }) => !scanned.trials.has(id));
    const ids = fresh.map(({ id }) => id);
    for (const metric of stepMetricsOf(store, ids)) scanned.metrics.add(metric);
    for (const { id, state } of fresh) if (state === "completed") scanned.trials.add(id);
    return [...scanned.metrics].sort();
  }
}

/** What a route that reads a sweep is given. */
export interface Request {
  store: Store;
  reading: Reading;
  query: URLSearchParams;
}
