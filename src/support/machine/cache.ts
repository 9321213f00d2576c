import { mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import envPaths from "env-paths";
import lockfile from "proper-lockfile";

/** A path in the folder that holds runtimes, corpora and vectors. */
export function cachePath(...parts: string[]): string {
  return resolve(process.env.SWEEP_CACHE || envPaths("sweep", { suffix: "" }).cache, ...parts);
}

/**
 * Runs `work` while no other process does so for `path`. The lock of a process that died expires, so `work` must not
 * block the event loop for as long as 30 seconds.
 */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  mkdirSync(dirname(path), { recursive: true });
  for (;;) {
    const release = await lockfile.lock(path, { realpath: false, stale: 30_000, update: 2_000 }).catch((error) => {
      if (error.code !== "ELOCKED") throw error;
    });
    if (release) return work().finally(release);
    await sleep(250);
  }
}
