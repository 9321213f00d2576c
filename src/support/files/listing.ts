// Lists and empties folders that a trial has filled, without holding up the event loop, on which locks are renewed.
// A call through the thread pool costs a short trial more than the work itself, so what is small is done at once.
import { type Dirent, lstatSync, readdirSync, statSync, unlinkSync } from "node:fs";
import { readdir, rm, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";

const SMALL_FOLDER_BYTES = 4096;
const SMALL_FILE_BYTES = 2 ** 20;
const LONGEST_TURN_MS = 10;

/** For a long loop to await in each round. It lets other work in every few milliseconds. */
export function pacer(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < LONGEST_TURN_MS) return;
    await nextTurn();
    since = performance.now();
  };
}

/** None for a folder that is not there, since a running trial may remove what has just been listed. */
export async function entriesOf(folder: string): Promise<Dirent[]> {
  try {
    const list = statSync(folder).size <= SMALL_FOLDER_BYTES ? readdirSync : readdir;
    return await list(folder, { withFileTypes: true });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    return [];
  }
}

/** Removes all that is in a folder. The folders named in `sparing` stay, empty. */
export async function clearFolder(folder: string, sparing: string[] = [], pace = pacer()): Promise<void> {
  for (const entry of await entriesOf(folder)) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) {
      await clearFolder(path, [], pace);
      if (!sparing.includes(entry.name)) await rmdir(path);
    } else if (lstatSync(path).size > SMALL_FILE_BYTES) await rm(path);
    else unlinkSync(path);
    await pace();
  }
}
