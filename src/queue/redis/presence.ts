// Who is connected, and which cards they hold.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import type { TakeLease } from "../claim.js";
import type { WorkerInfo } from "../queue.js";
import type { Connection } from "./connection.js";
import { GPU_LEASE } from "./names.js";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";

export interface Heartbeat {
  host: string;
  machine: string;
  tasks: string[];
  /** Set for a coordinator's own workers. */
  database?: string;
  /** `running` is a database's key prefix and one of its trials. */
  slots: { name: string; device: string; running?: [string, string] }[];
}

/** The same in every container of one machine, as the host name is not. */
export function machineId(): string {
  return existsSync(BOOT_ID) ? readFileSync(BOOT_ID, "utf8").trim() : hostname();
}

/** The heartbeats of all living workers, after recording this process's if it has one. */
export async function heartbeats(redis: Connection, own?: { heartbeat: Heartbeat; ms: number }): Promise<Heartbeat[]> {
  const args = own ? [redis.id, JSON.stringify(own.heartbeat), own.ms] : [];
  return (await redis.run<string[]>("worker/heartbeats", ["", ...args])).map((text) => JSON.parse(text));
}

/** One entry for each trial that a worker can run at once. */
export function describeWorkers(all: Heartbeat[], prefix: string): WorkerInfo[] {
  return all
    .flatMap(({ host, tasks, slots }) =>
      slots.map(({ name, device, running }) => {
        return { name, host, device, tasks, trials: running?.[0] === prefix ? [running[1]] : [] };
      }),
    )
    .sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
}

/** Leases that run out `ms` after their worker has stopped renewing them. */
export function redisLeases(redis: Connection, ms: number): TakeLease {
  return async (name, lost) => {
    const owner = randomUUID();
    const hold = (time: number): Promise<number> => redis.run("worker/lease", ["", GPU_LEASE + name, owner, time]);
    if (!(await hold(ms))) return undefined;
    let released = false;
    const renewal = setTimeout(() => {
      hold(ms).then((held) => released || (held ? renewal.refresh() : lost()), lost);
    }, ms / 4).unref();
    return async () => {
      released = true;
      clearTimeout(renewal);
      await hold(0);
    };
  };
}
