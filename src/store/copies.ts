// Tells a copy of a database from the database itself. With the same id, the two would take each other's results from
// Redis and stop each other's trials there.
import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { hostname } from "node:os";
import type Sqlite from "better-sqlite3";

interface Place {
  host: string;
  file: string;
  inode: string;
}

/** A file that was moved keeps its inode or, from one disk to another, is no longer where it was. */
function isCopy(was: Place, is: Place): boolean {
  return was.inode !== is.inode && (was.host !== is.host || (was.file !== is.file && existsSync(was.file)));
}

/** A copy gets an id of its own, and leaves the original's runs to the original. */
export function settleIn(sqlite: Sqlite.Database, file: string): void {
  const here: Place = { host: hostname(), file: realpathSync(file), inode: `${statSync(file, { bigint: true }).ino}` };
  const stored = sqlite.prepare<[], string | null>("SELECT place FROM identity").pluck();
  if (stored.get() === JSON.stringify(here)) return;
  sqlite
    .transaction(() => {
      const was = stored.get();
      if (was && isCopy(JSON.parse(was), here)) {
        sqlite.prepare("UPDATE identity SET uuid = ?").run(randomUUID());
        sqlite.exec("UPDATE trials SET state = 'pending', owner = NULL WHERE owner IS NOT NULL; DELETE FROM runs");
      }
      sqlite.prepare("UPDATE identity SET place = ?").run(JSON.stringify(here));
    })
    .immediate();
}
