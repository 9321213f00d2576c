// `sweep cancel`. It marks the sweep in the database, where a coordinator in another terminal sees it within a moment.
// Trials that no coordinator looks after, it takes out of Redis itself.

import { setTimeout as sleep } from "node:timers/promises";
import { cancellingJobs } from "../cluster/cluster.js";
import type { Run } from "../store/runs.js";
import { type Store, withStore } from "../store/store.js";
import { InputError } from "../support/errors.js";
import { warning } from "../support/messages.js";
import { type Collector, collecting } from "./collect.js";
import { NO_DEMAND, Reconciler } from "./running/reconciler.js";

const PATIENCE_MS = 30_000;

interface CancelOptions {
  dir: string;
  redis?: string;
  notify(message: string): void;
}

/** False if the time ran out. */
async function waitUntil(isDone: () => boolean | Promise<boolean>): Promise<boolean> {
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; await sleep(100)) {
    if (await isDone()) return true;
  }
  return false;
}

function runsOf(store: Store, name: string, which: "living" | "detached"): Run[] {
  return store.runs.list().filter(({ sweep, alive }) => sweep === name && alive === (which === "living"));
}

async function cancelInStore(store: Store, name: string, { notify }: CancelOptions): Promise<void> {
  store.database.write(() => {
    store.sweeps.cancel(name);
    store.runs.cancel(name);
  });
  const living = (): Run[] => runsOf(store, name, "living").filter(({ cancelled }) => cancelled);
  if (await waitUntil(() => living().length === 0)) return;
  notify(warning(`the run in process ${living()[0]?.pid} has not ended yet. It will as soon as it is able to.`));
}

async function stopDetached({ store, queue }: Collector, name: string, { notify }: CancelOptions): Promise<void> {
  const run = store.runs.begin(name, [], "redis");
  try {
    const reconciler = new Reconciler(store, queue, run, NO_DEMAND, notify);
    reconciler.findAbandoned();
    const stopped = await waitUntil(async () => {
      await reconciler.audit();
      await reconciler.update();
      return !reconciler.isStopping;
    });
    if (!stopped) notify(warning("some workers have not answered yet. Run this command again to clear up after them."));
  } finally {
    store.runs.end(run);
  }
}

async function cancelTrials(name: string, options: CancelOptions): Promise<number> {
  const { dir, redis } = options;
  const countCancelled = (store: Store): number => store.status(name).trials.cancelled;
  const { before, isDetached } = await withStore(dir, { readOnly: true }, (store) => ({
    before: countCancelled(store),
    isDetached: runsOf(store, name, "detached").length > 0,
  }));
  if (!isDetached) await withStore(dir, {}, (store) => cancelInStore(store, name, options));
  else if (!redis)
    throw new InputError(`${name} has trials in Redis and no coordinator. Add --redis URL to stop them.`);
  else {
    await collecting({ ...options, redis }, async (collector) => {
      await cancelInStore(collector.store, name, options);
      await stopDetached(collector, name, options);
    });
  }
  return Math.max(0, (await withStore(dir, { readOnly: true }, countCancelled)) - before);
}

/** Gives the number of trials that it cancelled. Finished ones stay, and `sweep run` takes the rest up again. */
export function cancelSweep(name: string, options: CancelOptions): Promise<number> {
  return cancellingJobs(name, options, (redis) => cancelTrials(name, { ...options, redis }));
}
