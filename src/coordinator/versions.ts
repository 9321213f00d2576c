// `sweep history`, `sweep accept` and `sweep restore`, for the commands and the library.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isBelow, pathBelow, within } from "../project/names.js";
import { Project, realPath } from "../project/project.js";
import { ASK, type Reads, View } from "../project/reads.js";
import { Contents, type Entries, type FileEntry, Snapshot } from "../project/snapshot.js";
import { remove, Tree } from "../project/tree.js";
import { loadSpec } from "../spec/load.js";
import type { LoadOptions } from "../spec/spec.js";
import type { Candidate } from "../store/provenance.js";
import { DEFAULT_DIR, type Store, withStore } from "../store/store.js";
import type { Version } from "../store/versions.js";
import { InputError } from "../support/errors.js";
import { withImports } from "../task/command/imports.js";
import type { ReadOptions } from "./manage.js";
import { Staleness } from "./planning/staleness.js";

export interface Acceptance {
  sweep: string;
  /** The files that have changed, each with the number of trials that read it. */
  edits: { file: string; trials: number }[];
  trials: string[];
}

export interface AcceptOptions extends ReadOptions, LoadOptions {
  /** Is shown what would be kept, and says whether it should be. Without it, nothing is asked. */
  confirm?(acceptance: Acceptance): boolean | Promise<boolean>;
}

export interface Restored {
  trial: string;
  /** Undefined for a trial whose program never started, or that an earlier release stored. */
  command?: { folder: string; words: string[] };
  /** Linked data that the trial read, and that is no longer as it was. */
  changed: string[];
}

/** What `sweep history --json` prints: the latest version first. Without a name, the latest sweep. */
export function readHistory(name?: string, { dir = DEFAULT_DIR }: ReadOptions = {}): Promise<Version[]> {
  return withStore(dir, { readOnly: true }, (store) =>
    store.database.read(() => store.versions.list(store.sweeps.get(name).name)),
  );
}

/** An edit may have the code import further files, and a later edit to those must count. */
async function renewed(reads: Reads, project: Project, view: View): Promise<Reads> {
  const changed = await view.changes(reads);
  const paths = changed.flatMap((question) =>
    /^[rc]/.test(question) && !view.isLoose(question.slice(1)) ? within(project.origin, question.slice(1)) : [],
  );
  const imported = paths
    .filter(existsSync)
    .flatMap((path) => withImports([path], [dirname(path), within(project.origin, project.start), project.origin]));
  const added = imported
    .flatMap((path) => pathBelow(path, project.origin) ?? [])
    .filter((path) => !(ASK.content + path in reads));
  const now = { ...reads };
  for (const question of [...changed, ...added.map((path) => (path.endsWith(".py") ? ASK.code : ASK.content) + path)])
    now[question] = await view.answer(question);
  return now;
}

/** The trials of the latest results that an edit has made stale, and any others of the sweep that it alone has. */
async function acceptable(store: Store, sweep: string, view: View): Promise<{ trial: Candidate; reads: Reads }[]> {
  const stale: { trial: Candidate; reads: Reads; edits: string[] }[] = [];
  const answered = new Set<string | null>();
  for (const trial of store.provenance.ofSweep(sweep)) {
    const all = trial.state === "failed" ? [] : store.provenance.readsOf(trial.id);
    const changes = await Promise.all(all.map((reads) => view.changes(reads)));
    const reads = all.at(-1);
    if (reads && changes.every(({ length }) => length > 0)) {
      stale.push({ trial, reads, edits: (changes.at(-1) as string[]).map((question) => question + reads[question]) });
    } else if (trial.state === "completed" && trial.request) answered.add(trial.request);
  }
  const open = stale.filter(({ trial }) => !answered.has(trial.request));
  const among = (version?: number): typeof open => {
    const members = new Set(store.versions.members(sweep, version).map(({ trial }) => trial));
    return open.filter(({ trial }) => members.has(trial.id));
  };
  // A run that was stopped once it had named the edit has already begun a version.
  const isUnfinished = store.versions
    .members(sweep)
    .some(({ trial }) => store.trials.find(trial)?.state !== "completed");
  const current = among();
  const latest = current.length === 0 && isUnfinished ? among(store.versions.latest(sweep) - 1) : current;
  const accepted = new Set(latest.flatMap(({ edits }) => edits));
  return open.filter(({ edits }) => edits.every((edit) => accepted.has(edit)));
}

/** Keeps the results that edits to the project have made stale. `sweep` is a sweep file, or the name of a stored sweep. */
export async function acceptEdits(
  sweep: string,
  options: AcceptOptions = {},
): Promise<Acceptance & { accepted: boolean }> {
  const { dir = DEFAULT_DIR, confirm } = options;
  const isFile = statSync(sweep, { throwIfNoEntry: false })?.isFile();
  const spec = isFile && !sweep.endsWith(".py") ? loadSpec(sweep, options) : undefined;
  const renewals = new Map<Reads, { reads: Reads; trials: string[] }>();
  const acceptance = await withStore(dir, { readOnly: true }, async (store): Promise<Acceptance> => {
    const byScript = store.sweepNames().find((name) => isFile && store.sweeps.get(name).command.includes(sweep));
    const { name } = store.sweeps.get(spec?.name ?? byScript ?? sweep);
    const { origin, start = "", shared = [] } = store.versions.groundOf(name);
    if (origin === undefined && !spec) return { sweep: name, edits: [], trials: [] };
    const directory = spec?.directory ?? resolve(realPath(resolve(dir)), origin as string, start);
    const project = await Project.open({
      directory,
      sweepFile: spec?.file,
      sweepFolder: dir,
      isDry: true,
      ships: false,
    });
    project.shared.push(...shared);
    const taken = await project.taken();
    const staleness = new Staleness(store, project, taken);
    const counts = new Map<string, number>();
    const found = await acceptable(store, name, taken.view);
    for (const { trial, reads } of found) {
      for (const file of await staleness.reasonsOf([reads], trial.snapshot))
        counts.set(file, (counts.get(file) ?? 0) + 1);
      const renewal = renewals.get(reads) ?? { reads: await renewed(reads, project, taken.view), trials: [] };
      renewals.set(reads, renewal);
      renewal.trials.push(trial.id);
    }
    const edits = [...counts].map(([file, trials]) => ({ file, trials })).sort((a, b) => (a.file < b.file ? -1 : 1));
    return { sweep: name, edits, trials: found.map(({ trial }) => trial.id) };
  });
  const accepted = acceptance.trials.length > 0 && ((await confirm?.(acceptance)) ?? true);
  if (accepted) {
    await withStore(dir, {}, (store) =>
      store.database.writeDurably(() => {
        for (const { reads, trials } of renewals.values()) store.provenance.addReads(trials, reads);
      }),
    );
  }
  return { ...acceptance, accepted };
}

/** Writes the project as a trial saw it into `folder`, which must be new or empty. */
export function restoreTrial(
  trial: string,
  folder: string,
  { dir = DEFAULT_DIR }: ReadOptions = {},
): Promise<Restored> {
  return withStore(dir, { readOnly: true }, async (store) => {
    const { id } = store.trial(trial);
    const contents = new Contents(realPath(resolve(dir)));
    const whole = contents.snapshot(store.provenance.find(id)?.snapshot);
    if (!whole)
      throw new InputError(
        `trial ${id} has no snapshot here. Only a command's trials have one, and it does not travel with an export.`,
      );
    const target = resolve(folder);
    if (existsSync(target) && (!statSync(target).isDirectory() || readdirSync(target).length > 0))
      throw new InputError(`${folder} is in use. Name a folder that is new or empty.`);

    const sweep = store.provenance.sweepOf(id) ?? store.sweeps.holders(id)[0]?.sweep ?? "";
    const origin = resolve(realPath(resolve(dir)), store.versions.groundOf(sweep).origin ?? "..");
    const [reads = {}] = store.provenance.readsOf(id);
    const wasRead = (path: string): boolean =>
      Object.keys(reads).some((question) => question[0] === ASK.rest || isBelow(question.slice(1), path));
    // With a link to .git, a git command in the copy would change the user's repository.
    const entries: Entries = [...whole.entries].filter(
      ([path, entry]) => !/(^|\/)\.git$/.test(path) && (entry.kind !== "linked" || !entry.private || wasRead(path)),
    );
    const contentOf = ({ sha256 }: FileEntry): string => contents.pathOf(sha256);
    mkdirSync(dirname(target), { recursive: true });
    const scratch = mkdtempSync(join(dirname(target), ".restore-"));
    try {
      const layout = {
        snapshot: new Snapshot(entries),
        origin,
        atHome: true,
        isTraced: false,
        shared: new Map(),
        scratch,
        contentOf,
      };
      const tree = new Tree(scratch, layout);
      await tree.layOut();
      if (!existsSync(target)) renameSync(tree.root, target);
      else for (const name of readdirSync(tree.root)) renameSync(join(tree.root, name), join(target, name));
    } finally {
      await remove(scratch);
    }
    const changed = await new View({ snapshot: whole, origin, contentOf }).changes(reads);
    return {
      trial: id,
      command: store.provenance.commandOf(id),
      changed: changed.map((question) => question.slice(1) || "linked data"),
    };
  });
}
