// Estimates how long the rest of a sweep takes. Experiments differ widely in cost, so each has its own mean.

export interface ExperimentLoad {
  name: string;
  queued: number;
  /** Trials that have ended, and the seconds that they took together. */
  timed: number;
  seconds: number;
}

export interface Underway {
  experiment: string;
  seconds: number;
  step: number | null;
  steps: number | null;
}

function projectedSeconds({ seconds, step, steps }: Underway): number | undefined {
  return step && steps && step > 0 ? (seconds * steps) / Math.min(step, steps) : undefined;
}

function meanSeconds(loads: ExperimentLoad[], running: Underway[]): number | undefined {
  const timed = loads.reduce((sum, load) => sum + load.timed, 0);
  if (timed > 0) return loads.reduce((sum, load) => sum + load.seconds, 0) / timed;
  const projections = running.flatMap((trial) => projectedSeconds(trial) ?? []);
  return projections.length > 0 ? projections.reduce((a, b) => a + b) / projections.length : undefined;
}

/** `unplanned` trials are those that a search has yet to propose. Null without a worker, or before any timing. */
export function secondsLeft(
  loads: ExperimentLoad[],
  running: Underway[],
  unplanned: number,
  workers: number,
): number | null {
  const overall = meanSeconds(loads, running);
  const lanes = Math.max(workers, running.length);
  if (overall === undefined || lanes === 0) return null;
  let work = unplanned * overall;
  let longest = 0;
  for (const load of loads) {
    const own = running.filter(({ experiment }) => experiment === load.name);
    const mean = meanSeconds([load], own) ?? overall;
    work += load.queued * mean;
    if (load.queued > 0) longest = Math.max(longest, mean);
    for (const trial of own) {
      const rest = Math.max(0, (projectedSeconds(trial) ?? mean) - trial.seconds);
      work += rest;
      longest = Math.max(longest, rest);
    }
  }
  return Math.max(work / lanes, longest);
}
