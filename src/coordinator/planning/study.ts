// One experiment's part of a plan: its search, and the trials that it has proposed.
import type { Proposal, Verdict } from "../../search/search.js";
import type { SweepResults, TrialRecord } from "../../store/records.js";
import type { Member } from "../../store/sweeps.js";
import type { NewTrial } from "../../store/trials.js";
import type { PreparedTrial, Resources } from "../../task/task.js";
import type { Circumstances } from "./identity.js";
import type { PlanContext, ResumedSearch } from "./resume.js";

/** How a trial stood when this run first needed it. `skipped` is a missing one that `--retry-failed` passes over. */
export type Origin = "reused" | "new" | "underway" | "pruned" | "failed" | "skipped";

export interface PlannedTrial extends NewTrial {
  trainingId: string;
  prepared: PreparedTrial;
  circumstances: Circumstances;
  resources?: Resources;
  origin: Origin;
  /** One for each experiment that has the trial. */
  entries: Entry[];
}

export interface Entry extends Member {
  planned: PlannedTrial;
  study: Study;
  proposal: Proposal;
  /** The last step that the search has seen, and how many it has seen. */
  observed?: number;
  reports?: number;
  verdict?: Verdict;
}

export interface Study extends ResumedSearch {
  entries: Entry[];
  byConfiguration: Entry[][];
  /** Whether the user has been told of a trial that lacked one of the objectives. */
  warned?: boolean;
  /** Entries without a verdict. */
  open: number;
  /** `waiting` is for the experiments that it comes after. `paused` proposes nothing for now, and `halted` for good. */
  stage: "waiting" | "searching" | "paused" | "over" | "halted";
}

/** The study's trials as a report would see them, although a dry run has not stored the plan. Lost ones count in a ranking too. */
export function resultsOf({ store, spec }: PlanContext, { record, entries }: Study): SweepResults {
  const trials = store.database.read(() =>
    entries.flatMap(({ trial: id, experiment, params, seed, lineage, planned, verdict }): TrialRecord[] => {
      const state = verdict?.state ?? "queued";
      const result = state === "completed" ? store.trials.result(id) : { metrics: {} };
      if (!result) return [];
      const { task, sources, fold } = planned;
      // They tell a trial that diverged from one that crashed.
      const steps = state === "failed" ? store.trials.steps(id) : [];
      return [{ ...result, id, experiment, params, seed, fold, lineage, state, attempts: 0, task, steps, sources }];
    }),
  );
  return { sweep: { name: spec.name, command: [], version: "", experiments: [record] }, trials };
}
