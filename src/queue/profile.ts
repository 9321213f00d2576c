// What a worker process says about itself, to the other workers and to the user.
import type { WorkerInfo } from "./queue.js";
import type { Capacity } from "./resources.js";

/** How a task's trials have been going wrong on a worker, or on one of its cards. */
export interface Trouble {
  task: string;
  /** Without it, the trouble is with every database's trials. */
  database?: string;
  card?: string;
  /** The trials that have failed there since the last that did not. */
  streak: number;
  /** Whether the fault is known to lie there, so that it takes no more of these trials. */
  stopped: boolean;
  /** A sentence for the user. A few failures in a row have none, since they are usually the trials' own. */
  message?: string;
}

export interface Profile extends Omit<Capacity, "gpus"> {
  name: string;
  host: string;
  /** The UUIDs of its cards. */
  cards: string[];
  /** The Slurm job that it runs in. */
  job?: string;
  troubles: Trouble[];
  /** It has gone silent in the last moments without saying goodbye, so it may be back soon. */
  missing?: boolean;
  /** Since it started. */
  counts: { completed: number; failed: number; retried: number };
}

export function capacityOf({ cards, cpus, memoryBytes, tags }: Profile): Capacity {
  return { gpus: cards.length, cpus, memoryBytes, tags };
}

/** Without a database, all of them. */
export function troublesWith({ troubles }: Profile, database?: string): Trouble[] {
  return troubles.filter((trouble) => !database || (trouble.database ?? database) === database);
}

export function describeTroubles(troubles: Trouble[]): string | undefined {
  return [...new Set(troubles.flatMap(({ message }) => message ?? []))].join(" ") || undefined;
}

/** Those of `tasks` that the worker has not stopped taking. */
export function tasksTaken(profile: Profile, tasks: string[], database?: string): string[] {
  const stopped = troublesWith(profile, database).filter((trouble) => trouble.stopped);
  const places = profile.cards.length > 0 ? profile.cards : [undefined];
  return tasks.filter((task) =>
    places.some((card) => !stopped.some((trouble) => trouble.task === task && trouble.card === card)),
  );
}

/** What all the slots of a worker have in common, as one database's coordinator sees it. */
export function describePool(
  profile: Profile,
  tasks: string[],
  database: string,
): Omit<WorkerInfo, "name" | "device" | "trials"> {
  const { name: pool, host, job } = profile;
  const trouble = describeTroubles(troublesWith(profile, database));
  return { host, tasks: tasksTaken(profile, tasks, database), pool, ...capacityOf(profile), job, trouble };
}
