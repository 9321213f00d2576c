// Files in Redis. A blob is a hash of chunks, so that no one command is large enough to hold up a lock's renewal.
import { constants, read } from "node:fs";
import { open } from "node:fs/promises";
import { promisify } from "node:util";

/** With its header, a chunk just fits one of the sizes that Redis allocates. */
const CHUNK_BYTES = 2 ** 20 - 64;
const readAt = promisify(read);

export type PutChunk = (field: string, chunk: Buffer) => Promise<unknown>;

export function chunksOf(bytes: number): number {
  return Math.ceil(bytes / CHUNK_BYTES);
}

/** Sends `bytes` of an open file, from `start` on, as file number `index` of a blob. */
export async function uploadFile(
  descriptor: number,
  bytes: number,
  index: number,
  put: PutChunk,
  start = 0,
): Promise<void> {
  for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
    const chunk = Buffer.alloc(Math.min(CHUNK_BYTES, bytes - offset));
    await readAt(descriptor, chunk, 0, chunk.length, start + offset);
    await put(`${index}.${offset}`, chunk);
  }
}

/** Writes file number `index` of a blob to `path`. Gives false if a chunk has gone. */
export async function downloadFile(
  path: string,
  { bytes, mode, offset: start }: { bytes: number; mode: number; offset?: number },
  index: number,
  get: (field: string) => Promise<Buffer | null>,
): Promise<boolean> {
  const file = await open(path, start === undefined ? "w" : constants.O_WRONLY | constants.O_CREAT, mode);
  try {
    for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      const chunk = await get(`${index}.${offset}`);
      if (!chunk) return false;
      for (let done = 0; done < chunk.length; ) {
        done += (await file.write(chunk, done, chunk.length - done, (start ?? 0) + offset + done)).bytesWritten;
      }
    }
    return true;
  } finally {
    await file.close();
  }
}
