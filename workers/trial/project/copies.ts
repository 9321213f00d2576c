// A worker's copies of one snapshot. A copy that a trial has finished with is put right and handed to the next.
import { hash, randomUUID } from "node:crypto";
import { constants, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasContent } from "../../../src/artifacts/inputs.js";
import { Fetched } from "../../../src/project/fetched.js";
import { isBelow, look, nameOf, onDisk, parentOf, within } from "../../../src/project/names.js";
import { type ProjectJob, realPath, type Setup } from "../../../src/project/project.js";
import { ABSENT, ASK, type Reads, UNKNOWN, View } from "../../../src/project/reads.js";
import { type Entries, type FileEntry, Snapshot, unpack } from "../../../src/project/snapshot.js";
import type { Trace } from "../../../src/project/trace.js";
import { findTracer } from "../../../src/project/tracer.js";
import { DamagedContent, type Layout, remove, Tree } from "../../../src/project/tree.js";
import type { Claim } from "../../../src/queue/claim.js";
import { cachePath } from "../../../src/support/machine/cache.js";
import { MachineFailure, TrialFailure } from "../../../src/task/failures.js";
import { OUTSIDE_FOLDER, PROJECT_FOLDER } from "../../../src/task/protocol.js";
import type { InputFile } from "../../../src/task/task.js";
import { Surroundings } from "./surroundings.js";

/** In a tree, the job that it was laid out for. */
export const JOB_FILE = ".job.json";
/** A worker keeps the copies of this many runs. */
const MOST_RUNS = 3;
const FETCHED_AT_ONCE = 16;

export interface Host {
  scratch: string;
  atHome: boolean;
  environment: NodeJS.ProcessEnv;
}

const opened = new Map<string, Promise<Copies>>();

export class Copies {
  readonly layout: Layout;
  readonly view: View;
  readonly surroundings: Surroundings;
  readonly declared: Reads;
  /** By path, why a file could not be had. That fails only a trial which needs the file. */
  readonly unavailable = new Map<string, MachineFailure>();
  private readonly idle: Tree[] = [];
  private readonly places = new Map<string, string>();
  private readonly brought = new WeakMap<Tree, Set<string>>();
  private readonly sentAlong = new Map<string, string>();
  private readonly downloads = new Map<string, Fetched>();

  static of(job: ProjectJob, claim: Claim, host: Host): Promise<Copies> {
    const key = JSON.stringify([host.scratch, job]);
    const copies = opened.get(key) ?? Copies.open(job, claim, host);
    opened.delete(key);
    opened.set(key, copies);
    copies.catch(() => opened.delete(key));
    for (const [oldest, old] of [...opened].slice(0, -MOST_RUNS)) {
      opened.delete(oldest);
      old.then((each) => each.clear()).catch(() => {});
    }
    return copies;
  }

  private static async open(job: ProjectJob, claim: Claim, host: Host): Promise<Copies> {
    const atHome = host.atHome && existsSync(job.origin) && existsSync(job.snapshot.path);
    const read = async <T>(file: ProjectJob["snapshot"]): Promise<T> =>
      unpack(atHome ? file.path : await claim.locate({ ...file, name: "the project's list of files" }));
    const [entries, setup] = [await read<Entries>(job.snapshot), await read<Setup>(job.setup)];
    const copies = new Copies(job, atHome ? entries : entries.concat(setup.shipped), setup, { ...host, atHome });
    if (!atHome) await copies.fetch(claim);
    return copies;
  }

  private constructor(
    readonly job: ProjectJob,
    entries: Entries,
    { declared, times }: Setup,
    private readonly host: Host,
  ) {
    const { origin, ours } = job;
    const { atHome, scratch } = host;
    const snapshot = new Snapshot(entries);
    const shared = new Map(job.shared.map((folder) => [folder, this.sharedPlace(folder)]));
    const isTraced = findTracer() !== undefined && !/\n/.test(origin + scratch);
    // A command may name an earlier trial's output. The rest of a sweep folder holds these copies, and so a circle.
    const outputs = ours.map((path) => (nameOf(path) === "models" ? path : `${path}/models`));
    const kept = atHome ? outputs.filter((path) => look(within(origin, path))) : [];
    const reached = new Map([...shared, ...kept.map((path) => [path, within(origin, path)] as const)]);
    const contentOf = ({ sha256 }: FileEntry): string | undefined =>
      atHome ? join(dirname(job.snapshot.path), sha256) : this.places.get(sha256);
    this.declared = declared;
    this.layout = { snapshot, origin, atHome, isTraced, shared: reached, scratch, contentOf, times: new Map(times) };
    this.surroundings = new Surroundings(job, this.layout, shared, host.environment);
    this.view = new View({
      ...{ snapshot, origin, ours, shared: job.shared, since: atHome ? job.since : undefined },
      contentOf: (entry) => contentOf(entry) ?? "",
      placeOf: (path) => {
        const folder = job.shared.find((each) => isBelow(path, each));
        return folder
          ? `${shared.get(folder)}${path.slice(folder.length)}`
          : this.sentAlong.get(join("/", path.startsWith("/") ? "" : origin, path));
      },
    });
  }

  /** A copy that no trial has, with the job's files from outside the project. */
  async take(claim: Claim): Promise<Tree> {
    const tree = this.idle.pop() ?? (await this.layOut());
    const brought = this.brought.get(tree) ?? new Set();
    this.brought.set(tree, brought);
    for (const input of this.layout.atHome ? [] : claim.job.inputs) {
      if (!input.name.startsWith(`${OUTSIDE_FOLDER}/`) || brought.has(input.name)) continue;
      const [path, source] = [input.name.slice(OUTSIDE_FOLDER.length), await claim.locate(input)];
      await tree.bring(path, source, input);
      this.sentAlong.set(path, source);
      brought.add(input.name);
    }
    return tree;
  }

  giveBack(tree: Tree): void {
    tree.moveTo(this.newFolder());
    this.idle.push(tree);
  }

  /** The questions of a trial that may have read anything. `outside` are the files that its command names out there. */
  everything(outside: string[]): string[] {
    const { job, layout, surroundings } = this;
    const isBusy = (path: string): boolean => (look(within(job.origin, path))?.ctimeMs ?? 0) > job.since;
    const leftOut = [job.sweepFile ?? [], surroundings.named.filter(isBusy)].flat();
    const rest = layout.atHome ? [ASK.rest] : [];
    return [ASK.project + leftOut.join("\n"), ...rest, ...outside.map((path) => ASK.content + path)];
  }

  /** As they were for an attempt that `began` then. 0 says that this is not known. */
  async answers(questions: string[], trace: Trace, began: number): Promise<Reads> {
    const { view, surroundings, layout, job } = this;
    const reads: Reads = {};
    for (const question of questions) {
      const [kind, path] = [question[0], question.slice(1)];
      if (kind === ASK.project || kind === ASK.modules || !surroundings.isLoose(path)) {
        reads[question] = await view.answer(question);
        continue;
      }
      if (kind === ASK.link || kind === ASK.others) {
        // Another machine's links and scratch folders are its own affair.
        const answer = layout.atHome ? await view.answer(question, { afresh: true }) : ABSENT;
        if (answer !== ABSENT) reads[question] = answer;
        continue;
      }
      const stats = look(view.placeOf(path), { follow: true });
      if (trace.rewritten.has(path) && !(stats && stats.ctimeMs < (began || job.since))) continue;
      const isNamed = surroundings.isNamed(path);
      // What is missing on this worker, or is a pipe or a device, says nothing of the user's files.
      if (!isNamed && (stats ? kind === ASK.content && !stats.isFile() : !layout.atHome)) continue;
      const changedAt = stats?.ctimeMs ?? 0;
      const isFilling = surroundings.isShared(path) && (stats?.isDirectory() || (stats?.birthtimeMs ?? 0) > job.since);
      const wasEdited = isNamed
        ? layout.atHome && changedAt > job.since
        : Math.floor(changedAt) > (began || job.since) && !trace.recent.has(path) && !isFilling;
      reads[question] = wasEdited ? UNKNOWN : await view.answer(question, { afresh: true });
    }
    return reads;
  }

  /** What trials of this command have downloaded on this machine. */
  fetchedBy(command: string): Fetched {
    const name = hash("sha256", this.job.origin + command).slice(0, 16);
    const folder = join(this.layout.atHome ? this.job.fetched : cachePath("fetched"), name);
    if (!this.downloads.has(name)) this.downloads.set(name, new Fetched(folder));
    return this.downloads.get(name) as Fetched;
  }

  private async clear(): Promise<void> {
    for (const tree of this.idle.splice(0)) await remove(tree.folder);
  }

  private newFolder(): string {
    return join(this.host.scratch, `${PROJECT_FOLDER}-${randomUUID()}`);
  }

  /** A remote worker uses the project's own folder if it has that too, as on a cluster's shared disk. */
  private sharedPlace(folder: string): string {
    const { origin } = this.job;
    const own = within(origin, folder);
    const place =
      this.host.atHome || look(own) ? own : cachePath("shared", hash("sha256", origin).slice(0, 16), folder);
    if (!look(place)) mkdirSync(place, { recursive: true });
    return look(own) ? own : realPath(place);
  }

  private async layOut(): Promise<Tree> {
    const tree = new Tree(this.newFolder(), this.layout);
    try {
      await tree.layOut();
      writeFileSync(join(tree.folder, JOB_FILE), JSON.stringify(this.job));
      return tree;
    } catch (error) {
      await remove(tree.folder).catch(() => {});
      if (!(error instanceof DamagedContent)) throw error;
      await remove(error.message);
      throw new TrialFailure(
        `the snapshot's file ${error.message} was damaged. Run the sweep again with --retry-failed.`,
      );
    }
  }

  private async fetch(claim: Claim): Promise<void> {
    const { snapshot, shared, origin } = this.layout;
    const inputs = new Map(claim.job.inputs.map((input) => [input.sha256, input]));
    const files = [...snapshot.entries].flatMap(([path, entry]) => (entry.kind === "file" ? [{ path, entry }] : []));
    const fetchNext = async (): Promise<void> => {
      for (let file = files.pop(); file; file = files.pop()) {
        const { path, entry } = file;
        const input: InputFile = { ...entry, path: within(origin, path), ...inputs.get(entry.sha256), name: path };
        const folder = [...shared.keys()].find((each) => isBelow(path, each));
        const place = folder && `${shared.get(folder)}${path.slice(folder.length)}`;
        if (place && (isBelow(place, origin) || (await hasContent(place, input)))) continue;
        try {
          this.places.set(entry.sha256, this.places.get(entry.sha256) ?? (await claim.locate(input)));
        } catch (error) {
          if (place || !(error instanceof MachineFailure)) throw error;
          this.unavailable.set(path, error);
        }
        if (!place) continue;
        mkdirSync(onDisk(parentOf(place)), { recursive: true });
        await copyFile(this.places.get(entry.sha256) as string, onDisk(place), constants.COPYFILE_FICLONE);
        await chmod(onDisk(place), entry.executable ? 0o755 : 0o644);
      }
    };
    await Promise.all(Array.from({ length: FETCHED_AT_ONCE }, fetchNext));
  }
}
