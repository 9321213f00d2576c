// What to tell a user when a file cannot be written.
import { InputError } from "../errors.js";

const DISK_TROUBLE: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "the disk quota is used up. Free some space",
  EFBIG: "the file is larger than this process may write. Raise the limit",
  EROFS: "the file system is read-only. Choose another folder",
  EACCES: "permission is denied. Fix the permissions or choose another folder",
  EPERM: "permission is denied. Fix the permissions or choose another folder",
  ENOTDIR: "a file stands where a folder should be. Move it or choose another folder",
  EEXIST: "a file stands where a folder should be. Move it or choose another folder",
};

/** Whether a file could not be written, for a reason that no trial is to blame for. */
export function isDiskTrouble(error: unknown): boolean {
  const { code = "", syscall = "" } = (error ?? {}) as NodeJS.ErrnoException;
  return code in DISK_TROUBLE && !syscall.startsWith("spawn");
}

/** Disk trouble that may pass by itself. */
export function isDiskFull(error: unknown): boolean {
  return isDiskTrouble(error) && ["ENOSPC", "EDQUOT"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** A file system's error as one that the user can fix. Any other comes back as it is. */
export function explainDiskError(error: unknown, folder: string): unknown {
  const { code = "", path = folder } = (error ?? {}) as NodeJS.ErrnoException;
  const trouble = DISK_TROUBLE[code];
  return trouble ? new InputError(`cannot write ${path}: ${trouble}, then run again.`) : error;
}
