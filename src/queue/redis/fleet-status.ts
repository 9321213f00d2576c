// A look at all queues and workers in one Redis.
import type { Retry } from "../claim.js";
import { describeTroubles, type Profile } from "../profile.js";
import type { Connection } from "./connection.js";
import type { QueueEntry } from "./names.js";
import { heartbeats } from "./presence.js";

export interface QueueState extends QueueEntry {
  name: string;
  waiting: number;
  running: number;
  setAside: number;
  /** Some of those that are set aside, by trial. */
  retries: Map<string, Retry>;
}

export interface FleetStatus {
  queues: (QueueEntry & { waiting: number; running: number })[];
  /** One entry a process. Its counts are of the trials since it started. */
  workers: ({ name: string; host: string; slots: number; busy: number; trouble?: string } & Profile["counts"])[];
}

type Row = [name: string, entry: string, waiting: number, running: number, setAside: number, retries: string[]];

export async function readQueues(redis: Connection, mostRetries: number): Promise<QueueState[]> {
  const [now, rows] = await redis.run<[number, Row[]]>("anyone/queues", ["", mostRetries]);
  return rows.map(([name, entry, waiting, running, setAside, fields]) => {
    const retries = new Map<string, Retry>();
    for (let index = 0; index < fields.length; index += 2) {
      const text = fields[index + 1];
      const waitedMs = now - Number.parseInt(text, 10);
      retries.set(fields[index], { ...JSON.parse(text.slice(text.indexOf(" "))), waitedMs });
    }
    return { ...(JSON.parse(entry) as QueueEntry), name, waiting, running, setAside, retries };
  });
}

export async function fleetStatus(redis: Connection): Promise<FleetStatus> {
  const [queues, workers] = await Promise.all([readQueues(redis, 0), heartbeats(redis)]);
  return {
    queues: queues.map(({ database, task, resources, waiting, setAside, running }) => {
      return { database, task, resources, waiting: waiting + setAside, running };
    }),
    workers: workers.map(({ name, host, slots, troubles, counts }) => {
      const busy = slots.filter(({ running }) => running).length;
      return { name, host, slots: slots.length, busy, trouble: describeTroubles(troubles), ...counts };
    }),
  };
}
