// What a run does once its own plan is done: it finishes other runs' trials, and clears up after earlier kills.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { WorkerPool } from "../../../workers/pool.js";
import type { TrialQueue } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import type { Plan } from "../planning/plan.js";

const PATIENCE_MS = 5000;

function isSettled(plan: Plan, id: string): boolean {
  const hasVerdicts = plan.trials.get(id)?.entries.every(({ verdict }) => verdict) ?? false;
  return hasVerdicts && plan.context.store.trials.find(id)?.owner === null;
}

/** Redis may still have an outcome that is already stored, or a second job for its trial. */
export async function clearRedis(plan: Plan, queue: TrialQueue, consume: () => void): Promise<void> {
  const heldOf = async (ids: string[]): Promise<string[]> =>
    [...(await queue.holding(ids))].filter((id) => isSettled(plan, id));
  let held = await heldOf([...plan.trials.keys()]);
  if (held.length === 0) return;
  consume();
  await queue.stop(held);
  for (const deadline = performance.now() + PATIENCE_MS; held.length > 0 && performance.now() < deadline; ) {
    await sleep(100);
    held = await heldOf(held);
  }
}

/** A trial that was interrupted, and then pruned by its stored steps, never comes back for its checkpoint. */
export function clearCheckpoints(plan: Plan): void {
  const { store } = plan.context;
  const folder = join(store.dir, "work");
  if (!existsSync(folder)) return;
  // Under the write lock, so that no other run claims one of them meanwhile.
  store.database.write(() => {
    for (const id of readdirSync(folder))
      if (isSettled(plan, id)) rmSync(join(folder, id), { recursive: true, force: true });
  });
}

/** The outcome of a trial that has ended is waited for this long. After that it stays in Redis for its owner. */
const STORED_WITHIN_MS = 30_000;

/** Local workers finish the trials that they run for other runs, since leaving at once would repeat that work. */
export class Overtime {
  hasBegun = false;
  private readonly lastRunning = new Map<string, number>();

  constructor(
    private readonly store: Store,
    private readonly pool: WorkerPool | undefined,
    private readonly run: number,
    private readonly onBegin: (trials: number) => void,
  ) {}

  /** From the first call on, local workers start no trial. */
  goesOn(): boolean {
    const now = performance.now();
    for (const { job } of this.pool?.windDown() ?? []) this.lastRunning.set(job.id, now);
    for (const [id, time] of this.lastRunning) {
      if (now - time > STORED_WITHIN_MS || !this.store.trials.find(id)?.owner) this.lastRunning.delete(id);
    }
    if (this.lastRunning.size > 0 && !this.hasBegun) {
      this.hasBegun = true;
      this.store.runs.leaveExperiments(this.run);
      this.onBegin(this.lastRunning.size);
    }
    return this.lastRunning.size > 0;
  }
}
