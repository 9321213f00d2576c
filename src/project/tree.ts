// A trial's copy of the project. It is laid out once, and after each trial only what that one wrote is put right.
import { hash } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { copyFile, rm, utimes } from "node:fs/promises";
import { posix } from "node:path";
import { pacer } from "../support/files/listing.js";
import {
  ancestorsOf,
  isBelow,
  isLitter,
  isSecret,
  list,
  look,
  nameOf,
  onDisk,
  parentOf,
  targetOf,
  within,
} from "./names.js";
import { LARGEST_COPY } from "./scan.js";
import { type Entry, type FileEntry, leaves, type Snapshot } from "./snapshot.js";
import { HIDDEN_LINK, SHOWN_LINK, WITHHELD_FOLDER } from "./tracer.js";

/** Without the tracer, this many entries of each linked folder are the trial's own, so that it cannot write through. */
const MOST_OWNED = 2000;
const MOST_NEIGHBOURS = 200;

export interface Layout {
  snapshot: Snapshot;
  origin: string;
  /** Whether the project itself lies at `origin` on this machine. */
  atHome: boolean;
  isTraced: boolean;
  /** By their paths in the project, the places that all trials reach as they are. */
  shared: Map<string, string>;
  /** By path, when each file was last written. Scripts look for the newest file, and `make` for stale ones. */
  times?: Map<string, number>;
  /** Holds the stand-ins for withheld files. */
  scratch: string;
  /** A file on this machine with the entry's content, or undefined if it cannot be had. */
  contentOf(entry: FileEntry): string | undefined;
}

/** A file of a snapshot is no longer as it was kept. */
export class DamagedContent extends Error {}

/** Links stand for linked data, and for what lies within such data. */
type Expected = Entry | { kind: "shared"; place: string };

export class Tree {
  private readonly pace = pacer();
  private budget = 0;

  /** `folder` stands for the file system's root, so that the project's copy has the project's own path within it. */
  constructor(
    public folder: string,
    private readonly layout: Layout,
  ) {}

  get root(): string {
    return this.folder + this.layout.origin;
  }

  moveTo(folder: string): void {
    renameSync(this.folder, folder);
    this.folder = folder;
  }

  async layOut(): Promise<void> {
    const { origin, atHome } = this.layout;
    mkdirSync(onDisk(parentOf(this.root)), { recursive: true });
    await this.lay("");
    // For paths such as ../data. The tracer adds any further link when a trial asks for its name.
    for (const folder of atHome ? ancestorsOf(origin).slice(0, 2) : []) {
      const neighbours = readable(folder).filter((name) => !isBelow(origin, `${folder}/${name}`));
      for (const name of neighbours.length <= MOST_NEIGHBOURS ? neighbours : [])
        symlinkSync(onDisk(`${folder}/${name}`), onDisk(`${this.folder}${folder}/${name}`));
    }
  }

  /** Puts a file from outside the project at its own absolute path within the tree. */
  async bring(
    path: string,
    source: string,
    { bytes, executable }: { bytes: number; executable?: boolean },
  ): Promise<void> {
    const place = this.folder + path;
    // A link on the way would lead to the machine's own files.
    for (const folder of ancestorsOf(path).reverse())
      if (look(this.folder + folder)?.isSymbolicLink()) unlinkSync(this.folder + folder);
    mkdirSync(parentOf(place), { recursive: true });
    rmSync(place, { force: true });
    if (bytes > LARGEST_COPY) symlinkSync(source, place);
    else writeFileSync(place, readFileSync(source), { mode: executable ? 0o755 : 0o644 });
  }

  /** Moves the files in `source` over the project's or, with `keeps`, links them. Gives the paths that it has laid. */
  async overlay(source: string, keeps: boolean, folder = "", laid: string[] = []): Promise<string[]> {
    for (const { name, type } of list(within(source, folder))) {
      const path = within(folder, name);
      const [from, to] = [within(source, path), this.at(path)];
      if (type.isDirectory() && (look(to) || (keeps && !this.layout.isTraced))) {
        this.makeOwnFolder(path);
        await this.overlay(source, keeps, path, laid);
        continue;
      }
      await remove(to);
      if (!keeps) renameSync(onDisk(from), onDisk(to));
      else symlinkSync(onDisk(HIDDEN_LINK + from), onDisk(to));
      await this.pace();
      laid.push(path);
    }
    return laid;
  }

  /**
   * Moves what the trial wrote to `into`, and makes the tree the snapshot's again. Without `written`, it looks at
   * everything that has changed since `cleanAt`.
   */
  async harvest(into: string, written: Iterable<string> | undefined, cleanAt: number): Promise<void> {
    const tops = new Set<string>();
    // The trial may have removed the folders above its copy, and must not have put a link in place of one.
    for (const folder of ancestorsOf(this.layout.origin).reverse()) {
      if (look(this.folder + folder)?.isDirectory()) continue;
      await remove(this.folder + folder);
      mkdirSync(onDisk(this.folder + folder));
    }
    for (const path of written ?? [""]) {
      const way = ["", ...ancestorsOf(path).reverse()];
      tops.add(way.find((folder) => !look(this.at(folder))?.isDirectory() || !this.mayBeFolder(folder)) ?? path);
    }
    for (const path of [...tops].sort()) await this.mend(path, into, cleanAt);
  }

  /** A file that the trial has moved onto a link beside the copy would be lost there, and seen by the next trial. */
  async harvestBeside(into: string, path: string): Promise<void> {
    const place = posix.resolve(this.root, path);
    const isNeighbour =
      isBelow(this.root, parentOf(place)) && isBelow(place, this.folder) && !isBelow(this.root, place);
    if (!isNeighbour || look(place)?.isSymbolicLink() !== false) return;
    mkdirSync(onDisk(into), { recursive: true });
    await remove(within(into, nameOf(place)));
    renameSync(onDisk(place), onDisk(within(into, nameOf(place))));
  }

  private at(path: string): string {
    return within(this.root, path);
  }

  private sourceOf(path: string): string {
    return within(this.layout.origin, path);
  }

  private expected(path: string): Expected | undefined {
    const { snapshot, shared } = this.layout;
    const place = shared.get(path);
    if (place) return { kind: "shared", place };
    const [at, entry] = snapshot.nearest(path);
    if (at === path) return entry.kind === "link" && this.holdsShared(path) ? { kind: "linked" } : entry;
    const isLinked = entry.kind === "linked" || (entry.kind === "link" && leaves(at, entry.target));
    if (isLinked && look(this.sourceOf(path))) return { kind: "linked" };
    return this.holdsShared(path) ? { kind: "folder" } : undefined;
  }

  private holdsShared(path: string): boolean {
    return [...this.layout.shared.keys()].some((folder) => folder !== path && isBelow(folder, path));
  }

  /** The tracer turns a link to a folder into a folder of links before it lets the trial write there. */
  private mayBeFolder(path: string): boolean {
    const kind = this.expected(path)?.kind;
    if (kind === "folder" || kind === "unlisted") return true;
    return kind === "linked" && look(this.sourceOf(path), { follow: true })?.isDirectory() === true;
  }

  private namesIn(path: string): string[] {
    const { snapshot, shared } = this.layout;
    const own = this.expected(path)?.kind === "linked" ? readable(this.sourceOf(path)) : snapshot.namesIn(path);
    const toShared = [...shared.keys()].flatMap((folder) => [folder, ...ancestorsOf(folder)]);
    return [...new Set([...own, ...toShared.filter((each) => parentOf(each) === path).map(nameOf)])];
  }

  private makeOwnFolder(path: string): void {
    const place = this.at(path);
    const stats = look(place);
    if (stats?.isDirectory()) return;
    const target = stats?.isSymbolicLink() ? targetOf(place) : "";
    if (stats) unlinkSync(onDisk(place));
    mkdirSync(onDisk(place));
    const source = isOurLink(target) && posix.normalize(target);
    for (const name of source ? readable(source) : [])
      symlinkSync(onDisk(linkTo(`${source}/${name}`)), onDisk(`${place}/${name}`));
  }

  private async lay(path: string): Promise<void> {
    const { atHome, isTraced } = this.layout;
    const [entry, place] = [this.expected(path), onDisk(this.at(path))];
    const link = (target: string): void => symlinkSync(onDisk(target), place);
    await this.pace();
    if (!entry) return;
    if (entry.kind === "folder" || entry.kind === "unlisted" || (entry.kind === "linked" && this.holdsShared(path))) {
      mkdirSync(place);
      for (const name of this.namesIn(path)) await this.lay(within(path, name));
    } else if (entry.kind === "file") this.layFile(path, entry);
    else if (entry.kind === "link") link(this.targetFor(path, entry.target));
    else if (entry.kind === "shared") link(entry.place);
    else if (entry.kind === "withheld") link(this.standIn(entry.bytes));
    else if (entry.kind === "machine") {
      if (atHome || look(this.sourceOf(path))) link(this.sourceOf(path));
      // Programs find their project's root by it.
      else if (nameOf(path) === ".git") mkdirSync(place);
    } else if (isTraced || !(await this.layUntraced(path))) link(linkTo(this.sourceOf(path)));
  }

  private layFile(path: string, entry: FileEntry): void {
    const [source, place] = [this.layout.contentOf(entry), onDisk(this.at(path))];
    const mode = entry.executable ? 0o755 : 0o644;
    if (!source) symlinkSync(this.standIn(entry.bytes), place);
    else if (entry.bytes <= LARGEST_COPY) {
      const content = look(source) && readFileSync(onDisk(source));
      if (!content || hash("sha256", content) !== entry.sha256) throw new DamagedContent(source);
      // Unlike copyFile, this lets ext4 put off allocating blocks, so a short run's copies never reach the disk.
      writeFileSync(place, content, { flag: "wx", mode });
      const time = this.layout.times?.get(path);
      if (time !== undefined) utimesSync(place, time / 1000, time / 1000);
    } else symlinkSync(onDisk(HIDDEN_LINK + source), place);
  }

  /** Nothing will copy linked data before it is written, so as much as is cheap is copied now. False if it is not. */
  private async layUntraced(path: string): Promise<boolean> {
    const [source, place] = [this.sourceOf(path), onDisk(this.at(path))];
    const stats = look(source, { follow: true });
    if (this.layout.snapshot.entries.has(path)) this.budget = MOST_OWNED;
    if (this.budget-- <= 0 || !(stats?.isDirectory() || stats?.isFile())) return false;
    if (stats.isDirectory()) {
      mkdirSync(place);
      for (const name of readable(source)) await this.lay(within(path, name));
      return true;
    }
    try {
      await copyFile(onDisk(source), place, stats.size > LARGEST_COPY ? constants.COPYFILE_FICLONE_FORCE : 0);
    } catch {
      return false;
    }
    await utimes(place, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    return true;
  }

  private targetFor(path: string, target: string): string {
    if (!leaves(path, target)) return target;
    const real = posix.resolve(parentOf(this.sourceOf(path)), target);
    if (this.layout.atHome || look(real)) return this.layout.isTraced ? SHOWN_LINK + real : real;
    // `inputs` may have sent it along.
    return posix.relative(parentOf(this.at(path)), this.folder + real);
  }

  /** It has the file's size and none of its content. The tracer ends a process that opens it. */
  private standIn(bytes: number): string {
    const file = `${this.layout.scratch}/${WITHHELD_FOLDER}/${bytes}`;
    if (!this.layout.isTraced) return `${HIDDEN_LINK}${file}.missing`;
    mkdirSync(parentOf(file), { recursive: true });
    const descriptor = openSync(file, "a");
    ftruncateSync(descriptor, bytes);
    closeSync(descriptor);
    return HIDDEN_LINK + file;
  }

  private isAsLaid(path: string, entry: Expected, stats: Stats, cleanAt: number): boolean {
    const place = this.at(path);
    if (stats.isSymbolicLink()) {
      const target = targetOf(place);
      if (entry.kind === "link") return target === this.targetFor(path, entry.target);
      if (entry.kind === "shared") return target === entry.place;
      if (entry.kind === "linked") return posix.normalize(target) === this.sourceOf(path);
      return entry.kind === "machine" ? target === this.sourceOf(path) : isOurLink(target) && stats.ctimeMs < cleanAt;
    }
    if (!stats.isFile()) return entry.kind === "machine";
    if (entry.kind === "file") {
      const isAlike = stats.size === entry.bytes && (stats.mode & 0o500) === (entry.executable ? 0o500 : 0o400);
      if (isAlike && stats.ctimeMs < cleanAt) return true;
      return isAlike && stats.size <= LARGEST_COPY && hash("sha256", readFileSync(onDisk(place))) === entry.sha256;
    }
    // Databases are opened for writing by programs that only read them.
    const source = entry.kind === "linked" ? look(this.sourceOf(path), { follow: true }) : undefined;
    return source?.size === stats.size && Math.abs(source.mtimeMs - stats.mtimeMs) < 1;
  }

  private async mend(path: string, into: string, cleanAt: number): Promise<void> {
    const [entry, stats] = [this.expected(path), look(this.at(path))];
    await this.pace();
    if (stats?.isDirectory() && this.mayBeFolder(path)) {
      if ((stats.mode & 0o700) !== 0o700) chmodSync(onDisk(this.at(path)), 0o755);
      const names = new Set([...readable(this.at(path)), ...this.namesIn(path)]);
      for (const name of names) await this.mend(within(path, name), into, cleanAt);
      return;
    }
    if (entry && stats && this.isAsLaid(path, entry, stats, cleanAt)) return;
    if (stats) await this.collect(path, stats, into);
    if (look(this.at(parentOf(path)))?.isDirectory()) await this.lay(path);
  }

  /** Empties the path. What is the trial's own there goes to `into`. */
  private async collect(path: string, stats: Stats, into: string): Promise<void> {
    const [place, name] = [this.at(path), nameOf(path)];
    await this.pace();
    const isKept = !isLitter(name) && !(isSecret(name) && this.expected(path));
    if (isKept && stats.isDirectory()) {
      chmodSync(onDisk(place), 0o755);
      for (const inner of readable(place))
        await this.collect(`${path}/${inner}`, look(`${place}/${inner}`) as Stats, into);
      return rmdirSync(onDisk(place));
    }
    const target = stats.isSymbolicLink() ? targetOf(place) : undefined;
    const isCopy =
      stats.isFile() && this.expected(path)?.kind === "linked" && this.isAsLaid(path, { kind: "linked" }, stats, 0);
    if (!isKept || isCopy || (target === undefined ? !stats.isFile() : isOurLink(target))) return remove(place);
    const kept = within(into, path);
    mkdirSync(onDisk(parentOf(kept)), { recursive: true });
    if (target === undefined || !isBelow(target, this.root)) return renameSync(onDisk(place), onDisk(kept));
    // A link such as latest.pt must still lead to its file once both have moved.
    symlinkSync(onDisk(posix.relative(parentOf(place), target) || "."), onDisk(kept));
    unlinkSync(onDisk(place));
  }
}

/** A link among linked data stays one, so that no walk goes further than it would in the project itself. */
function linkTo(source: string): string {
  return (look(source)?.isSymbolicLink() ? SHOWN_LINK : HIDDEN_LINK) + source;
}

function isOurLink(target: string): boolean {
  return target.startsWith(`${HIDDEN_LINK}/`);
}

function readable(folder: string): string[] {
  try {
    return list(folder).map(({ name }) => name);
  } catch {
    return [];
  }
}

export async function remove(path: string): Promise<void> {
  const stats = look(path);
  if (stats?.isDirectory() || (stats?.size ?? 0) > LARGEST_COPY)
    await rm(onDisk(path), { recursive: true, force: true });
  else if (stats) unlinkSync(onDisk(path));
}
