// Moves files to and from Redis, or the place that `--files` names. In Redis a blob is a hash of chunks, so that no one
// command is large enough to hold up a lock's renewal.
import { read } from "node:fs";
import { chmod, mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import type { FileStore } from "../files/store.js";
import { pathInside } from "../inputs.js";
import type { Connection } from "./connection.js";
import type { Bundle, StoreFolder } from "./names.js";
import type { Snapshot } from "./snapshot.js";

/** With its header, a chunk just fits one of the sizes that Redis allocates. */
const CHUNK_BYTES = 2 ** 20 - 64;
/** Enough to hide a distant server's delay for small files. */
const FILES_AT_ONCE = 8;
/** A store holds several parts of a large file in memory, so such files go one at a time. */
const LARGE_FILE_BYTES = 8 * 2 ** 20;

const readAt = promisify(read);

export type PutChunk = (field: string, chunk: Buffer) => Promise<unknown>;

export function chunksOf(bytes: number): number {
  return Math.ceil(bytes / CHUNK_BYTES);
}

export function megabytes(bytes: number): string {
  return `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

export function inputKey({ folder }: StoreFolder, sha256: string): string {
  return `${folder}/inputs/${sha256}`;
}

/** Holds a folder for each of the trial's blobs. */
export function trialKey({ folder }: StoreFolder, trial: string): string {
  return `${folder}/trials/${trial}`;
}

/** Gives false as soon as `move` does. It settles only once no file is being moved, so that they can then be closed. */
export async function moveEach<T extends { bytes: number }>(
  files: T[],
  move: (file: T, index: number) => Promise<boolean>,
): Promise<boolean> {
  let going = true;
  const drain = async (entries: IterableIterator<[number, T]>): Promise<void> => {
    try {
      for (const [index, file] of entries) if (going && !(await move(file, index))) going = false;
    } catch (error) {
      going = false;
      throw error;
    }
  };
  const entries = [...files.entries()];
  const small = entries.filter(([, { bytes }]) => bytes < LARGE_FILE_BYTES).values();
  const large = entries.filter(([, { bytes }]) => bytes >= LARGE_FILE_BYTES).values();
  const lanes = [large, ...Array.from({ length: Math.min(FILES_AT_ONCE, files.length) }, () => small)];
  for (const lane of await Promise.allSettled(lanes.map(drain))) if (lane.status === "rejected") throw lane.reason;
  return going;
}

/** Sends the first `bytes` of an open file as file number `index` of a blob. */
export async function uploadFile(descriptor: number, bytes: number, index: number, put: PutChunk): Promise<void> {
  for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, bytes - offset));
    await readAt(descriptor, chunk, 0, chunk.length, offset);
    await put(`${index}.${offset}`, chunk);
  }
}

/** Gives each file's entry in a bundle. `send` gives the file's hash, if its destination needs one. */
export async function uploadSnapshot(
  snapshot: Snapshot,
  send: (descriptor: number, bytes: number, index: number) => Promise<string | undefined>,
): Promise<Bundle["files"]> {
  const files: Bundle["files"] = snapshot.files.map(({ name, stats }) => {
    return { name, bytes: stats.size, executable: (stats.mode & 0o100) > 0 };
  });
  await moveEach(files, async (file, index) => {
    file.sha256 = await snapshot.read(snapshot.files[index], (descriptor) => send(descriptor, file.bytes, index));
    return true;
  });
  return files;
}

export class Blobs {
  private readonly stores = new Map<string, Promise<FileStore>>();

  constructor(private readonly redis: Connection) {}

  store(location: string): Promise<FileStore> {
    const opened =
      this.stores.get(location) ??
      import("../files/store.js").then(({ openFileStore }) => openFileStore(location, this.redis.notify));
    this.stores.set(location, opened);
    return opened;
  }

  /** Writes a bundle's files under `folder`. Gives false if they are not, or no longer, all there and whole. */
  download(prefix: string, bundle: Omit<Bundle, "chunks">, folder: string, signal?: AbortSignal): Promise<boolean> {
    const { redis } = this;
    const { blob, store } = bundle;
    return moveEach(bundle.files, async ({ name, bytes, executable, sha256 = "" }, index) => {
      signal?.throwIfAborted();
      const [path, mode] = [pathInside(folder, name), executable ? 0o755 : 0o644];
      await mkdir(dirname(path), { recursive: true });
      if (store) {
        const arrived = await (await this.store(store.location)).get(`${store.folder}/${index}`, sha256, path, signal);
        if (arrived && executable) await chmod(path, mode);
        return arrived;
      }
      const file = await open(path, "w", mode);
      try {
        for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
          const chunk = await redis.patiently(() =>
            redis.client.hgetBuffer(`${prefix}blob:${blob}`, `${index}.${offset}`),
          );
          signal?.throwIfAborted();
          if (!chunk) return false;
          await file.writeFile(chunk);
        }
        return true;
      } finally {
        await file.close();
      }
    });
  }

  /** What cannot be removed now goes with the rest of the sweep's folder there, when the sweep is over. */
  async discard({ location, folder }: StoreFolder): Promise<void> {
    await this.store(location)
      .then((store) => store.remove(folder))
      .catch(() => {});
  }

  close(): void {
    for (const store of this.stores.values()) store.then((opened) => opened.close()).catch(() => {});
  }
}
