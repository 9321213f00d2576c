// Tells a data set that trials download from what each of them trains, so that one machine does not fetch it for each.
// Two trials must have missed it, written the very same bytes once, and then read them. It is lent only to trials that
// differ from those two in no other parameter than they did from each other, and that no third trial speaks against.
import { hash, randomUUID } from "node:crypto";
import { constants, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { join } from "node:path";
import { writeFileAtomically } from "../support/files/paths.js";
import { sha256OfFile } from "../support/hash.js";
import { ancestorsOf, filesIn, look, onDisk, parentOf, within } from "./names.js";
import type { Reads, View } from "./reads.js";
import { remove } from "./tree.js";

const LEAST_BYTES = 256 * 1024;
const MOST_REMEMBERED = 8;
const ABOUT = "about.json";

/** A trial's parameters, seed and fold, each as text. */
export type Setting = Record<string, string>;

/** What a trial did with a file that it wrote. */
export interface Use {
  wasMissed: boolean;
  wasResaved: boolean;
  wasRead: boolean;
}

interface Writing {
  setting: Setting;
  /** By path. A file that cannot be a download has no hash. */
  files: Map<string, { bytes: number; wasRead: boolean; sha256?: string }>;
  /** What the trial read, and so what the files may have been made from. */
  reads: Reads;
}

interface About {
  setting: Setting;
  /** The parameters that have been seen to make no difference. */
  free: string[];
  reads: Reads;
  files: Record<string, string>;
  isRefuted?: true;
}

function differences(a: Setting, b: Setting): string[] {
  return Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);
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
  const isUsed = (paths: string[]): boolean => paths.some((path) => a.files.get(path)?.wasRead);
  return [...groups.values()].filter((paths) => bytesOf(paths) >= LEAST_BYTES && isUsed(paths)).flat();
}

function isCovered(setting: Setting, about: Pick<About, "setting" | "free">): boolean {
  return differences(setting, about.setting).every((parameter) => about.free.includes(parameter));
}

/** Whether this trial would have been lent the files, and yet wrote one of them otherwise. */
function refutes({ setting, files }: Writing, about: Omit<About, "reads">): boolean {
  const differs = ([path, sha256]: [string, string]): boolean => files.has(path) && files.get(path)?.sha256 !== sha256;
  return isCovered(setting, about) && Object.entries(about.files).some(differs);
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
      const folder = join(this.folder, name, "files");
      if (
        !about.isRefuted &&
        isCovered(setting, about) &&
        existsSync(folder) &&
        (await view.changes(about.reads)).length === 0
      )
        found.push({ folder, reads: about.reads });
    }
    return found;
  }

  /** `written` holds a completed trial's files. They stay its output, whatever is learnt of them. */
  async learn(written: string, setting: Setting, reads: Reads, useOf: (path: string) => Use): Promise<void> {
    const files: Writing["files"] = new Map();
    const sought: [path: string, file: { bytes: number; sha256?: string }][] = [];
    for (const path of filesIn(written)) {
      const [stats, { wasMissed, wasResaved, wasRead }] = [look(within(written, path)), useOf(path)];
      const file = { bytes: stats?.size ?? 0, wasRead };
      files.set(path, file);
      // A download's locks and notes are written again and again too, but they are small.
      if (wasMissed && stats?.isFile() && !(wasResaved && file.bytes >= LEAST_BYTES)) sought.push([path, file]);
    }
    if (sought.reduce((sum, [, { bytes }]) => sum + bytes, 0) < LEAST_BYTES) return;
    for (const [path, file] of sought) file.sha256 = await sha256OfFile(onDisk(within(written, path)));
    const writing = { setting, files, reads };
    const isSameCode = (other: Reads): boolean =>
      Object.entries(other).every(([question, answer]) => (reads[question] ?? answer) === answer);
    const rivals = this.earlier.filter((other) => isSameCode(other.reads));
    for (const [name, about] of this.all()) {
      const free = [...new Set([...about.free, ...differences(setting, about.setting)])];
      if (Object.entries(about.files).every(([path, sha256]) => files.get(path)?.sha256 === sha256)) {
        if (!rivals.some((rival) => refutes(rival, { ...about, free }))) this.describe(name, { ...about, reads, free });
        for (const path of Object.keys(about.files)) files.delete(path);
      } else if (isSameCode(about.reads) && refutes(writing, about)) this.describe(name, { ...about, isRefuted: true });
    }
    for (const other of rivals) {
      const [free, paths] = [differences(setting, other.setting), common(writing, other)];
      const hashes = Object.fromEntries(paths.sort().map((path) => [path, files.get(path)?.sha256 as string]));
      const about = { setting, free, reads, files: hashes };
      if (free.length === 0 || paths.length === 0 || rivals.some((rival) => refutes(rival, about))) continue;
      await this.keep(written, about);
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

  private async keep(written: string, about: About): Promise<void> {
    const name = hash("sha256", JSON.stringify(about.files)).slice(0, 16);
    const partial = join(this.folder, name, `${randomUUID()}.partial`);
    for (const path of Object.keys(about.files)) {
      const [from, to] = [onDisk(within(written, path)), onDisk(within(partial, path))];
      mkdirSync(onDisk(parentOf(within(partial, path))), { recursive: true });
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await chmod(to, (look(within(written, path))?.mode ?? 0o444) & 0o555);
    }
    // Another worker on this machine may have been first.
    if (existsSync(join(this.folder, name, "files"))) await remove(partial);
    else renameSync(partial, join(this.folder, name, "files"));
    this.describe(name, about);
  }
}
