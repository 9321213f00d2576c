// Stores what waits in Redis without planning anything, so that a detached sweep can be looked at and cancelled.
import { setTimeout as sleep } from "node:timers/promises";
import { openQueue } from "../queue/open.js";
import type { TrialQueue, WorkerInfo } from "../queue/queue.js";
import { type Store, withStore } from "../store/store.js";
import { unlessAborted } from "../support/waiting.js";
import { NO_DEMAND, Reconciler } from "./running/reconciler.js";

const QUIET_MS = 400;
const CATCH_UP_MS = 5000;

export interface Collector {
  store: Store;
  queue: TrialQueue;
  /** Waits until events stop coming or, since a busy fleet never stops, for a few seconds. */
  catchUp(): Promise<void>;
  /** Gives the workers, and records which trials they run. */
  lookAtWorkers(heardWithinMs?: number): Promise<WorkerInfo[]>;
}

/** Events are stored for as long as `work` takes. */
export function collecting<T>(
  options: { dir: string; redis: string; notify(message: string): void },
  work: (collector: Collector) => Promise<T>,
): Promise<T> {
  return withStore(options.dir, {}, async (store) => {
    const queue = await openQueue({ ...options, databaseId: store.id });
    const failure = new AbortController();
    let latest = performance.now();
    const catchUp = async (): Promise<void> => {
      const start = performance.now();
      do await sleep(50);
      while (performance.now() < Math.min(Math.max(latest, start) + QUIET_MS, start + CATCH_UP_MS));
    };
    const lookAtWorkers = async (heardWithinMs?: number): Promise<WorkerInfo[]> => {
      const workers = await queue.workers();
      await new Reconciler(store, queue, undefined, NO_DEMAND, options.notify).audit(workers, heardWithinMs);
      return workers;
    };
    try {
      queue.consume(
        (events) => {
          store.trials.record(events);
          latest = performance.now();
        },
        (error) => failure.abort(error),
      );
      return await unlessAborted(work({ store, queue, catchUp, lookAtWorkers }), failure.signal);
    } finally {
      await queue.close();
    }
  });
}
