// What a trial read, as questions about the project with their answers. A result holds while the answers are the same.
import { hash } from "node:crypto";
import { readFileSync, type Stats } from "node:fs";
import { realpath } from "node:fs/promises";
import { isAbsolute, posix } from "node:path";
import { pacer } from "../support/files/listing.js";
import { Hashes } from "./hashes.js";
import { endingOf, isBelow, isLitter, list, look, nameOf, onDisk, parentOf, within } from "./names.js";
import { withoutComments } from "./python-code.js";
import { type Entry, type FileEntry, leaves, type Snapshot } from "./snapshot.js";

/**
 * Each question is one of these letters and a path. The path starts from the project's root, with `../` or `/` for what
 * lies outside it.
 */
export const ASK = {
  content: "r",
  /** The content of a Python file that was run, without its comments. */
  code: "c",
  /** Whether it is there, and its size. */
  presence: "s",
  link: "k",
  listing: "l",
  /** A folder's names, but for the kinds that trials write there. The path's last part is "*" and an ending for each. */
  others: "x",
  /** Which of some modules a folder has. The path's last part is their names, with spaces between. */
  modules: "m",
  /** All that lies below a path. */
  tree: "t",
  /** Every file of the project that is not private. In place of a path stand those left out, one a line. */
  project: "w",
  /** The sizes and times of all that is private, linked, or reached through a link out of the project. */
  rest: "z",
} as const;

export type Reads = Record<string, string>;

export const ABSENT = "-";
/** It changed while the trial ran, so no state of it is the one that the trial saw. */
export const UNKNOWN = "?";
const FOLDER = "folder";
/** In a larger tree, sizes and times stand for the contents. */
export const MOST_HASHED_FILES = 50_000;
const MOST_WALKED_FILES = 2_000_000;
/** Loggers number their runs by what these folders hold. */
export const LOGGERS_FOLDERS = /(^|\/)(wandb|lightning_logs|mlruns|multirun)(\/|$)/;

export function isOutside(path: string): boolean {
  return isAbsolute(path) || /^\.\.(\/|$)/.test(path);
}

function short(text: string): string {
  return hash("sha256", text).slice(0, 16);
}

export interface ViewOptions {
  snapshot: Snapshot;
  origin: string;
  /** A file on this machine with the entry's content. */
  contentOf(entry: FileEntry, path: string): string;
  /** Where a path lies that the snapshot does not hold. By default it starts from `origin`. */
  placeOf?(path: string): string | undefined;
  /** Folders that trials share. Their files come and go, so they are outside the project. */
  shared?: string[];
  /** `sweep`'s own folders, likewise. */
  ours?: string[];
  /** Linked data that has changed since this time is `UNKNOWN`. */
  since?: number;
}

type Node = { entry: Entry; stats?: undefined } | { entry?: undefined; place: string; stats: Stats };

/** A snapshot, together with the data that it links to and the files around it. */
export class View {
  private readonly answers = new Map<string, Promise<string>>();
  private readonly verdicts = new WeakMap<Reads, Promise<string[]>>();
  private readonly hashes: Hashes;
  private readonly pace = pacer();

  constructor(private readonly options: ViewOptions) {
    this.hashes = Hashes.of(options.origin);
  }

  /** The questions whose answers are now others. */
  changes(reads: Reads): Promise<string[]> {
    const find = async (): Promise<string[]> => {
      const changed: string[] = [];
      for (const [question, then] of Object.entries(reads)) {
        const now = await this.answer(question);
        // A file that only a worker has, or that trials fetch for themselves, cannot be checked from here.
        const isElsewhere = now === ABSENT && this.isLoose(question.slice(1)) && !question.startsWith("../", 1);
        if (now !== then && !isElsewhere) changed.push(question);
      }
      return changed;
    };
    if (!this.verdicts.has(reads)) this.verdicts.set(reads, find());
    return this.verdicts.get(reads) as Promise<string[]>;
  }

  /** `afresh` looks at the disk again where the snapshot does not hold the answer. */
  answer(question: string, { afresh = false }: { afresh?: boolean } = {}): Promise<string> {
    const [kind, path] = [question[0], question.slice(1)];
    let answer = this.answers.get(question);
    if (!answer || (afresh && this.isLoose(path))) {
      answer = this.find(kind, path).catch((error) => (error?.syscall ? UNKNOWN : Promise.reject(error)));
      this.answers.set(question, answer);
    }
    return answer;
  }

  /** Whether it is outside the project, in truth or in effect. */
  isLoose(path: string): boolean {
    const { shared = [], ours = [] } = this.options;
    return isOutside(path) || shared.some((folder) => isBelow(path, folder)) || ours.some((own) => isBelow(path, own));
  }

  /** Where the path lies on this machine, unless the snapshot holds it. */
  placeOf(path: string): string {
    return this.options.placeOf?.(path) ?? posix.resolve(this.options.origin, path);
  }

  private nodeAt(path: string): Node | undefined {
    if (!this.isLoose(path)) {
      const [at, entry] = this.options.snapshot.nearest(path);
      const isLive = entry.kind === "linked" || (entry.kind === "link" && (at !== path || leaves(at, entry.target)));
      if (!isLive) return at === path ? { entry } : undefined;
    }
    const place = this.placeOf(path);
    const stats = look(place, { follow: true });
    return stats && { place, stats };
  }

  private hasChanged(path: string, node: Node | undefined): boolean {
    const { since } = this.options;
    return since !== undefined && node?.stats !== undefined && node.stats.ctimeMs > since && !this.isLoose(path);
  }

  private namesIn(path: string, node: Node): string[] {
    const names = node.entry ? this.options.snapshot.namesIn(path) : list(node.place).map(({ name }) => name);
    return names.filter((name) => !isLitter(name)).sort();
  }

  private async find(kind: string, path: string): Promise<string> {
    await this.pace();
    if (kind === ASK.modules) return this.modulesIn(parentOf(path), nameOf(path).split(" "));
    if (kind === ASK.project) return this.digest(this.filesBelow("", new Set(path.split("\n"))));
    if (kind === ASK.rest) return this.digestOfRest();
    if (kind === ASK.link && this.isLoose(path)) {
      const place = this.placeOf(path);
      const way = look(place, { follow: true }) ? posix.relative(place, await realpath(onDisk(place))) : "";
      return way ? short(way) : ABSENT;
    }
    if (kind === ASK.others) {
      const [folder, endings] = [this.nodeAt(parentOf(path)), nameOf(path).split("*").slice(1)];
      if (!folder || !isFolder(folder)) return ABSENT;
      const names = this.namesIn(parentOf(path), folder);
      return short(names.filter((name) => !endings.includes(endingOf(name))).join("/"));
    }
    if (kind === ASK.link) {
      const entry = this.options.snapshot.entries.get(path);
      return entry?.kind === "link" ? short(entry.target) : ABSENT;
    }
    const node = this.nodeAt(path);
    if (!node) return ABSENT;
    if (node.entry?.kind === "link") return short(node.entry.target);
    if (isFolder(node)) {
      if (kind === ASK.tree) return this.digest(this.filesBelow(path));
      if (kind !== ASK.listing) return FOLDER;
      return this.hasChanged(path, node) ? UNKNOWN : short(this.namesIn(path, node).join("/"));
    }
    if (kind === ASK.presence || kind === ASK.listing) return String(sizeOf(node));
    if (kind !== ASK.code || this.hasChanged(path, node)) return this.contentOf(path, node);
    const place = node.entry?.kind === "file" ? this.options.contentOf(node.entry, path) : this.placeOf(path);
    return short(withoutComments(readFileSync(onDisk(place), "latin1")));
  }

  private async contentOf(path: string, node: Node): Promise<string> {
    if (node.entry) return node.entry.kind === "file" ? node.entry.sha256.slice(0, 16) : short(JSON.stringify(node));
    if (this.hasChanged(path, node)) return UNKNOWN;
    return node.stats.isFile() ? (await this.hashes.digest(node.place, node.stats)).slice(0, 16) : "special";
  }

  /** The names of what would be imported for them. A folder without Python files is no package. */
  private modulesIn(folder: string, modules: string[]): string {
    const node = this.nodeAt(folder);
    const wanted = new Set(modules);
    const isModule = (name: string): string[] => {
      if (!wanted.has(name.split(".")[0])) return [];
      if (/\.(py|pyc|so|pyd)$/.test(name)) return [name];
      const inner = name.includes(".") ? undefined : this.nodeAt(within(folder, name));
      const names = inner && isFolder(inner) ? this.namesIn(within(folder, name), inner) : [];
      if (names.includes("__init__.py")) return [`${name}/__init__.py`];
      return names.some((file) => file.endsWith(".py")) ? [`${name}/`] : [];
    };
    return node && isFolder(node) ? this.namesIn(folder, node).flatMap(isModule).join(" ") : "";
  }

  /** With `leftOut`, also without what is private, a report or reached through a link. */
  private async filesBelow(top: string, leftOut?: Set<string>): Promise<[string, Node][]> {
    const files: [string, Node][] = [];
    const visited = new Set<string>();
    const paths = [top];
    for (const path of paths) {
      const entry = this.options.snapshot.entries.get(path);
      const isPrivate = entry?.kind === "linked" ? entry.private : /^(withheld|unlisted)$/.test(entry?.kind ?? "");
      if (entry?.kind === "machine" || (leftOut && path && (leftOut.has(path) || isPrivate || this.isLoose(path))))
        continue;
      const node = leftOut && entry?.kind === "link" ? { entry } : this.nodeAt(path);
      if (node && !isFolder(node)) files.push([path, node]);
      else if (node && paths.length < MOST_WALKED_FILES) {
        // Links may lead in a circle.
        if (node.stats && visited.size === visited.add(`${node.stats.dev} ${node.stats.ino}`).size) continue;
        const names = this.namesIn(path, node);
        if (leftOut && path && names.includes("report.md")) continue;
        for (const name of names) paths.push(within(path, name));
      }
      await this.pace();
    }
    return files;
  }

  private async digest(found: Promise<[string, Node][]>, byStamps = false): Promise<string> {
    const files = await found;
    const lines: string[] = [];
    for (const [path, node] of files) {
      const isStamped = node.stats && (byStamps || files.length > MOST_HASHED_FILES);
      const answer = isStamped ? `${node.stats.size} ${node.stats.mtimeMs}` : await this.contentOf(path, node);
      if (this.hasChanged(path, node)) return UNKNOWN;
      lines.push(`${path}\0${answer}`);
      await this.pace();
    }
    return short(lines.sort().join("\0"));
  }

  private async digestOfRest(): Promise<string> {
    const digests: string[] = [];
    for (const [path, entry] of this.options.snapshot.entries) {
      const isRest = entry.kind === "linked" || (entry.kind === "link" && leaves(path, entry.target));
      if (isRest && !this.isLoose(path) && !LOGGERS_FOLDERS.test(path))
        digests.push(await this.digest(this.filesBelow(path), true));
    }
    return digests.includes(UNKNOWN) ? UNKNOWN : short(digests.join());
  }
}

function isFolder({ entry, stats }: Node): boolean {
  return stats ? stats.isDirectory() : ["folder", "machine", "unlisted"].includes(entry.kind);
}

function sizeOf({ entry, stats }: Node): number {
  return stats ? stats.size : ("bytes" in entry && entry.bytes) || 0;
}
