import { once } from "node:events";
import { createReadStream, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { Store } from "../store/store.js";
import { dirOption, notify, redisOption } from "./options.js";

const POLL_MS = 200;

/** Prints the file from `offset` on, and gives the offset of its end. */
async function printFrom(file: string, offset: number): Promise<number> {
  if (!existsSync(file)) return offset;
  let end = offset;
  for await (const chunk of createReadStream(file, { start: offset })) {
    end += chunk.length;
    if (!process.stdout.write(chunk)) await once(process.stdout, "drain");
  }
  return end;
}

/** Who will add to the trial's log: a coordinator, whoever collects from Redis, or nobody. */
function writerOf(store: Store, id: string): "coordinator" | "redis" | undefined {
  const { state, owner } = store.trials.find(id) ?? {};
  if (state === "completed" || state === "failed") return undefined;
  const runs = store.runs.list();
  const living = runs.filter(({ alive }) => alive);
  if (living.some((run) => run.id === owner) || store.runs.demandFor(living, id) === "needed") return "coordinator";
  return runs.some((run) => run.id === owner) ? "redis" : undefined;
}

async function printLog(store: Store, id: string, goesOn: () => boolean): Promise<void> {
  let printed = 0;
  for (let more = true; more; ) {
    // Asked before reading, so that the last lines are read after the trial has ended.
    more = goesOn();
    printed = await printFrom(store.logFile(id), printed);
    if (more) await sleep(POLL_MS);
  }
  const { state, error } = store.trial(id);
  if (printed === 0) notify(`Trial ${id} (${state}) has no log here. Its lines of metrics are in \`sweep export\`.`);
  if (error) notify(`Trial ${id} failed: ${error}`);
}

export function registerLogs(program: Command): void {
  program
    .command("logs")
    .description("print a trial's log")
    .argument("<trial>", "a trial's id, or the start of it")
    .option("-f, --follow", "keep printing until the trial ends")
    .addOption(redisOption())
    .addOption(dirOption())
    .action(
      async (prefix: string, { dir, redis, follow = false }: { dir: string; redis?: string; follow?: boolean }) => {
        const { withStore } = await import("../store/store.js");
        await withStore(dir, { readOnly: true }, async (store) => {
          const { id } = store.trial(prefix);
          if (!redis || writerOf(store, id) !== "redis") {
            await printLog(store, id, () => follow && writerOf(store, id) === "coordinator");
            if (writerOf(store, id) === "redis")
              notify("The rest of the log is in Redis. Add --redis URL to collect it.");
            return;
          }
          const { collecting } = await import("../coordinator/collect.js");
          await collecting({ dir, redis, notify }, async ({ catchUp }) => {
            await catchUp();
            await printLog(store, id, () => follow && writerOf(store, id) !== undefined);
          });
        });
      },
    );
}
