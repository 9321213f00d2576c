import { mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import envPaths from "env-paths";
import lockfile from "proper-lockfile";
import { whileWaiting } from "../waiting.js";

/** A path in the folder that holds runtimes, corpora and vectors. */
export function cachePath(...parts: string[]): string {
  return resolve(process.env.SWEEP_CACHE || envPaths("sweep", { suffix: "" }).cache, ...parts);
}

const STALE_SECONDS = 30;

async function acquire(path: string): Promise<() => Promise<void>> {
  for (;;) {
    const options = { realpath: false, stale: STALE_SECONDS * 1000, update: 2_000 };
    const release = await lockfile.lock(path, options).catch((error) => {
      if (error.code !== "ELOCKED") throw error;
    });
    if (release) return release;
    await sleep(250);
  }
}

/**
 * Runs `work` while no other process does so for `path`. The lock of a process that died expires, so `work` must not
 * block the event loop for as long as 30 seconds.
 */
export async function withLock<T>(
  path: string,
  work: () => Promise<T>,
  notify: (message: string) => void = console.error,
): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  const release = await whileWaiting(acquire(path), () =>
    notify(`Waiting for another process to finish ${path}. If it has died, its lock ends within ${STALE_SECONDS} s.`),
  );
  return work().finally(release);
}
