import { statSync } from "node:fs";
import { sha256OfFile } from "../support/hash.js";

const known = new Map<string, { stamp: string; digest: Promise<string> }>();

/** A file's SHA-256, read again only when the file has been touched since this process last asked. */
export function digestOf(path: string): Promise<string> {
  const { ino, size, mtimeMs, ctimeMs } = statSync(path);
  const stamp = [ino, size, mtimeMs, ctimeMs].join();
  let entry = known.get(path);
  if (entry?.stamp !== stamp) {
    entry = { stamp, digest: sha256OfFile(path) };
    known.set(path, entry);
  }
  return entry.digest;
}
