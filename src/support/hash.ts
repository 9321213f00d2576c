import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

export async function sha256OfFile(path: string | Buffer): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 21 })) hash.update(chunk);
  return hash.digest("hex");
}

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
