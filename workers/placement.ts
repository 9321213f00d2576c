// Decides where a failed trial is tried next, and whether at all. One failure cannot tell a bad trial from a bad machine,
// so the next attempt goes elsewhere if it can. Every worker works this out for itself, from the same heartbeats.
import type { Failure, Offer, Retry } from "../src/queue/claim.js";
import { capacityOf, type Profile, troublesWith } from "../src/queue/profile.js";
import { timesFitting } from "../src/queue/resources.js";

/** After this many failed trials in a row, a device's failures no longer count while another device does better. */
export const DOUBTFUL_STREAK = 3;
/** How long a retry waits for the best device before any fair one may have it. */
export const PATIENCE_MS = 30_000;

/** What may be broken by itself: one card of a worker or, for a trial that uses none, the worker. */
export interface Device {
  id: string;
  worker: string;
  host: string;
  card?: string;
  streak: number;
  stopped: boolean;
  missing?: boolean;
}

export function deviceId(worker: string, card: string | undefined): string {
  return card ? `${worker} ${card}` : worker;
}

/** Where a worker could run the offer's trials. None if it lacks their resources. */
export function devicesOf(profile: Profile, { database, task, resources }: Offer): Device[] {
  if (timesFitting(capacityOf(profile), resources) === 0) return [];
  const { name: worker, host, cards, missing } = profile;
  const troubles = troublesWith(profile, database).filter((trouble) => trouble.task === task);
  return (cards.length > 0 && resources?.gpus !== 0 ? cards : [undefined]).map((card) => {
    const own = troubles.filter((trouble) => trouble.card === card);
    const streak = Math.max(0, ...own.map((trouble) => trouble.streak));
    const stopped = own.some((trouble) => trouble.stopped);
    return { id: deviceId(worker, card), worker, host, card, streak, stopped, missing };
  });
}

export function cardCount({ resources }: Offer): number {
  return Math.max(1, Math.ceil(resources?.gpus ?? 1));
}

/** Those whose failures count. When every device keeps failing, the fault is the trials'. */
export function trustedDevices(devices: Device[]): Device[] {
  const running = devices.filter(({ stopped, missing }) => !stopped && !missing);
  const sound = running.filter(({ streak }) => streak < DOUBTFUL_STREAK);
  return sound.length > 0 ? sound : running;
}

/** 0 for a device that nothing speaks against. Fewer failures come first, and then another machine. */
export function suspicion({ id, host, streak, stopped }: Device, failures: Failure[]): number {
  if (stopped || failures.some(({ sites }) => sites.includes(id))) return Number.POSITIVE_INFINITY;
  return streak + (failures.some((failure) => failure.host === host) ? 0.5 : 0);
}

/** Drops the devices of a worker that has fewer than `count` among them. */
function withEnough(devices: Device[], count: number): Device[] {
  const counts = new Map<string, number>();
  for (const { worker } of devices) counts.set(worker, (counts.get(worker) ?? 0) + 1);
  return devices.filter(({ worker }) => (counts.get(worker) ?? 0) >= count);
}

/** The best of `devices` by a rank, where less is better, with as many lesser ones as it takes to give a worker `count`. */
function bestBy(rank: (device: Device) => number, devices: Device[], count: number): Device[] | undefined {
  const levels = [...new Set(devices.map(rank))].sort((a, b) => a - b);
  const upTo = (level: number): Device[] => devices.filter((device) => rank(device) <= level);
  return levels.map((level) => withEnough(upTo(level), count)).find((best) => best.length > 0);
}

/** The devices that may make the next attempt, which are none for now if it must wait. Undefined if the trial has failed. */
export function nextDevices(retry: Retry, devices: Device[], count = 1): Device[] | undefined {
  const { crashes, failures, retries } = retry;
  const trusted = new Set(trustedDevices(devices));
  const distrusted = new Set(devices.filter((device) => !trusted.has(device) && !device.missing).map(({ id }) => id));
  const isExcused = ({ count, sites }: Failure): boolean => count === 0 || sites.some((id) => distrusted.has(id));
  const counting = failures.filter((failure) => !isExcused(failure));
  if (counting.some(({ kind }) => kind === "trial")) return undefined;
  const spent = crashes - failures.filter(isExcused).reduce((sum, failure) => sum + failure.count, 0) > retries;

  const failureAt = ({ id }: Device): Failure | undefined => failures.findLast(({ sites }) => sites.includes(id));
  const those = (test: (device: Device) => boolean): Device[] => withEnough(devices.filter(test), count);
  const failedAs = (...kinds: (Failure["kind"] | undefined)[]): Device[] =>
    those((device) => trusted.has(device) && kinds.includes(failureAt(device)?.kind));
  const untried = failedAs(undefined);
  // Retries are not used up on devices that have failed the trial while one that has not may soon be fit again.
  const awaited = those(
    (device) => !failureAt(device) && !device.stopped && (device.missing || (!spent && !trusted.has(device))),
  );
  // Even a trial without retries is not failed on one device's word alone, while another could be asked.
  if (spent && counting.length > 1) return undefined;
  const inTheEnd = spent ? untried : failedAs(undefined, "crash", "worker");
  if (inTheEnd.length + awaited.length === 0 && counting.length > 0) return undefined;
  if (retry.waitedMs > PATIENCE_MS) return [inTheEnd, awaited].find((some) => some.length > 0) ?? devices;

  const best = bestBy((device) => suspicion(device, failures), untried, count);
  if (best || awaited.length > 0) return best ?? awaited;
  return bestBy((device) => failureAt(device)?.count ?? 0, failedAs(undefined, "crash"), count) ?? [];
}
