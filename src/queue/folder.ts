// What a queue keeps in the sweep folder, and what it says when it cannot write.
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../support/errors.js";

const DISK_TROUBLE: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "the disk quota is used up. Free some space",
  EFBIG: "the file is larger than this process may write. Raise the limit",
  EROFS: "the file system is read-only. Choose another folder",
  EACCES: "permission is denied. Mend the permissions or choose another folder",
  EPERM: "permission is denied. Mend the permissions or choose another folder",
  ENOTDIR: "a file stands where a folder should be. Move it or choose another folder",
  EEXIST: "a file stands where a folder should be. Move it or choose another folder",
};

/** Whether a file could not be written, for a reason that no trial is to blame for. */
export function isDiskTrouble(error: unknown): boolean {
  const { code = "", syscall = "" } = (error ?? {}) as NodeJS.ErrnoException;
  return code in DISK_TROUBLE && !syscall.startsWith("spawn");
}

/** A file system's error as one that the user can mend. Any other comes back as it is. */
export function explainDiskError(error: unknown, folder: string): unknown {
  const { code = "", path = folder } = (error ?? {}) as NodeJS.ErrnoException;
  const trouble = DISK_TROUBLE[code];
  return trouble ? new InputError(`cannot write ${path}: ${trouble}, then run again.`) : error;
}

export class SweepFolder {
  readonly path: string;

  constructor(dir: string) {
    this.path = resolve(dir);
  }

  /** The path of a trial's entry in one of the folder's parts. An id that came through Redis may not lead elsewhere. */
  trialPath(part: "logs" | "models" | "work", trial: string, ending = ""): string {
    return join(this.path, part, encodeURIComponent(trial).replace(/^\./, "%2E") + ending);
  }

  appendLog(trial: string, text: string): void {
    mkdirSync(join(this.path, "logs"), { recursive: true });
    appendFileSync(this.trialPath("logs", trial, ".log"), text);
  }

  /**
   * Moves `output`, which must be on the same file system, to `models/TRIAL/`, unless it is empty. A model that is there
   * stays, since another coordinator has fetched the same one and may be using it.
   */
  keepModel(trial: string, output: string): void {
    if (!existsSync(output) || readdirSync(output).length === 0) return;
    mkdirSync(join(this.path, "models"), { recursive: true });
    try {
      renameSync(output, this.trialPath("models", trial));
    } catch (error) {
      if (!["ENOTEMPTY", "EEXIST"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }

  /** For a trial that is about to run: a kill may have left the model of an outcome that was never stored. */
  forgetModel(trial: string): void {
    const model = this.trialPath("models", trial);
    if (existsSync(model)) rmSync(model, { recursive: true, force: true });
  }
}
