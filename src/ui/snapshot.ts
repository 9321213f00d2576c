// One reading of a sweep's results, and what the dashboard has worked out from it so far.
import { contextOf, type ReportContext } from "../report/context.js";
import type { SweepResults } from "../store/records.js";
import { stepMetricsOf, versionOf } from "../store/results.js";
import type { Store } from "../store/store.js";
import type { Row, RowKind } from "./api.js";
import { configurationRows, trialRows } from "./rows.js";

export class Snapshot {
  readonly context: ReportContext;
  private readonly lists: Partial<Record<RowKind, Row[]>> = {};

  /** `results` has no steps for completed trials. */
  constructor(readonly results: SweepResults) {
    this.context = contextOf(results);
  }

  rows(kind: RowKind): Row[] {
    this.lists[kind] ??= (kind === "trials" ? trialRows : configurationRows)(this.context);
    return this.lists[kind];
  }
}

/** Keeps the latest snapshot, since the page asks several things of each. */
export class Snapshots {
  private latest?: { key: string; snapshot: Snapshot };
  private scanned = { key: "", trials: new Set<string>(), metrics: new Set<string>() };

  /** At least as new as `version`, which by default is the store's own. */
  of(store: Store, sweep: string | undefined, version: string = versionOf(store, sweep)): Snapshot {
    const key = JSON.stringify([store.sweeps.get(sweep).name, version]);
    if (this.latest?.key !== key)
      this.latest = { key, snapshot: new Snapshot(store.results(sweep, { curves: false })) };
    return this.latest.snapshot;
  }

  /** The metrics that have learning curves. Reading every step is slow, so a completed trial's are read once. */
  stepMetrics(store: Store, { results: { sweep, trials } }: Snapshot): string[] {
    const key = JSON.stringify([store.id, sweep]);
    if (this.scanned.key !== key) this.scanned = { key, trials: new Set(), metrics: new Set() };
    const { scanned } = this;
    const fresh = trials.filter(({ id }) => !scanned.trials.has(id));
    for (const metric of stepMetricsOf(
      store,
      fresh.map(({ id }) => id),
    ))
      scanned.metrics.add(metric);
    for (const { id, state } of fresh) if (state === "completed") scanned.trials.add(id);
    return [...scanned.metrics].sort();
  }
}
