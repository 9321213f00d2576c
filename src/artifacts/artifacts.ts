// A process's way to the files that others have stored, wherever they lie: in Redis, a shared folder or a bucket.
import { chmod, mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { type Bundle, moveEach, type StoreFolder } from "./bundle.js";
import { hasContent, pathInside } from "./inputs.js";
import { downloadFile } from "./redis.js";
import type { FileStore } from "./store.js";

export interface ChunkReader {
  chunk(key: string, field: string): Promise<Buffer | null>;
  notify(message: string): void;
}

export class Artifacts {
  private readonly stores = new Map<string, Promise<FileStore>>();

  constructor(private readonly redis: ChunkReader) {}

  store(location: string): Promise<FileStore> {
    const opened =
      this.stores.get(location) ??
      import("./store.js").then(({ openFileStore }) => openFileStore(location, this.redis.notify));
    this.stores.set(location, opened);
    return opened;
  }

  /** Writes a bundle's files under `folder`. Gives false if they are not, or no longer, all there and whole. */
  download(prefix: string, bundle: Omit<Bundle, "chunks">, folder: string, signal?: AbortSignal): Promise<boolean> {
    const { blob, store } = bundle;
    return moveEach(bundle.files, async ({ name, bytes, executable, sha256 = "", offset }, index) => {
      signal?.throwIfAborted();
      const [path, mode] = [pathInside(folder, name), executable ? 0o755 : 0o644];
      if (bundle.transfer && offset === undefined) return hasContent(path, { bytes, sha256 });
      await mkdir(dirname(path), { recursive: true });
      if (store) {
        const arrived = await (await this.store(store.location)).get(`${store.folder}/${index}`, sha256, path, signal);
        if (arrived && executable) await chmod(path, mode);
        return arrived;
      }
      return downloadFile(path, { bytes, mode, offset }, index, (field) => {
        signal?.throwIfAborted();
        return this.redis.chunk(`${prefix}blob:${blob}`, field);
      });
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
