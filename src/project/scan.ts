// Walks a project, and decides for each thing in it whether a snapshot copies it, links it or leaves it out.
import { hash } from "node:crypto";
import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, type Stats } from "node:fs";
import { isAbsolute, posix } from "node:path";
import { InputError, messageOf } from "../support/errors.js";
import { pacer } from "../support/files/listing.js";
import { formatSize } from "../support/quantities.js";
import { ignoredIn } from "./git.js";
import { Hashes } from "./hashes.js";
import {
  holdsKey,
  isBelow,
  isCode,
  isLitter,
  isSecret,
  type Listed,
  list,
  look,
  onDisk,
  parentOf,
  pathBelow,
  targetOf,
  within,
} from "./names.js";
import { type Contents, type Entries, type Entry, FETCHED_FOLDER, SNAPSHOTS_FOLDER } from "./snapshot.js";

export const LARGEST_COPY = 4 * 2 ** 20;
/** Beyond these, what a folder holds besides code is data, and is linked. */
const DATA = { files: 2000, bytes: 64 * 2 ** 20 };

export interface Limit {
  files: number;
  bytes: number;
  /** Completes "The project has more than 5 files …", and says what to do. */
  purpose: string;
  remedy: string;
}

const SNAPSHOT_LIMIT: Limit = {
  files: 200_000,
  bytes: 2 ** 30,
  purpose: "to copy for its trials",
  remedy:
    "Have git ignore what is not code, move it into a folder of its own, or give the project a folder of its own.",
};

/** What a sweep folder holds, for one that is the project's root. */
const SWEEP_PARTS = ["results.sqlite", "results.sqlite-wal", "results.sqlite-shm", "results.sqlite-journal"].concat([
  "logs",
  "models",
  "reruns",
  "runs",
  "work",
  SNAPSHOTS_FOLDER,
  FETCHED_FOLDER,
]);
/** In place of a hash: the file holds a private key. */
const KEY = "key";
const PRIVATE: Entry = { kind: "linked", private: true };

export interface ScanOptions {
  origin: string;
  /** The folder that trials start in, which is never linked. */
  start: string;
  /** Folders that `sweep` writes to, and those that trials share. They are no part of a snapshot. */
  sweepFolders: string[];
  shared: string[];
  /** A file that holds a secret, whatever its name. */
  secretFile?: string;
}

/** A file has its stats until it has been hashed. */
export type Found = [path: string, what: Entry | Stats][];

interface Part {
  path: string;
  found: Found;
  /** Of the data that would be copied. */
  files: number;
  bytes: number;
  hasCode: boolean;
}

function isSweepDatabase(path: string): boolean {
  try {
    const [descriptor, id] = [openSync(onDisk(path), "r"), Buffer.alloc(4)];
    readSync(descriptor, id, 0, 4, 68);
    closeSync(descriptor);
    return id.toString() === "SWEP";
  } catch {
    return false;
  }
}

export function refuseBeyond(limit: Limit, sizes: [path: string, bytes: number][], origin: string): void {
  const bytes = sizes.reduce((sum, [, size]) => sum + size, 0);
  if (sizes.length <= limit.files && bytes <= limit.bytes) return;
  const largest = sizes.toSorted((a, b) => b[1] - a[1]).slice(0, 5);
  const counts = new Map<string, number>();
  for (const [path] of sizes) {
    const top = path.includes("/") ? path.slice(0, path.indexOf("/")) : ".";
    counts.set(top, (counts.get(top) ?? 0) + 1);
  }
  const fullest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const excess = bytes > limit.bytes ? formatSize(limit.bytes) : `${limit.files.toLocaleString("en")} files`;
  throw new InputError(
    `the project in ${origin} has more than ${excess} ${limit.purpose}. ` +
      `Its largest files are ${largest.map(([path, size]) => `${path} (${formatSize(size)})`).join(", ")}, ` +
      `and most lie in ${fullest.map(([path, count]) => `${path} (${count})`).join(", ")}. ${limit.remedy}`,
  );
}

export class Scanner {
  /** What was left out because it is `sweep`'s own. */
  readonly ours = new Set<string>();
  /** By path, when each file that has been hashed was last written. */
  readonly times = new Map<string, number>();
  /** Why it is not known what git ignores. */
  gitTrouble?: string;
  private readonly ignored = new Set<string>();
  private readonly hashes: Hashes;
  private readonly pace = pacer();
  /** The files that this process prints to, such as nohup.out. */
  private readonly printedTo = [1, 2].map((descriptor) => fstatSync(descriptor));
  private sizes: [string, number][] = [];

  constructor(private readonly options: ScanOptions) {
    this.hashes = Hashes.of(options.origin);
    for (const folder of options.sweepFolders) {
      const path = pathBelow(folder, options.origin);
      if (path === undefined) continue;
      const parts = isBelow(options.start, path) ? SWEEP_PARTS.map((part) => within(path, part)) : [path];
      for (const part of parts) this.ours.add(part);
    }
  }

  /** Without `contents`, nothing is written. */
  async snapshot(contents?: Contents): Promise<Entries> {
    const { found } = await this.visit("", SNAPSHOT_LIMIT, true);
    const sizes = found.flatMap(([path, what]): [string, number][] => ("kind" in what ? [] : [[path, what.size]]));
    refuseBeyond(SNAPSHOT_LIMIT, sizes, this.options.origin);
    this.sizes = [];
    return this.hashed(found.slice(1), contents);
  }

  /** All that lies at a linked path and is not private. */
  async expand(path: string, limit: Limit): Promise<Found> {
    const stats = look(this.absolute(path));
    if (!stats?.isDirectory()) return stats?.isFile() ? [[path, stats]] : [];
    return (await this.visit(path, limit, false)).found;
  }

  async hashed(found: Found, contents?: Contents): Promise<Entries> {
    const entries: Entries = [];
    for (const [path, what] of found) {
      const entry = "kind" in what ? what : await this.fileEntry(this.absolute(path), what, contents);
      if (entry) entries.push([path, entry]);
      if (!("kind" in what)) this.times.set(path, what.mtimeMs);
      await this.pace();
    }
    this.hashes.save();
    return entries;
  }

  private absolute(path: string): string {
    return within(this.options.origin, path);
  }

  /** What is kept is what was hashed, also if the file is being edited. */
  private async fileEntry(path: string, stats: Stats, contents?: Contents): Promise<Entry | undefined> {
    let [sha256, bytes] = [this.hashes.recall(`${path}\0`, stats), stats.size];
    if (bytes > LARGEST_COPY) sha256 = await this.hashes.digest(path, stats);
    else if (!sha256 || (sha256 !== KEY && contents && !contents.hashes().has(sha256))) {
      let content: Buffer;
      try {
        content = readFileSync(onDisk(path));
      } catch (error) {
        return (error as NodeJS.ErrnoException).code === "ENOENT" ? undefined : PRIVATE;
      }
      [sha256, bytes] = [holdsKey(content) ? KEY : hash("sha256", content), content.length];
      this.hashes.remember(`${path}\0`, stats, sha256);
      if (sha256 !== KEY) contents?.put(content, sha256);
    }
    if (sha256 === KEY) return PRIVATE;
    return { kind: "file", sha256, bytes, ...(stats.mode & 0o111 ? { executable: true } : {}) };
  }

  private async readIgnored(workTree: string): Promise<void> {
    try {
      for (const path of await ignoredIn(this.absolute(workTree))) this.ignored.add(within(workTree, path));
    } catch (error) {
      const isMarker = !existsSync(this.absolute(within(workTree, ".gitignore"))) && /not a git repo/.test(`${error}`);
      if (!isMarker) this.gitTrouble = messageOf(error).trim().split("\n").slice(-1)[0];
    }
  }

  private async visit(folder: string, limit: Limit, links: boolean): Promise<Part> {
    const whole: Part = { path: folder, found: [[folder, { kind: "folder" }]], files: 0, bytes: 0, hasCode: false };
    whole.hasCode = isBelow(this.options.start, folder);
    let listed: Listed[];
    try {
      listed = list(this.absolute(folder));
    } catch (error) {
      if (whole.hasCode) throw new InputError(`cannot read the project: ${messageOf(error)}`);
      return alone(folder, PRIVATE);
    }
    if (listed.some(({ name }) => name === ".git")) await this.readIgnored(folder);
    whole.hasCode ||= listed.some(({ name }) => isCode(name));
    const isData = (): boolean => links && (whole.files > DATA.files || whole.bytes > DATA.bytes);
    const parts: Part[] = [];
    for (const { name, type } of listed) {
      const part = await this.partAt(within(folder, name), name, type, limit, links);
      if (!part) continue;
      parts.push(part);
      whole.hasCode ||= part.hasCode;
      if (!part.hasCode) [whole.files, whole.bytes] = [whole.files + part.files, whole.bytes + part.bytes];
      if (isData() && !whole.hasCode) return alone(folder, { kind: "linked" });
    }
    const weight = ({ files, bytes }: Part): number => files / DATA.files + bytes / DATA.bytes;
    for (const part of isData() ? parts.toSorted((a, b) => weight(b) - weight(a)) : []) {
      if (part.hasCode || part.files === 0 || !isData()) continue;
      [whole.files, whole.bytes] = [whole.files - part.files, whole.bytes - part.bytes];
      part.found = [[part.path, { kind: "linked" }]];
    }
    whole.found = whole.found.concat(parts.flatMap(({ found }) => found));
    return whole;
  }

  private async partAt(
    path: string,
    name: string,
    type: Listed["type"],
    limit: Limit,
    links: boolean,
  ): Promise<Part | undefined> {
    const absolute = this.absolute(path);
    if (isLitter(name) || this.ours.has(path)) return undefined;
    if (name === ".git" || name === "node_modules") return alone(path, { kind: "machine" });
    if (type.isSymbolicLink()) return alone(path, { kind: "link", target: this.linkTarget(path) });
    const isPrivate = isSecret(name) || this.ignored.has(path) || path === this.options.secretFile;
    if (type.isDirectory() && !isBelow(this.options.start, path)) {
      if (look(`${absolute}/pyvenv.cfg`) || look(`${absolute}/conda-meta`)) return alone(path, { kind: "machine" });
      if (name === ".sweep" || (look(`${absolute}/results.sqlite`) && isSweepDatabase(`${absolute}/results.sqlite`)))
        return void this.ours.add(path);
      if (isPrivate) return alone(path, PRIVATE);
      if (links && this.options.shared.includes(path)) return alone(path, { kind: "linked" });
    }
    if (type.isDirectory()) return this.visit(path, limit, links);
    const stats = look(absolute);
    if (!stats || this.printedTo.some(({ ino, dev }) => ino === stats.ino && dev === stats.dev)) return undefined;
    if (isPrivate || !stats.isFile()) return alone(path, PRIVATE);
    if (this.sizes.push([path, stats.size]) > limit.files) refuseBeyond(limit, this.sizes, this.options.origin);
    await this.pace();
    if (links && stats.size > LARGEST_COPY) return alone(path, { kind: "linked", bytes: stats.size });
    return { path, found: [[path, stats]], files: 1, bytes: stats.size, hasCode: isCode(name) };
  }

  private linkTarget(path: string): string {
    const target = targetOf(this.absolute(path));
    const isInside = isAbsolute(target) && isBelow(target, this.options.origin);
    return isInside ? posix.relative(this.absolute(parentOf(path)), target) || "." : target;
  }
}

function alone(path: string, entry: Entry): Part {
  return { path, found: [[path, entry]], files: 0, bytes: 0, hasCode: false };
}
