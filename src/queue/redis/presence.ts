// Who is connected, and which cards they hold.
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { CardLedger } from "../claim.js";
import { describePool, type Profile } from "../profile.js";
import type { WorkerInfo } from "../queue.js";
import type { Connection } from "./connection.js";
import { CARD, databasePrefix, OTHER_WORKERS } from "./names.js";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";

export interface Heartbeat extends Profile {
  /** Its connection's. */
  id: string;
  tasks: string[];
  /** Set for a worker that takes one database's trials alone. */
  database?: string;
  /** It takes no further trial. */
  leaving: boolean;
  /** `running` is a database's key prefix and one of its trials. */
  slots: { name: string; device: string; running?: [string, string] }[];
}

/** The same in every container of one machine, as the host name is not. */
export function machineId(): string {
  return existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "utf8").trim() : hostname();
}

export async function heartbeats(redis: Connection, { withMissing = false } = {}): Promise<Heartbeat[]> {
  const [living, missing] = await redis.run<string[][]>("anyone/heartbeats", [""]);
  const absent = withMissing ? missing.map((text) => ({ ...JSON.parse(text), missing: true })) : [];
  return [...living.map((text) => JSON.parse(text)), ...absent];
}

export async function workersOfOtherReleases(redis: Connection): Promise<string[]> {
  const beats = await redis.patiently(() => Promise.all(OTHER_WORKERS.map((key) => redis.client.hvals(key))));
  return beats.flat().map((beat) => /"name":"([^"]*)"/.exec(beat)?.[1] ?? "unknown");
}

export function serves(heartbeat: Heartbeat, database: string): boolean {
  return (heartbeat.database ?? database) === database;
}

/** One entry for each trial of this database that a worker can run at once. */
export function describeWorkers(all: Heartbeat[], database: string): WorkerInfo[] {
  const prefix = databasePrefix(database);
  const { compare } = new Intl.Collator("en", { numeric: true });
  return all
    .filter((heartbeat) => serves(heartbeat, database))
    .flatMap((heartbeat) => {
      const shared = describePool(heartbeat, heartbeat.tasks, database);
      return heartbeat.slots.map(({ name, device, running }) => {
        return { name, device, trials: running?.[0] === prefix ? [running[1]] : [], ...shared };
      });
    })
    .sort((a, b) => compare(a.name, b.name));
}

export function redisLedger(redis: Connection): CardLedger {
  type Reading = [now: number, pages: string[]] | null;
  return {
    leaseMs: redis.lockMs,
    async update(cards, change): Promise<void> {
      const swap = (before: string[], after: string[]): Promise<Reading> => {
        const pages = cards.flatMap((card, index) => [CARD + card, before[index], after[index]]);
        return redis.run("worker/ledger", ["", redis.lockMs, ...pages]);
      };
      // No page is ever this, so the first swap only reads.
      const unread = cards.map(() => "?");
      let reading = await swap(unread, unread);
      while (reading) reading = await swap(reading[1], change(reading[1], reading[0]));
    },
  };
}
