// What a run does once its own plan is done: it finishes other runs' trials, and clears up after earlier kills.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { WorkerPool } from "../../../workers/pool.js";
import { isFinished } from "../../store/lifecycle.js";
import type { Store } from "../../store/store.js";
import type { Plan } from "../planning/plan.js";

/** A trial that was interrupted or paused, and then pruned, never comes back for its checkpoint. */
export function clearCheckpoints({ context: { store }, trials }: Plan): void {
  const folder = join(store.dir, "work");
  if (!existsSync(folder)) return;
  // Under the write lock, so that no other run claims one of them meanwhile.
  store.database.write(() => {
    const runs = store.runs.list();
    for (const id of readdirSync(folder)) {
      const stored = trials.get(id)?.entries.every(({ verdict }) => verdict) && store.trials.find(id);
      if (!stored || stored.owner !== null || (!isFinished(stored) && store.runs.demandFor(runs, id))) continue;
      rmSync(join(folder, id), { recursive: true, force: true });
      if (!isFinished(stored)) store.trials.finish(id, { state: "stopped", attempts: 0, steps: [] });
    }
  });
}

/** The outcome of a trial that has ended is waited for this long. After that it stays in the queue for its owner. */
const STORED_WITHIN_MS = 30_000;

/**
 * Local workers finish the trials that they run for other runs, since leaving at once would repeat that work. From the
 * first call of the function that this gives, they start no trial. It counts those that are left.
 */
export function draining(store: Store, pool: WorkerPool | undefined): () => number {
  const lastRunning = new Map<string, number>();
  return () => {
    const now = performance.now();
    for (const { job } of pool?.windDown() ?? []) lastRunning.set(job.id, now);
    for (const [id, time] of lastRunning) {
      if (now - time > STORED_WITHIN_MS || !store.trials.find(id)?.owner) lastRunning.delete(id);
    }
    return lastRunning.size;
  };
}
