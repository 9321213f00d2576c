// One claim's checkpoints and model, on their way between its folder and Redis or the place that `--files` names. Each
// upload has a name of its own, and counts only once a fenced message has named it.
import { chmod, copyFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Artifacts } from "../../artifacts/artifacts.js";
import type { Bundle, StoreFolder } from "../../artifacts/bundle.js";
import { inputKey, megabytes, moveEach, partsOf, trialKey, uploadFiles } from "../../artifacts/bundle.js";
import type { ListedFile } from "../../artifacts/file-set.js";
import { FileSet } from "../../artifacts/file-set.js";
import { pathInside } from "../../artifacts/inputs.js";
import type { PutChunk } from "../../artifacts/redis.js";
import { chunksOf, uploadFile } from "../../artifacts/redis.js";
import type { FileStore } from "../../artifacts/store.js";
import { clearFolder } from "../../support/files/listing.js";
import { digestOf } from "../../support/hash.js";
import { blameWorker } from "../../task/failures.js";
import type { InputFile } from "../../task/task.js";
import { RESUMED_FOLDER } from "../work-folder.js";
import type { Script } from "./lua.js";

const BUDGET_POLL_MS = 500;
/** What Redis takes for each further file of a blob, beyond its content. */
const FILE_BYTES = 200;

/** The share of the budget that one part of a large output takes. */
const ONE_PART = 1 / 4;

function chunksIn(files: Bundle["files"]): number {
  return files.reduce((sum, { bytes }) => sum + chunksOf(bytes), 0);
}

export interface TrialFilesOptions {
  trial: string;
  token: string;
  prefix: string;
  folder: string;
  store?: StoreFolder;
  checkpoint?: Bundle;
  resumed: InputFile[];
  locate(input: InputFile): Promise<string>;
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
    if (!this.checkpoint) return moveEach(this.options.resumed, (input) => this.fetchResumed(input));
    if (await this.artifacts.download(prefix, this.checkpoint, folder, interrupted).catch(blameWorker)) return true;
    await clearFolder(folder);
    return false;
  }

  /** It is read once, so it goes past the cache of inputs. */
  private async fetchResumed(input: InputFile): Promise<boolean> {
    const { prefix, folder, store, interrupted, locate } = this.options;
    const { sha256, bytes, executable = false } = input;
    const name = input.name.slice(RESUMED_FOLDER.length + 1);
    const path = pathInside(folder, name);
    const arrived = store
      ? await this.inStore(store, (opened) => opened.get(inputKey(store, sha256), sha256, path, interrupted))
      : await this.artifacts.download(
          prefix,
          { blob: sha256, files: [{ name, bytes, executable }] },
          folder,
          interrupted,
        );
    if (!arrived) await copyFile(await locate(input), path);
    await chmod(path, executable ? 0o755 : 0o644);
    return true;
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

  /** `sendPart` hands the coordinator one part of an output that is too large for Redis. */
  async uploadModel(sendPart: (bundle: Bundle) => Promise<unknown>): Promise<Bundle | undefined> {
    const { folder, store, budget, warn } = this.options;
    const fileSet = await FileSet.take(join(folder, "output"), ["."]);
    try {
      const [stray, ...more] = fileSet.leftOut;
      if (stray)
        warn(`its output is kept without ${stray}${more[0] ? ` and ${more.length} more` : ""}: only files are`);
      if (!fileSet.stamp) return undefined;
      if (!store && fileSet.bytes > budget) return await this.uploadInParts(fileSet, sendPart);
      return await this.onceThereIsRoom(() => this.upload("model", fileSet));
    } finally {
      fileSet.close();
    }
  }

  private async onceThereIsRoom<T>(attempt: () => Promise<T | undefined>): Promise<T> {
    for (let restMs = 10; ; restMs = Math.min(2 * restMs, BUDGET_POLL_MS)) {
      const done = await attempt();
      if (done !== undefined) return done;
      const { interrupted, fenced } = this.options;
      // A trial that has completed has nothing left to pause.
      await sleep(restMs, undefined, { signal: interrupted.reason === "paused" ? fenced : interrupted }).catch(
        (error) => {
          if (fenced.aborted || interrupted.reason !== "paused") throw error;
        },
      );
    }
  }

  private async uploadInParts(fileSet: FileSet, sendPart: (bundle: Bundle) => Promise<unknown>): Promise<Bundle> {
    const { folder, token, budget, write } = this.options;
    const transfer = `${token}.${this.uploads++}`;
    // Redis gives a trial no room while its last part has not been fetched.
    const reserve = async (bytes: number): Promise<string> => {
      const blob = `${token}.${this.uploads++}`;
      return this.onceThereIsRoom(async () =>
        (await write("worker/reserve", ["model", blob, bytes, budget])) ? blob : undefined,
      );
    };
    const files = await uploadFiles(fileSet, async (_descriptor, _bytes, index) =>
      digestOf(join(folder, "output", fileSet.files[index].name)),
    );
    const listed = new Map(fileSet.files.map((file) => [file.name, file]));
    for (const pieces of partsOf(files, Math.floor(budget * ONE_PART), FILE_BYTES)) {
      const blob = await reserve(pieces.reduce((sum, { bytes }) => sum + bytes + FILE_BYTES, 0));
      await moveEach(pieces, async ({ name, bytes, offset }, index) => {
        await fileSet.read(listed.get(name) as ListedFile, (file) =>
          uploadFile(file, bytes, index, this.put(blob), offset),
        );
        return true;
      });
      await sendPart({ blob, transfer, files: pieces, chunks: chunksIn(pieces) });
    }
    return { blob: await reserve(0), transfer, files, chunks: 0 };
  }

  private put(blob: string): PutChunk {
    return (field, chunk) => this.options.write("worker/put-chunk", [blob, field, chunk]);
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
    const files = await uploadFiles(fileSet, async (...file) => void (await uploadFile(...file, this.put(blob))));
    return { blob, files, chunks: chunksIn(files) };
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
