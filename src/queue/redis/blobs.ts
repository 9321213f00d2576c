// Files in Redis. A blob is a hash of chunks, so that no one command is large enough to hold up a lock's renewal.
import { closeSync, type Dirent, fstatSync, openSync, read, readdirSync, type Stats, statSync } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { pathInside } from "../inputs.js";
import type { Connection } from "./connection.js";
import type { Bundle } from "./names.js";

/** With its header, a chunk just fits one of the sizes that Redis allocates. */
const CHUNK_BYTES = 2 ** 20 - 64;

const readAt = promisify(read);

export type PutChunk = (field: string, chunk: Buffer) => Promise<unknown>;

export function chunksOf(bytes: number): number {
  return Math.ceil(bytes / CHUNK_BYTES);
}

/** Sends the first `bytes` of an open file as file number `index` of a blob. */
export async function uploadFile(descriptor: number, bytes: number, index: number, put: PutChunk): Promise<void> {
  for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, bytes - offset));
    await readAt(descriptor, chunk, 0, chunk.length, offset);
    await put(`${index}.${offset}`, chunk);
  }
}

/** Writes a bundle's files under `folder`. Gives false if the blob is not, or no longer, all there. */
export async function download(
  redis: Connection,
  prefix: string,
  bundle: Omit<Bundle, "chunks">,
  folder: string,
): Promise<boolean> {
  for (const [index, { name, bytes, executable }] of bundle.files.entries()) {
    const path = pathInside(folder, name);
    await mkdir(dirname(path), { recursive: true });
    const file = await open(path, "w", executable ? 0o755 : 0o644);
    try {
      for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
        const field = `${index}.${offset}`;
        const chunk = await redis.patiently(() => redis.client.hgetBuffer(`${prefix}blob:${bundle.blob}`, field));
        if (!chunk) return false;
        await file.writeFile(chunk);
      }
    } finally {
      await file.close();
    }
  }
  return true;
}

/** A running trial may remove what has just been listed. */
function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    return undefined;
  }
}

function filesUnder(root: string, folder: string): string[] {
  const entries: Dirent[] = unlessGone(() => readdirSync(join(root, folder), { withFileTypes: true })) ?? [];
  return entries.flatMap((entry) => {
    const name = join(folder, entry.name);
    if (name.endsWith(".partial")) return [];
    if (entry.isDirectory()) return filesUnder(root, name);
    return unlessGone(() => statSync(join(root, name)))?.isFile() ? [name] : [];
  });
}

/** Some folders' files at one moment. They are held open, so one that is renamed over or removed still reads as it was. */
export class Snapshot {
  private readonly files: { name: string; descriptor: number; stats: Stats }[];

  constructor(root: string, folders: string[]) {
    this.files = folders
      .flatMap((folder) => filesUnder(root, folder))
      .flatMap((name) => {
        const descriptor = unlessGone(() => openSync(join(root, name), "r"));
        return descriptor === undefined ? [] : [{ name, descriptor, stats: fstatSync(descriptor) }];
      });
  }

  get bytes(): number {
    return this.files.reduce((sum, { stats }) => sum + stats.size, 0);
  }

  /** Equal for snapshots of the same content, and empty for one of no files. */
  get stamp(): string {
    return this.files.map(({ name, stats }) => [name, stats.ino, stats.size, stats.mtimeMs]).join();
  }

  get modifiedAt(): number {
    return this.files.reduce((latest, { stats }) => Math.max(latest, stats.mtimeMs), 0);
  }

  /** False once a file has been written over in place. */
  isIntact(): boolean {
    return this.files.every(({ descriptor, stats }) => {
      const { size, mtimeMs } = fstatSync(descriptor);
      return size === stats.size && mtimeMs === stats.mtimeMs;
    });
  }

  async upload(blob: string, put: PutChunk): Promise<Bundle> {
    for (const [index, { descriptor, stats }] of this.files.entries())
      await uploadFile(descriptor, stats.size, index, put);
    const files = this.files.map(({ name, stats }) => ({
      name,
      bytes: stats.size,
      executable: (stats.mode & 0o100) > 0,
    }));
    return { blob, files, chunks: files.reduce((sum, { bytes }) => sum + chunksOf(bytes), 0) };
  }

  close(): void {
    for (const { descriptor } of this.files.splice(0)) closeSync(descriptor);
  }
}

export function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}
