// A trial's files at one moment, listed without holding up the event loop.
import { createHash } from "node:crypto";
import { close, closeSync, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../support/errors.js";
import { entriesOf, pacer } from "../support/files/listing.js";
import { TrialFailure } from "../task/failures.js";

/** Their list travels in one message. */
const MOST_FILES = 100_000;
/** Each process may open only so many files. */
const MOST_HELD_OPEN = 32;

export interface ListedFile {
  name: string;
  stats: Stats;
  /** A file that is held open still reads as it was after it has been renamed over or removed. */
  descriptor?: number;
}

/** A file is no longer as it was listed. */
export class FileChanged extends TrialFailure {}

function isSame(now: Stats | undefined, { ino, size, mtimeMs }: Stats): boolean {
  return now?.ino === ino && now.size === size && now.mtimeMs === mtimeMs;
}

/** The trial had its folder to itself, so what is wrong with it is no trouble of the worker's disk. */
function unreadable(error: unknown): TrialFailure {
  return error instanceof TrialFailure
    ? error
    : new TrialFailure(`the trial's files cannot be read: ${messageOf(error)}`);
}

export class FileSet {
  readonly files: ListedFile[] = [];
  /** What is neither a file, a link to one nor a folder. */
  readonly leftOut: string[] = [];
  bytes = 0;
  modifiedAt = 0;
  /** Equal for sets of the same content, and empty for one of no files. */
  stamp = "";

  private constructor(private readonly root: string) {}

  /** Throws a TrialFailure if the folders cannot be read, or hold too many files. */
  static async take(root: string, folders: string[]): Promise<FileSet> {
    const fileSet = new FileSet(root);
    try {
      await fileSet.list([...folders]);
      return fileSet;
    } catch (error) {
      fileSet.close();
      throw unreadable(error);
    }
  }

  /** False once a file has been written over in place. */
  async isIntact(): Promise<boolean> {
    const pace = pacer();
    for (const { name, stats, descriptor } of this.files) {
      if (!isSame(descriptor === undefined ? this.look(name) : fstatSync(descriptor), stats)) return false;
      await pace();
    }
    return true;
  }

  async read<T>({ name, stats, descriptor }: ListedFile, use: (descriptor: number) => Promise<T>): Promise<T> {
    if (descriptor !== undefined) return use(descriptor);
    const opened = isSame(this.look(name), stats) ? this.open(name) : undefined;
    if (opened === undefined) throw new FileChanged(`the trial's file ${name} changed while it was being stored`);
    return use(opened).finally(() => closeSync(opened));
  }

  close(): void {
    // Closing a file that has been replaced frees its blocks, which takes a while for a large one.
    for (const { descriptor } of this.files.splice(0)) if (descriptor !== undefined) close(descriptor, () => {});
  }

  private async list(folders: string[]): Promise<void> {
    const [pace, hash] = [pacer(), createHash("sha256")];
    for (const folder of folders) {
      for (const entry of await entriesOf(join(this.root, folder))) {
        const name = join(folder, entry.name);
        if (name.endsWith(".partial")) continue;
        if (entry.isDirectory()) folders.push(name);
        const file = entry.isDirectory() ? undefined : this.add(name);
        if (file) hash.update([name, file.ino, file.size, file.mtimeMs, ""].join("\0"));
        if (name.includes("\uFFFD") && !this.look(name)) throw new Error(`the name ${name} is not valid UTF-8`);
        if (this.files.length + folders.length > MOST_FILES + 2) {
          throw new TrialFailure(`the trial has saved more than ${MOST_FILES} files. Put them in an archive.`);
        }
        await pace();
      }
    }
    if (this.files.length > 0) this.stamp = hash.digest("hex");
  }

  private add(name: string): Stats | undefined {
    let stats = this.look(name);
    if (!stats?.isFile()) return void this.leftOut.push(name);
    const descriptor = this.files.length < MOST_HELD_OPEN ? this.open(name) : undefined;
    if (descriptor !== undefined) stats = fstatSync(descriptor);
    this.files.push({ name, stats, descriptor });
    this.bytes += stats.size;
    this.modifiedAt = Math.max(this.modifiedAt, stats.mtimeMs);
    return stats;
  }

  /** Undefined for what a running trial has just removed, and for a link that leads nowhere. */
  private look(name: string): Stats | undefined {
    return this.unlessGone(() => statSync(join(this.root, name)));
  }

  private open(name: string): number | undefined {
    return this.unlessGone(() => openSync(join(this.root, name), "r"));
  }

  private unlessGone<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (["ENOENT", "ENOTDIR", "ELOOP"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
      throw unreadable(error);
    }
  }
}
