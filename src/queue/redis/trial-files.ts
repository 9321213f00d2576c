// One claim's checkpoints and model, on their way between its folder and Redis or the place that `--files` names. Each
// upload has a name of its own, and counts only once a fenced message has named it.
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Artifacts } from "../../artifacts/artifacts.js";
import type { Bundle, StoreFolder } from "../../artifacts/bundle.js";
import { megabytes, trialKey, uploadFiles } from "../../artifacts/bundle.js";
import { FileSet } from "../../artifacts/file-set.js";
import { chunksOf, uploadFile } from "../../artifacts/redis.js";
import type { FileStore } from "../../artifacts/store.js";
import { clearFolder } from "../../support/files/listing.js";
import { cachePath } from "../../support/machine/cache.js";
import { blameWorker } from "../../task/failures.js";
import type { Script } from "./lua.js";

const BUDGET_POLL_MS = 500;
/** What Redis takes for each further file of a blob, beyond its content. */
const FILE_BYTES = 200;

export interface TrialFilesOptions {
  trial: string;
  token: string;
  prefix: string;
  folder: string;
  store?: StoreFolder;
  checkpoint?: Bundle;
  budget: number;
  /** Aborted once nothing that this worker writes can count. */
  fenced: AbortSignal;
  /** Aborted when the trial is interrupted for any reason. */
  interrupted: AbortSignal;
  /** Runs a fenced script. */
  write(script: Script, args: (string | number | Buffer)[]): Promise<number>;
  renew(): Promise<unknown>;
  /** Says each message once. */
  warn(message: string): void;
}

export class TrialFiles {
  private checkpoint?: Bundle;
  private uploads = 0;
  private toldOfBudget = false;

  constructor(
    private readonly artifacts: Artifacts,
    private readonly options: TrialFilesOptions,
  ) {
    this.checkpoint = options.checkpoint;
  }

  /** False if there was a checkpoint, and it has gone. */
  async restore(): Promise<boolean> {
    const { prefix, folder, store, interrupted } = this.options;
    // A worker that cannot reach the store had better learn it before it has trained.
    if (store) await this.inStore(store, (opened) => opened.has(`${store.folder}/probe`, 0));
    if (!this.checkpoint) return true;
    if (await this.artifacts.download(prefix, this.checkpoint, folder, interrupted).catch(blameWorker)) return true;
    await clearFolder(folder);
    return false;
  }

  /** False when there is no room for now. */
  async saveCheckpoint(fileSet: FileSet, commit: (bundle: Bundle) => Promise<unknown>): Promise<boolean> {
    const bundle = await this.upload("checkpoint", fileSet);
    if (!bundle) return false;
    let needless: Bundle | undefined = bundle;
    if (await fileSet.isIntact()) {
      await commit(bundle);
      [needless, this.checkpoint] = [this.checkpoint, bundle];
    }
    if (needless?.store) await this.artifacts.discard(needless.store);
    return true;
  }

  async uploadModel(): Promise<Bundle | undefined> {
    const { folder, store, budget, interrupted, warn } = this.options;
    const fileSet = await FileSet.take(join(folder, "output"), ["."]);
    try {
      const [stray, ...more] = fileSet.leftOut;
      if (stray)
        warn(`its output is kept without ${stray}${more[0] ? ` and ${more.length} more` : ""}: only files are`);
      if (!store && fileSet.bytes > budget) return void (await this.keepHere(fileSet.bytes));
      while (fileSet.stamp) {
        const bundle = await this.upload("model", fileSet);
        if (bundle) return bundle;
        await sleep(BUDGET_POLL_MS, undefined, { signal: interrupted });
      }
      return undefined;
    } finally {
      fileSet.close();
    }
  }

  /** The scratch folder lies in the cache too, so nothing is copied. */
  private async keepHere(bytes: number): Promise<void> {
    const { folder, trial, warn } = this.options;
    const kept = cachePath("models", encodeURIComponent(trial).replace(/^\./, "%2E"));
    await rm(kept, { recursive: true, force: true });
    await mkdir(dirname(kept), { recursive: true });
    await rename(join(folder, "output"), kept);
    warn(`its output of ${megabytes(bytes)} is too large for Redis, and stays in ${kept} on its worker. See --files.`);
  }

  /** Gives undefined when the budget has no room. */
  private async upload(kind: "checkpoint" | "model", fileSet: FileSet): Promise<Bundle | undefined> {
    const { token, store, budget, write, warn } = this.options;
    const blob = `${token}.${this.uploads++}`;
    const bytes = fileSet.bytes + FILE_BYTES * (fileSet.files.length - 1);
    if (await write("worker/reserve", [kind, blob, ...(store ? [0, Number.MAX_SAFE_INTEGER] : [bytes, budget])])) {
      return store ? this.uploadToStore(fileSet, blob, store) : this.uploadToRedis(fileSet, blob);
    }
    if (!this.toldOfBudget) {
      const waiting = `its ${kind} of ${megabytes(fileSet.bytes)} waits for room in Redis, where files may take`;
      warn(`${waiting} ${megabytes(budget)}. Raise Redis's maxmemory for more, or use --files.`);
    }
    this.toldOfBudget = true;
    return undefined;
  }

  private async uploadToRedis(fileSet: FileSet, blob: string): Promise<Bundle> {
    const put = (field: string, chunk: Buffer): Promise<number> =>
      this.options.write("worker/put-chunk", [blob, field, chunk]);
    const files = await uploadFiles(fileSet, async (...file) => void (await uploadFile(...file, put)));
    return { blob, files, chunks: files.reduce((sum, { bytes }) => sum + chunksOf(bytes), 0) };
  }

  private async uploadToStore(fileSet: FileSet, blob: string, home: StoreFolder): Promise<Bundle> {
    const { trial, fenced, renew } = this.options;
    const store = { location: home.location, folder: `${trialKey(home, trial)}/${blob}` };
    try {
      const files = await uploadFiles(fileSet, (descriptor, bytes, index) =>
        this.inStore(store, (opened) => opened.put(`${store.folder}/${index}`, descriptor, bytes, fenced)),
      );
      // If the trial has ended meanwhile, nobody else would remove these.
      await renew();
      return { blob, store, files, chunks: 0 };
    } catch (error) {
      await this.artifacts.discard(store);
      throw error;
    }
  }

  private inStore<T>({ location }: StoreFolder, work: (store: FileStore) => Promise<T>): Promise<T> {
    return this.artifacts.store(location).then(work).catch(blameWorker);
  }
}
