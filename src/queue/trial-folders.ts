// Hands the emptied folder of one trial on to the next. On a disk that discards freed blocks, removing a trial's few
// folders takes longer than all else that a short trial costs.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";

const PARTS = ["checkpoint", "output", "inputs"];

export function emptyFolder(folder: string, sparing: string[] = []): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory() && sparing.includes(entry.name)) emptyFolder(path);
    else rmSync(path, { recursive: true, force: true });
  }
}

export class TrialFolders {
  private readonly spares: string[] = [];
  private count = 0;

  /** Spares wait in `scratch`, which must be on the trials' file system. */
  constructor(private readonly scratch: string) {}

  /** A folder that is already there, from an earlier run, stays as it is. */
  provide(folder: string): void {
    if (existsSync(folder)) return;
    mkdirSync(dirname(folder), { recursive: true });
    const spare = this.spares.pop();
    if (spare && existsSync(spare)) renameSync(spare, folder);
    else mkdirSync(folder);
  }

  /** A folder that cannot be emptied, as when a trial has locked part of it, is left: the trial has ended all the same. */
  discard(folder: string): void {
    const spare = join(this.scratch, `spare-${this.count++}`);
    try {
      emptyFolder(folder, PARTS);
      mkdirSync(this.scratch, { recursive: true });
      renameSync(folder, spare);
      this.spares.push(spare);
    } catch {}
  }
}
export { clearFolder } from "./listing.js";
