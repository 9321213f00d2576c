// GPU leases without a server: lock files, so that two sweeps on one machine do not share a card.
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { TakeLease } from "../claim.js";

export const takeFileLease: TakeLease = async (name, lost) => {
  const [{ cachePath }, { default: lockfile }] = await Promise.all([
    import("../../support/machine/cache.js"),
    import("proper-lockfile"),
  ]);
  const path = cachePath("gpus", name);
  mkdirSync(dirname(path), { recursive: true });
  try {
    const release = await lockfile.lock(path, { realpath: false, stale: 15_000, update: 2_000, onCompromised: lost });
    // Releasing fails only for a lease that is already lost.
    return () => release().catch(() => {});
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ELOCKED") return undefined;
    throw error;
  }
};
