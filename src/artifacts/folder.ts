// Large files in a folder that every machine has mounted at the same path.
import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { access, mkdir, open, readdir, rename, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { InputError } from "../support/errors.js";
import type { Content, Key, Medium } from "./medium.js";

const PARTIAL = ".partial";

function codeOf(error: unknown): string {
  return (error as NodeJS.ErrnoException).code ?? "";
}

function unlessAbsent<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error) => (codeOf(error) === "ENOENT" ? undefined : Promise.reject(error)));
}

export class SharedFolder implements Medium {
  constructor(private readonly root: string) {}

  async prepare(): Promise<void> {
    await mkdir(this.root, { recursive: true });
  }

  async write(key: Key, content: Content, _bytes: number, signal: AbortSignal): Promise<void> {
    await this.requireRoot();
    const path = join(this.root, ...key);
    const partial = `${path}.${randomUUID()}${PARTIAL}`;
    try {
      await mkdir(dirname(path), { recursive: true });
      await pipeline(content, createWriteStream(partial, { flush: true }), { signal });
      await rename(partial, path);
    } catch (error) {
      await rm(partial, { force: true });
      await this.removeEmptied(key);
      throw error;
    }
  }

  async read(key: Key): Promise<Content | undefined> {
    const file = await this.find(key, open);
    return file?.createReadStream({ highWaterMark: 2 ** 20 });
  }

  async size(key: Key): Promise<number | undefined> {
    return (await this.find(key, (path) => stat(path)))?.size;
  }

  async list(folder: Key): Promise<string[]> {
    const names = await this.find(folder, (path) => readdir(path));
    return names?.filter((name) => !name.endsWith(PARTIAL)) ?? [];
  }

  async remove(key: Key): Promise<void> {
    await rm(join(this.root, ...key), { recursive: true, force: true, maxRetries: 3 });
    await this.removeEmptied(key);
  }

  /** ENOENT: another process removed an emptied folder just as this one began to write there. */
  mayPass(error: unknown): boolean {
    return ["ENOENT", "ESTALE"].includes(codeOf(error));
  }

  advice(error: unknown): string {
    return ["ENOSPC", "EDQUOT"].includes(codeOf(error))
      ? "Free some space there, or choose another folder."
      : "Choose a folder that the coordinator and every worker may write.";
  }

  close(): void {}

  /** Only the coordinator makes the root. A worker that made its own would write where nobody else can read. */
  private async requireRoot(): Promise<void> {
    await access(this.root).catch(() => {
      throw new InputError(
        `this machine has no folder ${this.root}, where the sweep keeps its large files. ` +
          "Mount it at that path, or run the sweep with --files s3://BUCKET.",
      );
    });
  }

  /** NFS remembers for up to a minute that a name was absent. Opening its folder makes it ask the server again. */
  private async find<T>(key: Key, look: (path: string) => Promise<T>): Promise<T | undefined> {
    const path = join(this.root, ...key);
    const found = await unlessAbsent(look(path));
    if (found !== undefined) return found;
    await this.requireRoot();
    for (const depth of key.keys()) await (await unlessAbsent(open(join(this.root, ...key.slice(0, depth)))))?.close();
    return unlessAbsent(look(path));
  }

  private async removeEmptied(key: Key): Promise<void> {
    for (let depth = key.length - 1; depth > 0; depth--) {
      await rmdir(join(this.root, ...key.slice(0, depth))).catch(() => {});
    }
  }
}
