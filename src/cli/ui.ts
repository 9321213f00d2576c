import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Store } from "../store/store.js";
import { messageOf } from "../support/errors.js";
import type { Fleet } from "../ui/routes.js";
import { dirOption, notify, redisOption, wholeNumber } from "./options.js";

const LOOK_EVERY_MS = 1000;

interface Options {
  dir: string;
  port?: number;
  redis?: string;
}

/** A coordinator keeps the database up to date by itself. */
function isDetached(store: Store): boolean {
  const runs = store.runs.list().filter(({ queue }) => queue === "redis");
  return runs.length > 0 && !runs.some(({ alive }) => alive);
}

/** Stores what workers leave in Redis while no coordinator does, and keeps `fleet` up to date. */
async function followDetached(dir: string, redis: string, fleet: Fleet): Promise<never> {
  const [{ withStore }, { collecting }] = await Promise.all([
    import("../store/store.js"),
    import("../coordinator/collect.js"),
  ]);
  const collect = (): Promise<void> =>
    collecting({ dir, redis, notify }, async ({ store, catchUp, lookAtWorkers }) => {
      await catchUp();
      while (isDetached(store)) {
        const workers = await lookAtWorkers();
        Object.assign(fleet, { workers, problem: undefined });
        await sleep(LOOK_EVERY_MS);
      }
    });
  for (; ; await sleep(LOOK_EVERY_MS)) {
    try {
      if (await withStore(dir, { readOnly: true }, isDetached)) await collect();
    } catch (error) {
      fleet.problem = `Its queue cannot be read: ${messageOf(error)}`;
    }
    fleet.workers = undefined;
  }
}

export function registerUi(program: Command): void {
  program
    .command("ui")
    .description("serve a live dashboard on this machine")
    .argument("[name]", "the sweep to show first (default: the latest)")
    .option("--port <port>", "0 for any free one (default: 7337, or a free one if that is taken)", wholeNumber(0))
    .addOption(redisOption())
    .addOption(dirOption())
    .action(async (name: string | undefined, { dir, port, redis }: Options) => {
      const { withStore } = await import("../store/store.js");
      // A damaged database or a misspelt name should stop here, and not in the browser.
      await withStore(dir, { readOnly: true }, (store) => name === undefined || store.status(name));
      const fleet: Fleet = redis ? {} : { problem: "Start sweep ui with --redis URL to follow it." };
      const { url } = await (await import("../ui/server.js")).serveDashboard({ dir, first: name, fleet }, port);
      notify(`Showing ${dir}. Press Ctrl-C to stop.`);
      console.log(url);
      if (redis) await followDetached(dir, redis, fleet);
    });
}
