// Who holds which card, without a server: a file for each card, so that two sweeps on one machine do not collide.
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomically } from "../../support/files/paths.js";
import type { CardLedger } from "../claim.js";

export const fileLedger: CardLedger = {
  leaseMs: 15_000,

  async update(cards, change): Promise<void> {
    const [{ cachePath }, { default: lockfile }] = await Promise.all([
      import("../../support/machine/cache.js"),
      import("proper-lockfile"),
    ]);
    const folder = cachePath("gpus");
    mkdirSync(folder, { recursive: true });
    const retries = { retries: 200, factor: 1.2, minTimeout: 5, maxTimeout: 100 };
    // The lock is held for an instant, so one that is stale belongs to a process that was killed in that instant.
    const release = await lockfile.lock(join(folder, "ledger"), {
      realpath: false,
      stale: 2000,
      retries,
      onCompromised() {},
    });
    try {
      const paths = cards.map((card) => join(folder, `${encodeURIComponent(card)}.json`));
      const pages = paths.map((path) => (existsSync(path) ? readFileSync(path, "utf8") : ""));
      for (const [index, page] of change(pages, Date.now()).entries()) {
        if (page === "") rmSync(paths[index], { force: true });
        else if (page !== pages[index]) writeFileAtomically(paths[index], page);
      }
    } finally {
      await release().catch(() => {});
    }
  },
};
