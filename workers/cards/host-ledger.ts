// Who holds which card: a file for each card, shared by all of one user's sweeps and workers on this machine.
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { CardLedger } from "../../src/queue/claim.js";
import { InputError } from "../../src/support/errors.js";
import { writeFileAtomically } from "../../src/support/files/paths.js";

/** Neither TMPDIR nor the cache, since two processes may have been given different ones. */
function provideFolder(): string {
  const user = process.getuid?.();
  const folder = `/tmp/sweep-gpus-${user}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (lstatSync(folder).uid === user) return folder;
  throw new InputError(`${folder} is to hold your leases of cards, but belongs to another user. Have it removed.`);
}

export const hostLedger: CardLedger = {
  leaseMs: 15_000,

  async update(cards, change): Promise<void> {
    const { default: lockfile } = await import("proper-lockfile");
    const folder = provideFolder();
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
