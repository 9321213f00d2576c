// A sweep's trials without their results: cheap enough to read every second, and enough to tell which have changed.
import type { TrialState } from "./records.js";
import { currentRuns, SHOWN_STATE } from "./results.js";
import type { Store } from "./store.js";

export interface ListedTrial {
  id: string;
  experiment: string;
  /** As JSON. */
  params: string;
  state: TrialState;
  revision: number;
}

export function listTrials(store: Store, sweep: string): ListedTrial[] {
  return store.database
    .sql<ListedTrial>(
      `SELECT id, members.experiment, members.params, ${SHOWN_STATE} AS state, revision
       FROM members JOIN trials ON id = trial WHERE sweep = @sweep ORDER BY members.experiment, position`,
    )
    .all({ sweep, runs: currentRuns(store) });
}
