// Hands the emptied folder of one trial on to the next. On a disk that discards freed blocks, removing a trial's few
// folders takes longer than all else that a short trial costs.
import { existsSync, lstatSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { clearFolder } from "../support/files/listing.js";

const PARTS = ["checkpoint", "output", "inputs"];

export class TrialFolders {
  private readonly spares: string[] = [];
  private count = 0;

  /** Spares wait in `scratch`, which must be on the trials' file system. */
  constructor(private readonly scratch: string) {}

  /** Its parent must exist. A folder that is already there, from an earlier run, stays as it is. */
  provide(folder: string): void {
    if (existsSync(folder)) return;
    const spare = this.spares.pop();
    if (spare && existsSync(spare)) renameSync(spare, folder);
    else mkdirSync(folder);
  }

  /**
   * The folder is out of the way at once, and empty when this settles. One that cannot be emptied, as when a trial has
   * locked part of it, is left: the trial has ended all the same.
   */
  async discard(folder: string): Promise<void> {
    const spare = join(this.scratch, `spare-${this.count++}`);
    try {
      if (!existsSync(this.scratch)) mkdirSync(this.scratch);
      renameSync(folder, spare);
      if (!lstatSync(spare).isDirectory()) return;
      // The next trial starts first, and runs meanwhile.
      await nextTurn();
      await clearFolder(spare, PARTS);
      this.spares.push(spare);
    } catch {}
  }
}
