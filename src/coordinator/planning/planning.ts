// From a sweep file to its first plan. A real run and a dry run share this.
import { probeConfigurations } from "../../search/axis.js";
import { loadSpec } from "../../spec/load.js";
import type { SweepSpec } from "../../spec/spec.js";
import type { Store } from "../../store/store.js";
import { openTask } from "../../task/registry.js";
import type { Task } from "../../task/task.js";
import { varyingKeys } from "../format.js";
import { type RunOptions, refuseConflicts, refuseUnfitSearches } from "../options.js";
import { fitToTask } from "./experiments.js";
import { PathAliases } from "./path-aliases.js";
import { type Origin, Plan } from "./plan.js";
import { type ResumedSearch, resumeSearch } from "./resume.js";

export interface CheckedSweep {
  spec: SweepSpec;
  task: Task;
  paths: PathAliases;
  /** By experiment, the parameters that it varies. */
  varying: Map<string, string[]>;
}

/** Distinct trials, by how they stood when the run came to them. */
export type OriginCounts = Record<Origin, number>;

/** Finds all that can be wrong with the file and the flags, and fetches nothing. */
export async function checkSweep(file: string, options: RunOptions): Promise<CheckedSweep> {
  const { notify = () => {} } = options;
  refuseConflicts(options);
  const loaded = loadSpec(file, options);
  for (const warning of loaded.warnings) notify(`warning: ${warning}`);
  const task = await openTask(loaded, { directory: loaded.directory, notify });
  const spec = fitToTask(loaded, task);
  refuseUnfitSearches(spec, options);
  const paths = new PathAliases([spec.task, spec.allExperiments.map(({ space }) => space)]);
  const varying = new Map(spec.experiments.map(({ name, space }) => [name, varyingKeys(probeConfigurations(space))]));
  return { spec, task, paths, varying };
}

/** Fetches and hashes the inputs, and plans all that can be planned before a new result. It stores nothing. */
export async function firstPlan(
  sweep: CheckedSweep,
  store: Store,
  options: RunOptions,
  capacity: number,
): Promise<Plan> {
  const context = { ...sweep, store, usesRedis: Boolean(options.redis), retryFailed: options.retryFailed ?? false };
  const searches: ResumedSearch[] = [];
  for (const experiment of sweep.spec.experiments) searches.push(await resumeSearch(context, experiment));
  const plan = new Plan(context, searches);
  await plan.extend(capacity);
  return plan;
}

export function countOrigins(plan: Plan): OriginCounts {
  const counts = { reused: 0, new: 0, underway: 0, pruned: 0, failed: 0, skipped: 0 };
  for (const { origin } of plan.trials.values()) counts[origin]++;
  return counts;
}

/** Such as "12 reused, 6 new". */
export function formatOrigins(counts: OriginCounts, unplanned: number): string {
  const rarer = {
    underway: "already queued",
    pruned: "pruned without a run",
    failed: "failed before",
    skipped: "left for a run without --retry-failed",
  };
  const others = Object.entries(rarer).flatMap(([origin, words]) => {
    const count = counts[origin as Origin];
    return count > 0 ? [`${count} ${words}`] : [];
  });
  if (unplanned > 0) others.push(`and up to ${unplanned} more as results come in`);
  return [`${counts.reused} reused`, `${counts.new} new`, ...others].join(", ");
}

/** Trials that the searches will still propose, as far as `run_cap` and `confirm` tell. */
export function unplannedTrials(spec: SweepSpec, plan: Plan): number {
  let total = 0;
  for (const { experiment, search, entries, byConfiguration, open } of plan.lanes) {
    if (open === 0 || search.adaptiveBecause === undefined) continue;
    const { seeds, confirm } = experiment;
    const configurations = (spec.method === "grid" ? undefined : spec.runCap) ?? byConfiguration.length;
    const confirming = confirm ? Math.min(confirm.top, configurations) * confirm.seeds.length : 0;
    total += Math.max(0, configurations * seeds.length + confirming - entries.length);
  }
  return total;
}
