// From a sweep file to its first plan. A real run and a dry run share this.

import { resolve } from "node:path";
import { Project } from "../../project/project.js";
import { plannedTrials } from "../../search/plan.js";
import { loadSpec } from "../../spec/load.js";
import type { SweepSpec } from "../../spec/spec.js";
import { DEFAULT_DIR, type Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { secretsInWords, secretsOf } from "../../support/secrets.js";
import { varyingKeys } from "../format.js";
import { type RunOptions, refuseConflicts, refuseUnfitSearches } from "../options.js";
import { decisiveParameters } from "./arrival.js";
import { fitToTasks, openTasks, probesOf } from "./experiments.js";
import { PathAliases } from "./path-aliases.js";
import { Plan } from "./plan.js";
import { type CheckedSweep, type ResumedSearch, resumeSearch } from "./resume.js";
import { Reuse } from "./reuse.js";
import { refuseSecretParameters } from "./secrets.js";
import { checkStages } from "./stages.js";
import type { Origin } from "./study.js";

/** Distinct trials, by how they stood when the run came to them. */
export type OriginCounts = Record<Origin, number>;

async function loadSampler({ samplerModule, directory, locate }: SweepSpec): Promise<CheckedSweep["sampler"]> {
  if (samplerModule === undefined) return undefined;
  const { importModule, moduleFiles } = await import("../../task/module/files.js");
  const { digest } = await moduleFiles(samplerModule, directory, locate("method"));
  return { digest, exports: await importModule(resolve(directory, samplerModule), locate("method")) };
}

/** Finds all that can be wrong with the file and the flags, and fetches nothing. */
export async function checkSweep(file: string, options: RunOptions, isDry = false): Promise<CheckedSweep> {
  const { notify = () => {} } = options;
  refuseConflicts(options);
  const loaded = loadSpec(file, options);
  for (const experiment of loaded.allExperiments) refuseSecretParameters(experiment);
  for (const text of loaded.warnings) notify(warning(text));
  const { directory } = loaded;
  const hasCommand = loaded.experiments.some(({ task = loaded.task }) => task.kind === "command");
  const ships = Boolean(options.redis || options.cluster);
  const project = hasCommand
    ? await Project.open({
        directory,
        sweepFile: options.source ? undefined : loaded.file,
        secrets: loaded.allExperiments.flatMap(({ task = loaded.task }) =>
          task.kind === "command" ? [...secretsOf(task.env ?? {}), ...secretsInWords(task.command)] : [],
        ),
        sweepFolder: options.dir ?? DEFAULT_DIR,
        isDry,
        ships,
      })
    : undefined;
  const tasks = await openTasks(loaded, {
    directory,
    project,
    device: options.device,
    notify,
    progress: options.onProgress,
  });
  const { prepare } = options;
  for (const task of new Set(tasks.values())) {
    const own = { prepare: task.prepare.bind(task) };
    if (prepare) task.prepare = (params) => prepare(params, own);
  }
  const spec = fitToTasks(loaded, tasks);
  const sampler = await loadSampler(spec);
  checkStages(spec);
  refuseUnfitSearches(spec, sampler?.exports, options);
  const paths = new PathAliases(spec.allExperiments.map(({ task = spec.task, space }) => [task, space]));
  const varying = new Map(spec.experiments.map((experiment) => [experiment.name, varyingKeys(probesOf(experiment))]));
  const decisive = new Map(
    spec.experiments.map((experiment) => [experiment.name, decisiveParameters(spec, experiment)]),
  );
  return { spec, tasks, project, sampler, paths, varying, decisive };
}

/** The full ids of the trials that `--rerun` names. */
function trialsToRerun({ spec }: CheckedSweep, store: Store, { rerun = [] }: RunOptions): Set<string> {
  const ids = rerun.map((prefix) => {
    const { id, state } = store.trial(prefix);
    const refuse = (reason: string): never => {
      throw new InputError(reason, { file: `--rerun ${prefix}` });
    };
    if (state === "running") refuse(`trial ${id} is running. Wait for it to end.`);
    const isRun = ({ sweep, experiment }: { sweep: string; experiment: string }): boolean =>
      sweep === spec.name && spec.experiments.some(({ name }) => name === experiment);
    if (!store.sweeps.holders(id).some(isRun))
      refuse(`trial ${id} is not among the trials of ${spec.name} that this command runs.`);
    return id;
  });
  return new Set(ids);
}

/** Those of `--rerun` that the searches have not come to. */
export function missedReruns(plan: Plan): string | undefined {
  const missed = [...plan.context.rerun].filter((id) => !plan.trials.has(id));
  if (missed.length === 0) return undefined;
  return `--rerun ${missed.join(", ")}: the sweep no longer has such a trial, since its file, flags or inputs have changed.`;
}

/** Fetches and hashes the inputs, and plans all that can be planned before a new result. It stores nothing. */
export async function firstPlan(
  sweep: CheckedSweep,
  store: Store,
  options: RunOptions,
  capacity: number,
): Promise<Plan> {
  const context = {
    ...sweep,
    store,
    usesRedis: Boolean(options.redis),
    notify: options.notify ?? (() => {}),
    retryFailed: options.retryFailed ?? false,
    rerun: trialsToRerun(sweep, store, options),
    reuse: await Reuse.open(sweep, store),
  };
  const searches: ResumedSearch[] = [];
  for (const experiment of sweep.spec.experiments) {
    const resumed = await resumeSearch(context, experiment);
    searches.push({ ...resumed, search: options.search?.(context, experiment) ?? resumed.search });
  }
  const later = searches.flatMap(({ experiment, search }) =>
    search.adaptiveBecause || experiment.after ? experiment.name : [],
  );
  await context.reuse.reviewMembers(later);
  const plan = new Plan(context, searches);
  await plan.extend(capacity);
  for (const notice of context.reuse.notices()) context.notify(notice);
  // While a trial that is run again has no result, the trials that were chosen after it cannot be planned.
  const missed = [...context.rerun].some((id) => plan.trials.has(id)) ? undefined : missedReruns(plan);
  if (missed) throw new InputError(missed);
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

/** Trials that the searches will still propose, as far as their limits tell. */
export function unplannedTrials(spec: SweepSpec, plan: Plan): number {
  let total = 0;
  for (const { experiment, search, entries, open, stage } of plan.studies) {
    if (stage !== "waiting" && (open === 0 || search.adaptiveBecause === undefined)) continue;
    total += search.unplanned?.() ?? Math.max(0, (plannedTrials(spec, experiment) ?? 0) - entries.length);
  }
  return total;
}
