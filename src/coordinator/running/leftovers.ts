// Clears up, when a run is over, what earlier kills left behind of trials that will not run again.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { TrialQueue } from "../../queue/queue.js";
import type { Plan } from "../planning/plan.js";

const PATIENCE_MS = 5000;

function isSettled(plan: Plan, id: string): boolean {
  const hasVerdicts = plan.trials.get(id)?.entries.every(({ verdict }) => verdict) ?? false;
  return hasVerdicts && plan.context.store.trials.standing(id)?.owner === null;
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
