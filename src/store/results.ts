// Reads trials as the records that reports, exports and the library see.

import { InputError } from "../support/errors.js";
import { sha256 } from "../support/hash.js";
import { bestStep, type Step, type TrialResult } from "../task/protocol.js";
import { PRUNED_ITSELF } from "./choices.js";
import type { SweepResults, TrialRecord, TrialState } from "./records.js";
import { SHOWN_SEED } from "./sweeps.js";
import type { Tables } from "./tables.js";

/**
 * A trial's state as one sweep sees it, for a query that joins `members` and `trials` and binds `@runs` to
 * `currentRuns`. A trial whose local coordinator has gone is not running, whatever was last stored.
 */
export const SHOWN_STATE = `CASE
  WHEN state = 'completed' THEN iif(${PRUNED_ITSELF}, 'pruned', state)
  WHEN stopped <> 'deferred' THEN stopped
  WHEN state IN ('pending', 'paused') THEN 'queued'
  WHEN state = 'running' AND owner NOT IN (SELECT value FROM json_each(@runs)) THEN 'queued'
  ELSE state END`;

export function currentRuns(store: Tables): string {
  return JSON.stringify(store.runs.list().map(({ id }) => id));
}

const COLUMNS = `trials.id, fold, git, attempts, task_kind, task_version, training_id, trials.metric, runtime, worker,
  seconds, error, result, list, lineage, ${SHOWN_STATE} AS shown_state, ${SHOWN_SEED} AS shown_seed,
  coalesce(members.experiment, trials.experiment) AS shown_experiment,
  coalesce(members.params, trials.params) AS shown_params, request, packages,
  (SELECT group_concat(document) FROM reads WHERE reads.trial = trials.id) AS documents`;
const JOINED = `JOIN sources ON sources.id = trials.sources
  LEFT JOIN (SELECT trial AS traced, request, packages FROM provenance) ON traced = trials.id`;

interface Row {
  id: string;
  shown_state: TrialState;
  shown_experiment: string;
  shown_params: string;
  shown_seed: number;
  fold: number | null;
  lineage: string | null;
  git: string | null;
  request: string | null;
  packages: string | null;
  documents: string | null;
  attempts: number;
  task_kind: string;
  task_version: number;
  training_id: string | null;
  metric: string | null;
  list: string;
  runtime: string | null;
  worker: string | null;
  seconds: number | null;
  error: string | null;
  result: string | null;
}

function resultOf(row: Row, steps: Step[]): TrialResult {
  if (row.result !== null && row.shown_state !== "running") return JSON.parse(row.result);
  const best = bestStep(steps, row.metric === null ? undefined : JSON.parse(row.metric));
  return best ? { metrics: best.metrics, best_step: best.step } : { metrics: {} };
}

/** Stack traces name folders of the machine, which do not belong in anything that may be published. */
export function withoutLocations(text: string): string {
  return text
    .replace(/\brediss?:\/\/\S+/g, "redis://...")
    .replace(/(?:file:\/\/|(?<![\w.:/~)\]]))(?:\/[^\s/:'"`()]+(?: [^\s/:'"`()]+(?=\/))*)+\/(?=[^\s/])/g, ".../")
    .replace(/\b[A-Za-z]:(?:\\[^\\:'"`()\n]+)+\\/g, ".../");
}

function recordOf(store: Tables, row: Row, curves = true): TrialRecord {
  const steps = curves || row.shown_state !== "completed" ? store.trials.steps(row.id) : [];
  return {
    id: row.id,
    experiment: row.shown_experiment,
    params: JSON.parse(row.shown_params),
    seed: row.shown_seed,
    ...(row.fold !== null && { fold: row.fold }),
    ...(row.lineage !== null && { lineage: JSON.parse(row.lineage) }),
    state: row.shown_state,
    attempts: row.attempts,
    ...resultOf(row, steps),
    task: { kind: row.task_kind, version: row.task_version },
    steps,
    sources: JSON.parse(row.list),
    ...(row.training_id !== null && { training_id: row.training_id }),
    ...(row.runtime !== null && { runtime: JSON.parse(row.runtime) }),
    ...(row.git !== null && { git: JSON.parse(row.git) }),
    ...(row.packages !== null && { packages: store.provenance.document<Record<string, string>>(row.packages) }),
    ...(row.request !== null && { request: row.request }),
    ...(row.documents !== null && {
      reads: row.documents.split(",").map((name) => store.provenance.portableReads(name)),
    }),
    ...(row.worker !== null && { worker: row.worker }),
    ...(row.seconds !== null && { seconds: row.seconds }),
    ...(row.error !== null && { error: withoutLocations(row.error) }),
  };
}

/** Without `curves`, completed trials have no steps, which is much quicker to read. */
export function readResults(store: Tables, name?: string, curves = true, at?: number): SweepResults {
  const latest = store.sweeps.get(name);
  const earlier = at === undefined ? undefined : store.versions.recordAt(latest.name, at);
  // Results get published, and the origin names this machine's paths.
  const { origin: _, ...sweep } = earlier ?? latest;
  const members = earlier ? `(SELECT * FROM version_members WHERE version = ${at}) AS members` : "members";
  const runs = currentRuns(store);
  const select = store.database.sql<Row>(
    `SELECT ${COLUMNS} FROM ${members} JOIN trials ON trials.id = trial ${JOINED}
     WHERE sweep = @sweep AND members.experiment = @experiment ORDER BY position`,
  );
  const rows = sweep.experiments.flatMap(({ name: experiment }) => select.all({ sweep: sweep.name, experiment, runs }));
  return { sweep, trials: rows.map((row) => recordOf(store, row, curves)) };
}

export function idOf(store: Tables, prefix: string): string {
  const start = prefix.trim().replace(/(…|\.\.\.)$/, "");
  const ids = store.database
    .sql<string>("SELECT id FROM trials WHERE id >= @start AND id < @start || char(127) ORDER BY id LIMIT 6")
    .pluck()
    .all({ start });
  if (start === "" || ids.length === 0) {
    throw new InputError(
      `no trial in ${store.dir} has an id that starts with "${prefix}". \`sweep export --format csv\` lists the ids.`,
    );
  }
  if (ids.length > 1 && ids[0] !== start) {
    const some = `${ids.slice(0, 5).join(", ")}${ids.length > 5 ? " and more" : ""}`;
    throw new InputError(`several trials have an id that starts with "${prefix}": ${some}. Give more of it.`);
  }
  return ids[0];
}

export function readTrial(store: Tables, prefix: string): TrialRecord {
  const row = store.database
    .sql<Row>(
      `SELECT ${COLUMNS} FROM trials ${JOINED}
       LEFT JOIN members ON trial = trials.id LEFT JOIN sweeps ON name = sweep
       WHERE trials.id = @id ORDER BY recency DESC, stopped LIMIT 1`,
    )
    .get({ id: idOf(store, prefix), runs: currentRuns(store) });
  return recordOf(store, row as Row);
}

/** Changes whenever `readResults` would give something else, and is cheap enough to read every second. */
export function versionOf(store: Tables, name?: string): string {
  const sweep = store.sweeps.get(name);
  const members = store.database
    .sql<string>("SELECT group_concat(trial || coalesce(stopped, '')) FROM members WHERE sweep = ?")
    .pluck()
    .get(sweep.name);
  return sha256(JSON.stringify([store.id, store.trials.latestRevision(), currentRuns(store), sweep, members]));
}

/** The metrics that any step of these trials has. */
export function stepMetricsOf(store: Tables, trials: string[]): string[] {
  return store.database
    .sql<string>(
      `SELECT DISTINCT metric.key FROM json_each(?) AS wanted
       CROSS JOIN steps ON steps.trial = wanted.value CROSS JOIN json_each(steps.metrics) AS metric`,
    )
    .pluck()
    .all(JSON.stringify(trials));
}
