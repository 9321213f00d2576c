// Tells a data set that trials download from what each of them trains, so that one machine does not fetch it for each.
// A trial must have looked for it and not found it, and two trials must have written the very same bytes. It is then
// lent only to trials that differ from those two in no other parameter than they did from each other.
import { hash, randomUUID } from "node:crypto";
import { constants, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomically } from "../support/files/paths.js";
import { sha256OfFile } from "../support/hash.js";
import { ancestorsOf, list, look, onDisk, parentOf, within } from "./names.js";
import type { Reads, View } from "./reads.js";
import { remove } from "./tree.js";

const LEAST_BYTES = 256 * 1024;
const MOST_REMEMBERED = 8;
const ABOUT = "about.json";

/** A trial's parameters, seed and fold, each as text. */
export type Setting = Record<string, string>;

interface Writing {
  setting: Setting;
  /** By path. A file that the trial did not look for has no hash. */
  files: Map<string, { bytes: number; sha256?: string }>;
  /** What the trial read, and so what the files may have been made from. */
  reads: Reads;
}

interface About {
  setting: Setting;
  /** The parameters that have been seen to make no difference. */
  free: string[];
  reads: Reads;
  files: Record<string, string>;
}

function differences(a: Setting, b: Setting): string[] {
  return Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);
}

function filesIn(root: string, folder = ""): string[] {
  return list(within(root, folder)).flatMap(({ name, type }) =>
    type.isDirectory() ? filesIn(root, within(folder, name)) : [within(folder, name)],
  );
}

/** The files that both wrote alike: whole folders where nothing in them differs, and elsewhere only large files. */
function common(a: Writing, b: Writing): string[] {
  const isAlike = (path: string): boolean => {
    const sha256 = a.files.get(path)?.sha256;
    return sha256 !== undefined && sha256 === b.files.get(path)?.sha256;
  };
  const mixed = new Set([...a.files.keys(), ...b.files.keys()].filter((path) => !isAlike(path)).flatMap(ancestorsOf));
  const groups = new Map<string, string[]>();
  for (const path of [...a.files.keys()].filter(isAlike)) {
    const top = ancestorsOf(path).findLast((folder) => !mixed.has(folder)) ?? path;
    groups.get(top)?.push(path) ?? groups.set(top, [path]);
  }
  const bytesOf = (paths: string[]): number => paths.reduce((sum, path) => sum + (a.files.get(path)?.bytes ?? 0), 0);
  return [...groups.values()].filter((paths) => bytesOf(paths) >= LEAST_BYTES).flat();
}

export class Fetched {
  private readonly earlier: Writing[] = [];
  private kept?: Map<string, About>;

  /** `folder` is that of one command in one project. */
  constructor(private readonly folder: string) {}

  /** The folders of files that this trial would otherwise write, each with what they were made from. */
  async lendable(setting: Setting, view: View): Promise<{ folder: string; reads: Reads }[]> {
    const found: { folder: string; reads: Reads }[] = [];
    for (const [name, about] of this.all()) {
      const fits = differences(setting, about.setting).every((parameter) => about.free.includes(parameter));
      const folder = join(this.folder, name, "files");
      if (fits && existsSync(folder) && (await view.changes(about.reads)).length === 0)
        found.push({ folder, reads: about.reads });
    }
    return found;
  }

  /** Takes out of `written`, a completed trial's files, those that turn out to be no output of its own. */
  async learn(written: string, setting: Setting, reads: Reads, lookedFor: (path: string) => boolean): Promise<void> {
    const files: Writing["files"] = new Map(
      filesIn(written).map((path) => [path, { bytes: look(within(written, path))?.size ?? 0 }]),
    );
    const sought = [...files].filter(([path]) => lookedFor(path) && look(within(written, path))?.isFile());
    if (sought.reduce((sum, [, { bytes }]) => sum + bytes, 0) < LEAST_BYTES) return;
    for (const [path, file] of sought) file.sha256 = await sha256OfFile(onDisk(within(written, path)));
    const writing = { setting, files, reads };
    for (const [name, about] of this.all()) {
      if (Object.entries(about.files).every(([path, sha256]) => files.get(path)?.sha256 === sha256)) {
        this.describe(name, {
          ...about,
          reads,
          free: [...new Set([...about.free, ...differences(setting, about.setting)])],
        });
        for (const path of Object.keys(about.files)) if (files.delete(path)) await remove(within(written, path));
      }
    }
    for (const other of this.earlier) {
      const [free, paths] = [differences(setting, other.setting), common(writing, other)];
      if (free.length === 0 || paths.length === 0) continue;
      await this.keep(written, paths, writing, free);
      for (const path of paths) files.delete(path);
    }
    if (this.earlier.unshift(writing) > MOST_REMEMBERED) this.earlier.pop();
  }

  private all(): Map<string, About> {
    const names = (): string[] => (existsSync(this.folder) ? readdirSync(this.folder) : []);
    const read = (name: string): [string, About][] => {
      const file = join(this.folder, name, ABOUT);
      return existsSync(file) ? [[name, JSON.parse(readFileSync(file, "utf8"))]] : [];
    };
    this.kept ??= new Map(names().flatMap(read));
    return this.kept;
  }

  private describe(name: string, about: About): void {
    writeFileAtomically(join(this.folder, name, ABOUT), JSON.stringify(about));
    this.all().set(name, about);
  }

  private async keep(written: string, paths: string[], writing: Writing, free: string[]): Promise<void> {
    const files = Object.fromEntries(paths.sort().map((path) => [path, writing.files.get(path)?.sha256 as string]));
    const name = hash("sha256", JSON.stringify(files)).slice(0, 16);
    const partial = join(this.folder, name, `${randomUUID()}.partial`);
    for (const path of paths) {
      const [from, to] = [onDisk(within(written, path)), onDisk(within(partial, path))];
      mkdirSync(onDisk(parentOf(within(partial, path))), { recursive: true });
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await chmod(to, (look(within(written, path))?.mode ?? 0o444) & 0o555);
      await remove(within(written, path));
    }
    // Another worker on this machine may have been first.
    if (existsSync(join(this.folder, name, "files"))) await remove(partial);
    else renameSync(partial, join(this.folder, name, "files"));
    this.describe(name, { setting: writing.setting, free, reads: writing.reads, files });
  }
}
