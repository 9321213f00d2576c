// `keep: N`: removes the outputs of an experiment's trials once their configuration is out of its best N, and
// the checkpoints of paused ones likewise.
import { existsSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { SAVED_PARTS } from "../../queue/work-folder.js";
import { leadingTrials } from "../../scoring/best.js";
import { mean } from "../../scoring/statistics.js";
import { groupBy } from "../../support/collections.js";
import type { Plan } from "../planning/plan.js";
import { type Entry, resultsOf, type Study } from "../planning/study.js";

/** Ranking reads every result, so it is done less often in a larger sweep: at most this share of the time. */
const SHARE = 0.02;

export class Retention {
  private readonly removed = new Set<string>();
  private next = 0;

  constructor(private readonly plan: Plan) {}

  async sweep({ isLast = false }: { isLast?: boolean } = {}): Promise<void> {
    const { context, studies, trials } = this.plan;
    const { spec, store } = context;
    const start = performance.now();
    if (spec.keep === undefined || (start < this.next && !isLast)) return;
    const spare = new Map(studies.map((study) => [study.experiment.name, this.spareOf(study, spec.keep as number)]));
    const unwanted = [...trials.keys()].filter((id) => {
      if (this.removed.has(id) || !spare.get(trials.get(id)?.experiment ?? "")?.has(id)) return false;
      return store.sweeps
        .holders(id)
        .every(({ sweep, experiment }) => sweep === spec.name && spare.get(experiment)?.has(id));
    });
    for (const study of studies) this.trimPaused(study, spec.keep);
    this.next = start + (performance.now() - start) / SHARE;
    for (const id of unwanted) {
      this.removed.add(id);
      await rm(store.modelFolder(id), { recursive: true, force: true });
    }
  }

  /** At each rung, only the best keep what they saved. Any other starts again if it is ever resumed. */
  private trimPaused({ byConfiguration, experiment }: Study, keep: number): void {
    const { store } = this.plan.context;
    const paused = byConfiguration.filter((entries) => entries.every(({ stopped }) => stopped === "paused"));
    const lossOf = (entries: Entry[]): number => {
      const score = mean(entries.map(({ verdict }) => verdict?.value ?? Number.NaN));
      return Number.isNaN(score) ? Infinity : experiment.metric?.goal === "maximize" ? -score : score;
    };
    const rungs = groupBy(paused, ([{ reports = 1 }]) => Math.floor(Math.log2(reports)));
    const spare = [...rungs.values()].flatMap((rung) => rung.sort((a, b) => lossOf(a) - lossOf(b) || 0).slice(keep));
    for (const { trial } of spare.flat()) {
      const folders = SAVED_PARTS.map((part) => join(store.dir, "work", trial, part)).filter(existsSync);
      if (
        folders.length === 0 ||
        store.sweeps.holders(trial).length > 1 ||
        store.trials.find(trial)?.state !== "paused"
      )
        continue;
      for (const folder of folders) rmSync(folder, { recursive: true, force: true });
    }
  }

  /** The completed trials whose output the study can never need again. */
  private spareOf(study: Study, keep: number): Set<string> {
    const { confirm, adaptiveSeeds, metric } = study.experiment;
    const isOver = study.stage === "over";
    // Any member's checkpoint may be a later generation's start, and further seeds may lift any configuration.
    if (!metric || ((this.plan.context.spec.population || adaptiveSeeds) && !isOver)) return new Set();
    const settled = study.byConfiguration.filter((entries) => entries.every(({ verdict }) => verdict)).flat();
    const results = resultsOf(this.plan.context, { ...study, entries: settled });
    const kept = leadingTrials(results, isOver ? keep : Math.max(keep, confirm?.top ?? 0));
    // A run with more generations would start from the last one.
    const last = study.entries.at(-1)?.lineage?.generation;
    for (const { trial, lineage } of study.entries) if (lineage && lineage.generation === last) kept.add(trial);
    return new Set(results.trials.flatMap(({ id, state }) => (state !== "completed" || kept.has(id) ? [] : [id])));
  }
}
