// The coordinator's side of `--files`: it puts inputs there, and removes what Redis no longer names. A database's files
// lie in a folder DATABASE/GENERATION. Once Redis holds nothing of the database a new generation begins, so removing
// the old one cannot take files from a run that has just started.

import type { Artifacts } from "../../artifacts/artifacts.js";
import { inputKey, moveEach, type StoreFolder, trialKey } from "../../artifacts/bundle.js";
import { sendInput } from "../../artifacts/inputs.js";
import { messageOf } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import type { InputFile } from "../../task/task.js";
import type { Connection } from "./connection.js";
import { databasePrefix } from "./names.js";

export class LargeFiles {
  /** Where new trials keep their files, if not in Redis. */
  location?: string;
  private readonly stored = new Set<string>();
  private removing: Promise<unknown> = Promise.resolve();
  /** Those in use, whichever run has named them. */
  private folders?: Promise<StoreFolder[]>;

  constructor(
    private readonly redis: Connection,
    private readonly artifacts: Artifacts,
    private readonly database: string,
  ) {}

  /** Fails at once for a place that cannot be used. */
  async use(place: string): Promise<void> {
    const store = await this.artifacts.store(place);
    await store.check();
    this.location = store.location;
  }

  /** Stores the inputs that are not there yet, and gives the folder for a job to name. */
  async provide(generation: string, inputs: InputFile[]): Promise<StoreFolder | undefined> {
    const { location } = this;
    if (!location) return undefined;
    const home = { location, folder: `${this.database}/${generation}` };
    const store = await this.artifacts.store(location);
    this.folders = undefined;
    await moveEach(inputs, async (input) => {
      const key = inputKey(home, input.sha256);
      if (this.stored.has(key)) return true;
      this.stored.add(key);
      if (await store.has(key, input.bytes)) return true;
      await sendInput(input, async (descriptor) => {
        const hash = await store.put(key, descriptor, input.bytes);
        if (hash !== input.sha256) await store.remove(key);
        return hash;
      });
      return true;
    });
    return home;
  }

  /** Removes the checkpoints and models of trials whose outcomes are stored, in the background. */
  forget(trials: string[]): void {
    if (trials.length === 0) return;
    this.removing = this.removing
      .then(async () => {
        this.folders ??= this.readFolders();
        for (const home of await this.folders) {
          await Promise.all(trials.map((trial) => this.artifacts.discard({ ...home, folder: trialKey(home, trial) })));
        }
      })
      .catch(() => {});
  }

  /** Removes all of the database's files if `tidy` says that Redis holds nothing of it any more. */
  async tidyWith(tidy: () => Promise<boolean>): Promise<void> {
    const locations = new Set([this.location ?? [], (await this.readFolders()).map(({ location }) => location)].flat());
    const warn = (error: unknown): undefined => void this.redis.notify(warning(messageOf(error)));
    // Listed first, and not taken from Redis, which may have lost its data since an earlier generation.
    const listings = [...locations].map(async (location) => {
      const store = await this.artifacts.store(location);
      return { store, generations: await store.list(this.database) };
    });
    const listed = await Promise.all(listings.map((listing) => listing.catch(warn)));
    const isEmpty = await tidy();
    await this.removing;
    for (const { store, generations } of isEmpty ? listed.flatMap((listing) => listing ?? []) : []) {
      for (const generation of generations) await store.remove(`${this.database}/${generation}`).catch(warn);
    }
  }

  private async readFolders(): Promise<StoreFolder[]> {
    const { redis, database } = this;
    const generations = await redis.patiently(() => redis.client.hgetall(`${databasePrefix(database)}stores`));
    return Object.entries(generations).map(([location, name]) => ({ location, folder: `${database}/${name}` }));
  }
}
