// Which workers have what a trial asks for.
import { sha256 } from "../support/hash.js";
import { formatSize } from "../support/quantities.js";
import type { Resources } from "../task/task.js";
import type { WorkerInfo } from "./queue.js";

/** What one worker process has for all of its trials together. */
export type Capacity = Pick<WorkerInfo, "gpus" | "cpus" | "memoryBytes" | "tags">;

/** Shares are added up in floating point, where ten tenths need not make one. */
export const ROUNDING = 1e-9;

const AMOUNTS = {
  gpus: (count: number): string => `${count} GPU${count === 1 ? "" : "s"}`,
  cpus: (count: number): string => `${count} CPU${count === 1 ? "" : "s"}`,
  memoryBytes: (bytes: number): string => `${formatSize(bytes)} of memory`,
};
const MEASURES = Object.keys(AMOUNTS) as (keyof typeof AMOUNTS)[];

/** How many such trials a worker could run at once, given slots enough. */
export function timesFitting(capacity: Capacity, resources: Resources = {}): number {
  if (resources.tags?.some((tag) => !capacity.tags?.includes(tag))) return 0;
  const times = MEASURES.map((measure) => {
    const [has, needs] = [capacity[measure] ?? 0, resources[measure]];
    if (!needs) return Number.POSITIVE_INFINITY;
    // A share lies on one card.
    return measure === "gpus" && needs < 1
      ? has * Math.floor(1 / needs + ROUNDING)
      : Math.floor(has / needs + ROUNDING);
  });
  return Math.min(...times);
}

/** How many such trials these workers could run at once. */
export function placesFor(workers: WorkerInfo[], resources: Resources | undefined): number {
  const taken = new Map<string, number>();
  return workers.filter((worker) => {
    const { name, pool = name } = worker;
    const place = (taken.get(pool) ?? 0) + 1;
    taken.set(pool, place);
    return place <= timesFitting(worker, resources);
  }).length;
}

/** A sentence that says why none of these workers could ever run such a trial. Undefined if one could, or none is there. */
export function whyUnrunnable(workers: Capacity[], resources: Resources | undefined): string | undefined {
  if (!resources || workers.length === 0 || workers.some((worker) => timesFitting(worker, resources) > 0)) return;
  const most = (measure: (typeof MEASURES)[number]): number =>
    workers.reduce((largest, worker) => Math.max(largest, worker[measure] ?? 0), 0);
  const asked = MEASURES.flatMap((measure) => {
    const [needs, describe] = [resources[measure], AMOUNTS[measure]];
    const shortfall = most(measure) > 0 ? `more than ${describe(most(measure))}` : "a GPU";
    return needs ? [{ what: describe(needs), lacking: needs > most(measure) && shortfall }] : [];
  });
  for (const tag of resources.tags ?? []) {
    const what = `the tag "${tag}"`;
    asked.push({
      what,
      lacking: !workers.some(({ tags }) => tags?.includes(tag)) && `${what} (give one --tags ${tag})`,
    });
  }
  const lacking = asked.flatMap((entry) => entry.lacking || []);
  const needs = new Intl.ListFormat("en-GB").format(asked.map(({ what }) => what));
  return `A trial needs ${needs}, and no worker has ${lacking.join(" or ") || "all of that together"}.`;
}

/** A short name that equal resources share. It is empty for a trial that asks for nothing. */
export function resourcesKey({ gpus, cpus, memoryBytes, tags = [], group }: Resources = {}): string {
  if ((gpus ?? cpus ?? memoryBytes ?? tags[0] ?? group) === undefined) return "";
  return sha256(JSON.stringify([gpus, cpus, memoryBytes, tags.toSorted(), ...(group ? [group] : [])])).slice(0, 12);
}
