// A project's files at one moment, and the folder that keeps snapshots and their files by content.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { isAbsolute, join, posix } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { sha256 } from "../support/hash.js";
import { nameOf, parentOf } from "./names.js";

export interface FileEntry {
  kind: "file";
  sha256: string;
  bytes: number;
  executable?: true;
}

export type Entry =
  | FileEntry
  | { kind: "folder" }
  | { kind: "link"; target: string }
  /** A file or a folder that stays where it is. One that is private also stays on this machine. */
  | { kind: "linked"; bytes?: number; private?: true }
  /** Installed packages, or git's own folder. */
  | { kind: "machine" }
  /** On a remote worker: a private file, and a private folder that was too large to list. */
  | { kind: "withheld"; bytes: number }
  | { kind: "unlisted" };

export type Entries = [path: string, entry: Entry][];

/** A file that a job names, and that a worker gets by its hash. */
export interface Content {
  path: string;
  sha256: string;
  bytes: number;
}

/** The parts of a sweep folder that hold the contents, and what trials have downloaded. */
export const SNAPSHOTS_FOLDER = "snapshots";
export const FETCHED_FOLDER = "fetched";

export function pack(value: unknown): Buffer {
  return gzipSync(JSON.stringify(value), { level: 1 });
}

export function unpack<T>(path: string): T {
  return JSON.parse(gunzipSync(readFileSync(path)).toString());
}

/** Whether a link leads out of the project. Those that stay within it are kept with relative targets. */
export function leaves(path: string, target: string): boolean {
  return isAbsolute(target) || /^\.\.(\/|$)/.test(posix.join(parentOf(path), target));
}

export class Snapshot {
  readonly entries: Map<string, Entry>;
  private folders?: Map<string, string[]>;

  /** Of two entries for one path, the later counts. */
  constructor(entries: Entries) {
    this.entries = new Map([["", { kind: "folder" }], ...entries]);
  }

  namesIn(folder: string): string[] {
    if (!this.folders) {
      this.folders = new Map();
      for (const path of this.entries.keys()) {
        const names = this.folders.get(parentOf(path)) ?? [];
        if (path) names.push(nameOf(path));
        this.folders.set(parentOf(path), names);
      }
    }
    return this.folders.get(folder) ?? [];
  }

  /** The entry of the path itself, or else of the nearest one above it. */
  nearest(path: string): [path: string, entry: Entry] {
    const entry = this.entries.get(path);
    return entry ? [path, entry] : this.nearest(parentOf(path));
  }

  /** The paths whose entries differ, without folders. */
  changesFrom(earlier: Snapshot): string[] {
    const textOf = (entry?: Entry): string | undefined =>
      entry?.kind === "folder" ? undefined : JSON.stringify(entry);
    const paths = new Set([...earlier.entries.keys(), ...this.entries.keys()]);
    return [...paths].filter((path) => textOf(this.entries.get(path)) !== textOf(earlier.entries.get(path))).sort();
  }
}

export class Contents {
  readonly folder: string;
  private names?: Set<string>;

  /** One that is `dry` writes nothing. */
  constructor(
    sweepFolder: string,
    private readonly isDry = false,
  ) {
    this.folder = join(sweepFolder, SNAPSHOTS_FOLDER);
  }

  pathOf(hash: string): string {
    return join(this.folder, hash);
  }

  /** As the folder was when this was first asked, and with what has been put since. */
  hashes(): Set<string> {
    const isOurs = (name: string): boolean => /^[\da-f]{64}$/.test(name);
    this.names ??= new Set(existsSync(this.folder) ? readdirSync(this.folder).filter(isOurs) : []);
    return this.names;
  }

  /** A project's file comes with its hash, and a list of files without. */
  put(content: Buffer, known?: string): Content {
    const [hash, isList] = [known ?? sha256(content), known === undefined];
    if (!this.isDry && !this.hashes().has(hash)) {
      // The sweep folder itself is not made again if it has been taken away.
      if (!existsSync(this.folder)) mkdirSync(this.folder);
      // Waiting for the disk thousands of times would take minutes. A file is checked by its hash when it is laid out.
      const partial = `${this.pathOf(hash)}.${randomUUID()}.partial`;
      writeFileSync(partial, content, { mode: 0o444, flush: isList });
      renameSync(partial, this.pathOf(hash));
      this.hashes().add(hash);
    }
    return { path: this.pathOf(hash), sha256: hash, bytes: content.length };
  }

  /** Undefined for one that has been cleared away, or that came with an import. */
  snapshot(id: string | null | undefined): Snapshot | undefined {
    return id && existsSync(this.pathOf(id)) ? new Snapshot(unpack(this.pathOf(id))) : undefined;
  }
}
