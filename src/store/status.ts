// How far a sweep has come. `sweep status`, the progress display and the dashboard all read it from here.

import type { WorkerInfo } from "../queue/queue.js";
import { whyUnrunnable } from "../queue/resources.js";
import type { Metric, Params } from "../task/task.js";
import type { TrialState } from "./records.js";
import { SHOWN_STATE } from "./results.js";
import type { Run } from "./runs.js";
import { SHOWN_SEED } from "./sweeps.js";
import type { Tables } from "./tables.js";
import { type ExperimentLoad, secondsLeft } from "./time-left.js";

export type TrialCounts = Record<TrialState | "total", number>;

interface NamedTrial {
  id: string;
  experiment: string;
  params: Params;
  seed: number;
  fold?: number;
}

export interface RunningTrial extends NamedTrial {
  worker: string | null;
  /** Since this attempt started. */
  seconds: number;
  /** The latest step, and the number that the trial will make where its task knows that. */
  step: number | null;
  steps: number | null;
  /** The metric's name, and its value at the latest step. */
  metric: string | null;
  value: number | null;
}

export interface FailedTrial extends NamedTrial {
  error: string | null;
}

/** One error, and the number of trials that failed with it. */
export interface Failure {
  error: string;
  trials: number;
  /** The id of one of them. */
  example: string;
}

export interface SweepStatus {
  sweep: string;
  /** `detached`: no coordinator, with trials left in Redis. `stopped`: no coordinator, with trials in no queue. */
  state: "running" | "detached" | "stopped" | "finished";
  trials: TrialCounts;
  /** `waiting` says why no connected worker could ever run its queued trials. */
  experiments: { name: string; trials: TrialCounts; waiting?: string }[];
  running: RunningTrial[];
  /** The first few. */
  failed: FailedTrial[];
  /** As the sweep's coordinators last saw them; none without one. */
  workers: WorkerInfo[];
  /** Null while there is nothing to estimate it from, or nothing is working on the sweep. */
  seconds_left: number | null;
}

const FAILURES_LISTED = 20;

type Scope = { sweep: string; runs: string };
type Stored<Trial> = Omit<Trial, "params" | "fold"> & { params: string; fold: number | null };

function fromRow<Row extends Stored<NamedTrial>>({ fold, ...row }: Row): Omit<Row, "params" | "fold"> & NamedTrial {
  return { ...row, params: JSON.parse(row.params), ...(fold !== null && { fold }) } as Omit<Row, "params" | "fold"> &
    NamedTrial;
}

export function noTrials(): TrialCounts {
  return { total: 0, queued: 0, running: 0, completed: 0, paused: 0, pruned: 0, failed: 0, cancelled: 0 };
}

function countTrials(store: Tables, scope: Scope, experiment: string): { trials: TrialCounts; load: ExperimentLoad } {
  const groups = store.database
    .sql<{ shown: TrialState; count: number; timed: number; seconds: number }>(
      `SELECT ${SHOWN_STATE} AS shown, count(*) AS count, count(seconds) AS timed, total(seconds) AS seconds
       FROM members JOIN trials ON id = trial WHERE sweep = @sweep AND members.experiment = @experiment GROUP BY shown`,
    )
    .all({ ...scope, experiment });
  const trials = noTrials();
  const load = { name: experiment, queued: 0, timed: 0, seconds: 0 };
  for (const { shown, count, timed, seconds } of groups) {
    trials[shown] = count;
    trials.total += count;
    if (shown !== "completed" && shown !== "pruned" && shown !== "paused") continue;
    load.timed += timed;
    load.seconds += seconds;
  }
  return { trials, load: { ...load, queued: trials.queued } };
}

function runningTrials(store: Tables, scope: Scope): RunningTrial[] {
  type Row = Omit<Stored<RunningTrial>, "value" | "seconds"> & { metrics: string | null; started_at: number | null };
  return store.database
    .sql<Row>(
      `SELECT id, members.experiment, members.params, ${SHOWN_SEED} AS seed, fold, worker, last_step AS step, expected_steps AS steps,
         metric, metrics, started_at
       FROM trials CROSS JOIN members INDEXED BY members_by_trial ON members.trial = id
       LEFT JOIN steps ON steps.trial = id AND steps.step = last_step
       WHERE state = 'running' AND sweep = @sweep AND ${SHOWN_STATE} = 'running' ORDER BY started_at`,
    )
    .all(scope)
    .map(({ metrics, started_at, ...row }) => {
      const metric = row.metric === null ? null : (JSON.parse(row.metric) as Metric).name;
      const value = metric === null || metrics === null ? null : (JSON.parse(metrics)[metric] ?? null);
      const seconds = started_at === null ? 0 : Math.max(0, Date.now() - started_at) / 1000;
      return { ...fromRow(row), metric, value, seconds };
    });
}

function failedTrials(store: Tables, sweep: string): FailedTrial[] {
  return store.database
    .sql<Stored<FailedTrial>>(
      `SELECT id, members.experiment, members.params, ${SHOWN_SEED} AS seed, fold, error
       FROM members JOIN trials ON id = trial
       WHERE sweep = ? AND state = 'failed' AND stopped IS NULL LIMIT ${FAILURES_LISTED}`,
    )
    .all(sweep)
    .map(fromRow);
}

/** The commonest errors of these experiments' failed trials. */
export function readFailures(store: Tables, sweep: string, experiments: string[]): Failure[] {
  return store.database
    .sql<Failure>(
      `SELECT coalesce(error, '') AS error, count(DISTINCT id) AS trials, min(id) AS example
       FROM members JOIN trials ON id = trial
       WHERE sweep = ? AND members.experiment IN (SELECT value FROM json_each(?)) AND state = 'failed' AND stopped IS NULL
       GROUP BY 1 ORDER BY 2 DESC, min(position) LIMIT ${FAILURES_LISTED}`,
    )
    .all(sweep, JSON.stringify(experiments));
}

function stateOf(runs: Run[], trials: TrialCounts): SweepStatus["state"] {
  if (runs.some(({ alive }) => alive)) return "running";
  if (trials.queued + trials.running === 0) return "finished";
  return runs.length > 0 ? "detached" : "stopped";
}

export function readStatus(store: Tables, name?: string, knownWorkers?: WorkerInfo[]): SweepStatus {
  const record = store.sweeps.get(name);
  const allRuns = store.runs.list();
  const scope = { sweep: record.name, runs: JSON.stringify(allRuns.map(({ id }) => id)) };
  const runs = allRuns.filter(({ sweep }) => sweep === record.name);
  const living = runs.filter(({ alive }) => alive);
  const seen = new Map(living.flatMap((run) => run.workers.map((worker) => [worker.name, worker] as const)));
  const workers = knownWorkers ?? [...seen.values()];

  const counted = record.experiments.map((experiment) => countTrials(store, scope, experiment.name));
  const trials = noTrials();
  for (const key of Object.keys(trials) as (keyof TrialCounts)[]) {
    trials[key] = counted.reduce((sum, experiment) => sum + experiment.trials[key], 0);
  }
  const state = stateOf(runs, trials);
  const running = runningTrials(store, scope);
  const unplanned = living.reduce((sum, run) => sum + run.unplanned, 0);
  const loads = counted.map(({ load }) => load);
  return {
    sweep: record.name,
    state,
    trials,
    experiments: record.experiments.map(({ name, resources }, index) => {
      const { trials } = counted[index];
      const waiting = resources && trials.queued > 0 && whyUnrunnable(workers, resources);
      return { name, trials, ...(waiting && { waiting }) };
    }),
    running,
    failed: trials.failed > 0 ? failedTrials(store, record.name) : [],
    workers,
    seconds_left: state === "finished" ? 0 : secondsLeft(loads, running, unplanned, workers.length),
  };
}
