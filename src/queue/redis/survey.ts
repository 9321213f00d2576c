// A look at all queues and workers in one Redis, for monitoring.
import type { Resources } from "../../task/task.js";
import type { Connection } from "./connection.js";
import { QUEUES, type QueueEntry } from "./names.js";
import { heartbeats } from "./presence.js";

export interface Survey {
  queues: { database: string; task: string; resources?: Resources; waiting: number; running: number }[];
  /** One entry a process. Its counts are of the trials since it started. */
  workers: {
    name: string;
    host: string;
    slots: number;
    busy: number;
    trouble?: string;
    completed: number;
    failed: number;
    retried: number;
  }[];
}

export async function survey(redis: Connection): Promise<Survey> {
  const { client } = redis;
  const queues = Object.entries(await client.hgetall(QUEUES)).map(async ([name, text]) => {
    const [waiting, running] = await Promise.all(["wait", "active"].map((list) => client.llen(`bull:${name}:${list}`)));
    return { ...(JSON.parse(text) as QueueEntry), waiting, running };
  });
  const workers = (await heartbeats(redis)).map(({ host, slots }) => {
    const busy = slots.filter(({ running }) => running).length;
    return { name: slots[0].name.split("/")[0], host, slots: slots.length, busy, completed: 0, failed: 0, retried: 0 };
  });
  return { queues: await Promise.all(queues), workers };
}
