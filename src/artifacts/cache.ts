// A worker's copies of inputs, kept in its cache by their hashes.
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { cachePath } from "../support/machine/cache.js";
import { blameWorker, MachineFailure, TrialFailure } from "../task/failures.js";
import type { InputFile } from "../task/task.js";
import type { Artifacts } from "./artifacts.js";
import type { StoreFolder } from "./bundle.js";
import { inputKey, megabytes } from "./bundle.js";
import { hasContent, pathInside } from "./inputs.js";

const UNUSED_FOR_MS = 30 * 24 * 3600 * 1000;

export class InputCache {
  private readonly folder = cachePath("inputs");
  private readonly fetching = new Map<string, Promise<string>>();

  /** Downloads go to `scratch` first. `atHome` says that the inputs' own paths are on this machine. */
  constructor(
    private readonly artifacts: Artifacts,
    private readonly scratch: string,
    private readonly atHome: boolean,
  ) {
    for (const name of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const stats = statSync(join(this.folder, name), { throwIfNoEntry: false });
      if (stats && Date.now() - stats.atimeMs > UNUSED_FOR_MS) rmSync(join(this.folder, name), { force: true });
    }
  }

  locate(prefix: string, input: InputFile, store: StoreFolder | undefined): Promise<string> {
    const key = prefix + input.sha256;
    const found = this.fetching.get(key) ?? this.fetch(prefix, input, store).finally(() => this.fetching.delete(key));
    this.fetching.set(key, found);
    return found;
  }

  private async fetch(prefix: string, input: InputFile, store: StoreFolder | undefined): Promise<string> {
    const { sha256, bytes } = input;
    if (!/^[\da-f]{64}$/.test(sha256)) throw new TrialFailure(`the input ${input.name} has no valid hash`);
    const cached = join(this.folder, sha256);
    if (await hasContent(cached, input)) return cached;
    if (this.atHome && (await hasContent(input.path, input))) return input.path;

    const name = `${prefix}${sha256}`.replaceAll(":", "-");
    const partial = pathInside(this.scratch, name);
    try {
      if (await this.download(prefix, input, store, name)) {
        mkdirSync(this.folder, { recursive: true });
        chmodSync(partial, 0o555);
        renameSync(partial, cached);
        return cached;
      }
    } finally {
      await rm(partial, { force: true });
    }
    if (await hasContent(input.path, input)) return input.path;
    const state = existsSync(input.path) ? "the file there has other content" : "there is no such file";
    const fix = store
      ? "Run the sweep again to store it anew"
      : "Put it there, raise Redis's maxmemory, or use --files";
    throw new MachineFailure(
      `the input ${input.name} (${megabytes(bytes)}) is not in ${store?.location ?? "Redis"}, so each worker needs it ` +
        `at ${input.path}, but ${state}. ${fix}.`,
    );
  }

  private async download(
    prefix: string,
    input: InputFile,
    store: StoreFolder | undefined,
    name: string,
  ): Promise<boolean> {
    const { sha256, bytes } = input;
    const path = join(this.scratch, name);
    if (store)
      return (await this.artifacts.store(store.location)).get(inputKey(store, sha256), sha256, path).catch(blameWorker);
    const bundle = { blob: sha256, files: [{ name, bytes, executable: true }] };
    return (await this.artifacts.download(prefix, bundle, this.scratch)) && hasContent(path, input);
  }
}
