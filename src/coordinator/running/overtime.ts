// The time after a run's own plan is done. Its local workers finish the trials that they are running for other runs,
// since leaving at once would have that work repeated.
import type { TrialQueue } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";

/** The outcome of a trial that has ended is waited for this long. After that it stays in Redis for its owner. */
const STORED_WITHIN_MS = 30_000;

export class Overtime {
  hasBegun = false;
  private readonly lastRunning = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly queue: TrialQueue,
    private readonly run: number,
    private readonly onBegin: (trials: number) => void,
  ) {}

  /** From the first call on, local workers start no trial. */
  goesOn(): boolean {
    const now = performance.now();
    for (const id of this.queue.windDown()) this.lastRunning.set(id, now);
    for (const [id, time] of this.lastRunning) {
      if (now - time > STORED_WITHIN_MS || !this.store.trials.standing(id)?.owner) this.lastRunning.delete(id);
    }
    if (this.lastRunning.size > 0 && !this.hasBegun) {
      this.hasBegun = true;
      this.store.runs.leaveExperiments(this.run);
      this.onBegin(this.lastRunning.size);
    }
    return this.lastRunning.size > 0;
  }
}
