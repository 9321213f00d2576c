// The coordinator's side of a project: one snapshot for a whole run, and what a job must carry of it.
import { hash } from "node:crypto";
import { mkdirSync, readFileSync, realpathSync } from "node:fs";
import { dirname, posix, resolve } from "node:path";
import { InputError } from "../support/errors.js";
import { cachePath } from "../support/machine/cache.js";
import { projectAround } from "./git.js";
import { ancestorsOf, isBelow, look, onDisk, pathBelow, within } from "./names.js";
import { ASK, isOutside, type Reads, View } from "./reads.js";
import { Scanner } from "./scan.js";
import { shipment } from "./shipment.js";
import { type Content, Contents, type Entries, FETCHED_FOLDER, pack, Snapshot } from "./snapshot.js";

export interface ProjectOptions {
  /** The folder that trials start in. */
  directory: string;
  sweepFile?: string;
  /** The secrets in `env`. A sweep file that spells one out is not stored. */
  secrets?: string[];
  /** Keeps the snapshot, unless the run is dry. */
  sweepFolder: string;
  isDry?: boolean;
  /** Whether trials may run on other machines. */
  ships: boolean;
}

/** What a worker needs to give a trial the project. */
export type ProjectJob = {
  origin: string;
  /** The folder to start in, and the sweep file, within the project. */
  start: string;
  sweepFile?: string;
  /** When the snapshot was taken. */
  since: number;
  snapshot: { path: string; sha256: string; bytes: number };
  /** A packed `Setup`. */
  setup: ProjectJob["snapshot"];
  shared: string[];
  ours: string[];
  /** Where the coordinator's own workers keep what trials download. */
  fetched: string;
};

export interface Setup {
  /** What `inputs` names counts as read by every trial. */
  declared: Reads;
  /** For a remote worker, these stand in for the snapshot's linked entries. */
  shipped: Entries;
  /** When each file was last written, in milliseconds. The snapshot leaves that out, so that a touch is no edit. */
  times: [path: string, time: number][];
}

export interface Taken {
  snapshot: Snapshot;
  content: Content;
  view: View;
  since: number;
  /** Of all that a trial could read, as far as that is known without reading linked data. */
  digest: string;
}

/** What a task says of the project. The paths are absolute. */
export interface Needs {
  /** The entries of `inputs`, each a file or a folder. One that was written as an absolute path is `fixed`. */
  declared: { path: string; fixed: boolean }[];
  /** The files that they stand for. */
  named: string[];
}

/** The real path of what may not exist yet. */
export function realPath(path: string): string {
  if (look(path, { follow: true })) return realpathSync(path);
  return dirname(path) === path ? path : posix.join(realPath(dirname(path)), posix.basename(path));
}

export class Project {
  readonly contents: Contents;
  readonly start: string;
  readonly sweepFile?: string;
  readonly sweepFolder: string;
  readonly shared: string[] = [];
  private readonly scanner: Scanner;
  private taking?: Promise<Taken>;

  static async open(options: ProjectOptions): Promise<Project> {
    return new Project(await projectAround(realpathSync(options.directory)), options);
  }

  private constructor(
    readonly origin: string,
    readonly options: ProjectOptions,
  ) {
    const sweepFolder = realPath(resolve(options.sweepFolder));
    this.sweepFolder = sweepFolder;
    this.contents = new Contents(sweepFolder, options.isDry);
    this.start = pathBelow(realpathSync(options.directory), origin) as string;
    this.sweepFile = options.sweepFile && pathBelow(realPath(resolve(options.sweepFile)), origin);
    const sweepFolders = [sweepFolder, realPath(cachePath())];
    const isSpeltOut = (secret: string): boolean => readFileSync(options.sweepFile as string, "utf8").includes(secret);
    const secretFile = this.sweepFile && options.secrets?.some(isSpeltOut) ? this.sweepFile : undefined;
    this.scanner = new Scanner({ origin, start: this.start, sweepFolders, shared: this.shared, secretFile });
  }

  /** A path from the project's root. One that lies outside stays absolute if it is `fixed`. */
  nameOf(path: string, fixed = false): string {
    const real = pathBelow(realPath(path), this.origin);
    const written = posix.resolve(this.origin, this.start, posix.relative(this.options.directory, path));
    return real ?? pathBelow(written, this.origin) ?? (fixed ? path : posix.relative(this.origin, written));
  }

  /** Must come before the snapshot is taken. False for a folder that cannot be shared. */
  share(folder: string): boolean {
    const name = posix.normalize(within(this.start, posix.relative(this.options.directory, folder) || "."));
    if (name === "." || isBelow(this.start, name)) return false;
    // Trials reach whatever lies outside the project as it is.
    if (!isOutside(name) && !this.shared.includes(name)) this.shared.push(name);
    return true;
  }

  taken(): Promise<Taken> {
    this.taking ??= this.take();
    return this.taking;
  }

  /** The job's part, and the files that must travel with it. */
  async jobFor({ declared, named }: Needs): Promise<{ job: ProjectJob; files: Content[] }> {
    const { origin, start, sweepFile, contents, scanner } = this;
    const { snapshot, content, view, since } = await this.taken();
    const setup: Setup = { declared: {}, shipped: [], times: [] };
    for (const { path, fixed } of declared) {
      const question =
        (look(path, { follow: true })?.isDirectory() ? ASK.tree : ASK.content) + this.nameOf(path, fixed);
      setup.declared[question] = await view.answer(question);
    }
    const files = new Map([[content.sha256, content]]);
    if (this.options.ships && !this.options.isDry) {
      const inside = named.flatMap((path) => pathBelow(realPath(path), origin) ?? []);
      setup.shipped = await shipment(snapshot, scanner, { origin, shared: this.shared, named: inside });
      if (scanner.gitTrouble !== undefined) {
        throw new InputError(
          `git cannot say which files of ${origin} are ignored, and those must not leave this machine: ${scanner.gitTrouble}`,
        );
      }
      for (const [path, entry] of [...setup.shipped, ...snapshot.entries]) {
        if (entry.kind !== "file") continue;
        const { sha256, bytes } = entry;
        const place = onDisk(within(origin, path));
        // A job's list of files is text.
        if (typeof place !== "string" && !contents.hashes().has(sha256)) contents.put(readFileSync(place));
        files.set(sha256, {
          sha256,
          bytes,
          path: contents.hashes().has(sha256) ? contents.pathOf(sha256) : `${place}`,
        });
      }
    }
    setup.times = [...scanner.times];
    const packed = contents.put(pack(setup));
    const shared = this.shared.filter((folder) => !ancestorsOf(folder).some((above) => this.shared.includes(above)));
    const places = { shared, ours: [...scanner.ours], fetched: posix.join(this.sweepFolder, FETCHED_FOLDER) };
    const job = { origin, start, sweepFile, since, snapshot: content, setup: packed, ...places };
    return { job, files: [packed, ...files.values()] };
  }

  private async take(): Promise<Taken> {
    const { origin, contents, scanner, shared, options } = this;
    if (!options.isDry) mkdirSync(options.sweepFolder, { recursive: true });
    const since = Date.now();
    const entries = await scanner.snapshot(options.isDry ? undefined : contents);
    const snapshot = new Snapshot(entries);
    const view = new View({
      ...{ snapshot, origin, shared, ours: [...scanner.ours] },
      contentOf: ({ sha256 }, path) => (options.isDry ? within(origin, path) : contents.pathOf(sha256)),
    });
    const counted = entries.filter(([path, { kind }]) => path !== this.sweepFile && /^(file|link)$/.test(kind));
    const digest = hash("sha256", JSON.stringify(counted));
    return { snapshot, content: contents.put(pack(entries)), view, since, digest };
  }
}
