// A trial that is longer than a job, and saves no checkpoint, would start over for ever without a word.

export const OUTLASTED_JOBS = 2;

export class LongTrials {
  /** By job id, the last trials that its worker was seen to run. */
  private readonly last = new Map<string, string[]>();
  private hasFound = false;

  /** Takes the trials of each connected job. Gives, once in a run, a trial that has outlasted `OUTLASTED_JOBS`. */
  find(running: Map<string, string[]>): string | undefined {
    if (this.hasFound) return undefined;
    for (const [job, trials] of running) if (trials.length > 0) this.last.set(job, trials);
    const outlasted = new Map<string, number>();
    for (const [job, trials] of this.last) {
      if (!running.has(job)) for (const trial of trials) outlasted.set(trial, (outlasted.get(trial) ?? 0) + 1);
    }
    const long = [...running.values()].flat().find((trial) => (outlasted.get(trial) ?? 0) >= OUTLASTED_JOBS);
    this.hasFound = long !== undefined;
    return long;
  }
}
