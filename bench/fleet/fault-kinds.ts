// The kinds of fault, and how many of each a run has.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../../src/support/random.js";
import type { RedisPair, Service } from "./services.js";
import { until } from "./support.js";

export const [LOCK_MS, DISK_MEGABYTES] = [3000, 4];

/** `luck` is uniform from 0 to 1. */
type Harm = (victim: Service, scene: { luck: number; redis: RedisPair; board: string }) => Promise<unknown>;

export const sleepLocks = (locks: number): Promise<void> => sleep(locks * LOCK_MS);
const restart =
  (signal: NodeJS.Signals): Harm =>
  (service) =>
    service.restart(signal);

const freeze: Harm = async (service, { luck }) => {
  service.signal("SIGSTOP");
  await sleepLocks(0.2 + 2 * luck);
  service.signal("SIGCONT");
};

const partition: Harm = async ({ host }, { luck }) => {
  host.cutOff();
  await sleepLocks(0.2 + 2 * luck);
  host.join();
};

/** All of its links, or one of them. */
const halfOpen: Harm = async ({ host }, { luck }) => {
  const ports = await until("a link", () => {
    const open = host.ports();
    return open.length > 0 && open;
  });
  host.silence(luck < 0.5 ? ports : [ports[Math.floor((2 * luck - 1) * ports.length)]]);
  await sleepLocks(1);
};

/** The file breaks a machine for as long as it is there. */
async function withFile(luck: number, file: string, content: string | Buffer): Promise<void> {
  try {
    writeFileSync(file, content);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
  }
  await sleepLocks(1 + 2 * luck);
  rmSync(file);
}

async function failOver(
  redis: RedisPair,
  takeAway: (old: Service) => unknown,
  bringBack: (old: Service) => unknown,
): Promise<void> {
  const old = await redis.master();
  await takeAway(old);
  await until("the sentinel to promote the replica", async () => (await redis.master()) !== old);
  bringBack(old);
}

/** As a scheduler or a shutdown does it: the trials first, which save and exit with 0, and a moment later their worker. */
const shutDown: Harm = async (worker, { luck }) => {
  for (const { pid, command } of processes()) {
    try {
      const isHere =
        command.startsWith("sh trial.sh") &&
        readFileSync(`/proc/${pid}/environ`, "utf8").includes(`HOST=${worker.host.name}\0`);
      if (isHere) process.kill(pid, "SIGTERM");
    } catch {
      // It has just ended.
    }
  }
  await sleep(100 * luck);
  await worker.restart("SIGTERM");
};

const killTrial: Harm = async (_nobody, { luck }) => {
  await until("a trial to kill", () => {
    const live = processes().filter(({ command }) => command.startsWith("sh trial.sh"));
    try {
      return live.length > 0 && process.kill(live[Math.floor(luck * live.length)].pid, "SIGKILL");
    } catch {
      return false;
    }
  });
};

/** Each has its number in a thousand, whom it may strike, and what it does. */
export const FAULTS: Record<
  string,
  [share: number, victim?: "nobody" | "worker" | "coordinator" | "redis", harm?: Harm]
> = {
  "trial killed": [180, "nobody", killTrial],
  "worker killed": [110, "worker", restart("SIGKILL")],
  "worker told to stop": [40, "worker", restart("SIGTERM")],
  "machine shut down": [40, "worker", shutDown],
  "worker frozen": [110, "worker", freeze],
  "worker cut off": [110, "worker", partition],
  "worker's links half open": [90, "worker", halfOpen],
  "worker's disk full": [
    60,
    "worker",
    (worker, { luck }) => withFile(luck, join(worker.options.cwd, "filler"), Buffer.alloc(DISK_MEGABYTES * 2 ** 20)),
  ],
  "worker broken": [
    40,
    "worker",
    (worker, { luck, board }) => withFile(luck, join(board, `broken-${worker.host.name}`), ""),
  ],
  "coordinator killed": [35, "coordinator", restart("SIGKILL")],
  "coordinator frozen": [15, "coordinator", freeze],
  "coordinator cut off": [20, "coordinator", partition],
  "coordinator's links half open": [20, "coordinator", halfOpen],
  "Redis killed": [20, "redis", async (_, { redis }) => (await redis.master()).restart("SIGKILL")],
  "Redis emptied": [4, "redis", (_, { redis }) => redis.call("FLUSHALL")],
  "failover, master killed": [
    13,
    "redis",
    (_, { redis }) =>
      failOver(
        redis,
        (old) => old.stop("SIGKILL"),
        (old) => old.start(),
      ),
  ],
  "failover, master cut off": [
    13,
    "redis",
    (_, { redis }) =>
      failOver(
        redis,
        ({ host }) => host.cutOff(),
        ({ host }) => host.join(),
      ),
  ],
  "hostile trial": [80],
};

/** Each kind once, and then each in its share. */
export function planFaults(count: number, random: Random): string[] {
  const shares = Object.entries(FAULTS).flatMap(([kind, [share]]) =>
    Array.from({ length: share }, (_, index) => ({ kind, place: index / share })),
  );
  const order = shares.sort((a, b) => a.place - b.place);
  return random.shuffled(Array.from({ length: count }, (_, index) => order[index % order.length].kind));
}

/** All but this one and its shell, since it has a namespace of processes to itself. */
export function processes(): { pid: number; command: string }[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      const pid = Number(name);
      const command = pid > 1 && pid !== process.pid && readFileSync(`/proc/${pid}/cmdline`, "utf8");
      return command ? [{ pid, command: command.replaceAll("\0", " ") }] : [];
    } catch {
      return [];
    }
  });
}
