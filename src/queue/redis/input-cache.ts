// A worker's copies of inputs, kept in its cache by their hashes.
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { cachePath } from "../../support/machine/cache.js";
import type { InputFile } from "../../task/task.js";
import { TrialFailure } from "../claim.js";
import { hasContent } from "../inputs.js";
import { download, megabytes } from "./blobs.js";
import type { Connection } from "./connection.js";

const UNUSED_FOR_MS = 30 * 24 * 3600 * 1000;

export class InputCache {
  private readonly folder = cachePath("inputs");
  private readonly fetching = new Map<string, Promise<string>>();

  /** Downloads go to `scratch` first. `atHome` says that the inputs' own paths are on this machine. */
  constructor(
    private readonly redis: Connection,
    private readonly scratch: string,
    private readonly atHome: boolean,
  ) {
    for (const name of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const stats = statSync(join(this.folder, name), { throwIfNoEntry: false });
      if (stats && Date.now() - stats.atimeMs > UNUSED_FOR_MS) rmSync(join(this.folder, name), { force: true });
    }
  }

  locate(prefix: string, input: InputFile): Promise<string> {
    const key = prefix + input.sha256;
    const found = this.fetching.get(key) ?? this.fetch(prefix, input).finally(() => this.fetching.delete(key));
    this.fetching.set(key, found);
    return found;
  }

  private async fetch(prefix: string, input: InputFile): Promise<string> {
    const { sha256, bytes } = input;
    if (!/^[\da-f]{64}$/.test(sha256)) throw new TrialFailure(`the input ${input.name} has no valid hash`);
    const cached = join(this.folder, sha256);
    if (await hasContent(cached, input)) return cached;
    if (this.atHome && (await hasContent(input.path, input))) return input.path;

    const name = `${prefix}${sha256}`.replaceAll(":", "-");
    const partial = join(this.scratch, name);
    const bundle = { blob: sha256, files: [{ name, bytes, executable: true }] };
    if ((await download(this.redis, prefix, bundle, this.scratch)) && (await hasContent(partial, input))) {
      mkdirSync(this.folder, { recursive: true });
      chmodSync(partial, 0o555);
      renameSync(partial, cached);
      return cached;
    }
    rmSync(partial, { force: true });
    if (await hasContent(input.path, input)) return input.path;
    const state = existsSync(input.path) ? "the file there has other content" : "there is no such file";
    throw new TrialFailure(
      `the input ${input.name} (${megabytes(bytes)}) is not in Redis, so each worker needs it at ${input.path}, but ` +
        `${state}. Put it there, or raise Redis's maxmemory.`,
    );
  }
}
