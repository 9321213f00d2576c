import { randomUUID } from "node:crypto";
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";

/**
 * A reader sees the old file or the new one, never a part, even after a power cut. The package write-file-atomic would
 * not do: it ignores a short write, and so puts a truncated file in place when the disk fills.
 */
export function writeFileAtomically(path: string, content: string | Uint8Array, options?: { mode: number }): void {
  mkdirSync(dirname(path), { recursive: true });
  // Containers that share a folder may have equal process ids.
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    writeFileSync(partial, content, { ...options, flush: true });
    renameSync(partial, path);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** A path as a user writes it in a file: `~` is their home, and a relative path starts from `base`. */
export function resolveUserPath(path: string, base: string): string {
  return /^~($|[/\\])/.test(path) ? join(homedir(), path.slice(1)) : resolve(base, path);
}
