// `keep: N`: removes the outputs of an experiment's trials once their configuration is out of its best N.
import { rm } from "node:fs/promises";
import { leadingTrials } from "../../scoring/best.js";
import { type Lane, resultsOf } from "../planning/lane.js";
import type { Plan } from "../planning/plan.js";

/** Ranking reads every result, so it is done less often in a larger sweep: at most this share of the time. */
const SHARE = 0.02;

export class Retention {
  private readonly removed = new Set<string>();
  private next = 0;

  constructor(private readonly plan: Plan) {}

  async sweep({ isLast = false }: { isLast?: boolean } = {}): Promise<void> {
    const { context, lanes, trials } = this.plan;
    const { spec, store } = context;
    const start = performance.now();
    if (spec.keep === undefined || (start < this.next && !isLast)) return;
    const spare = new Map(lanes.map((lane) => [lane.experiment.name, this.spareOf(lane, spec.keep as number)]));
    const unwanted = [...trials.keys()].filter((id) => {
      if (this.removed.has(id) || !spare.get(trials.get(id)?.experiment ?? "")?.has(id)) return false;
      return store.sweeps
        .holders(id)
        .every(({ sweep, experiment }) => sweep === spec.name && spare.get(experiment)?.has(id));
    });
    this.next = start + (performance.now() - start) / SHARE;
    for (const id of unwanted) {
      this.removed.add(id);
      await rm(store.modelFolder(id), { recursive: true, force: true });
    }
  }

  /** The completed trials whose output the lane can never need again. */
  private spareOf(lane: Lane, keep: number): Set<string> {
    const { confirm, metric } = lane.experiment;
    const isOver = lane.stage === "over";
    // Any member's checkpoint may be a later generation's start.
    if (!metric || (this.plan.context.spec.population && !isOver)) return new Set();
    const settled = lane.byConfiguration.filter((entries) => entries.every(({ verdict }) => verdict)).flat();
    const results = resultsOf(this.plan.context, { ...lane, entries: settled });
    const kept = leadingTrials(results, isOver ? keep : Math.max(keep, confirm?.top ?? 0));
    // A run with more generations would start from the last one.
    const last = lane.entries.at(-1)?.lineage?.generation;
    for (const { trial, lineage } of lane.entries) if (lineage && lineage.generation === last) kept.add(trial);
    return new Set(results.trials.flatMap(({ id }) => (kept.has(id) ? [] : [id])));
  }
}
