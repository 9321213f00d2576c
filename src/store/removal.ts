// What `sweep delete` and `sweep gc` would remove, and the removing. Nothing that another sweep has is ever among it.
import { existsSync, lstatSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Contents, FETCHED_FOLDER, SNAPSHOTS_FOLDER } from "../project/snapshot.js";
import { InputError } from "../support/errors.js";
import { idOf } from "./results.js";
import type { Tables } from "./tables.js";

export interface Removal {
  /** Removed whole, with their searches' history. */
  sweeps: string[];
  /** Trials that leave a sweep which itself stays. */
  members: { sweep: string; trial: string }[];
  /** Trials whose results, logs and outputs go. */
  trials: string[];
  /** Trials that were named, or that a named sweep has, and that stay for another sweep. */
  shared: string[];
  /** Relative to the sweep folder. */
  files: string[];
  bytes: number;
}

/** The tables by which a sweep has a trial: now, in a search's history, or in an earlier version. */
const HOLDERS = ["members", "history", "version_members"];

/** The sweep folder's parts that have an entry for each trial, and the ending of such an entry. */
const PARTS = { models: "", logs: ".log", work: "" };

/** A sweep folder may hold the user's own files too. Ours are named after a trial, or are a worker's scratch folder. */
const OURS = /^([\da-f]{16}(\.[\w.-]+)?|scratch-[\da-f-]{36})$/;

const EMPTY_VERSIONS = `SELECT sweep, version FROM versions WHERE record IS NOT NULL
  AND (sweep, version) NOT IN (SELECT sweep, version FROM version_members)`;

function sizeOf(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return readdirSync(path).reduce((sum, name) => sum + sizeOf(join(path, name)), 0);
}

function withFiles(store: Tables, removal: Omit<Removal, "files" | "bytes">, strays: string[] = []): Removal {
  const own = removal.trials.flatMap((id) => Object.entries(PARTS).map(([part, ending]) => join(part, id + ending)));
  const files = [...own.filter((file) => existsSync(join(store.dir, file))), ...strays];
  return { ...removal, files, bytes: files.reduce((sum, file) => sum + sizeOf(join(store.dir, file)), 0) };
}

function column(store: Tables, query: string, ...values: unknown[]): string[] {
  return store.database
    .sql<string>(query)
    .pluck()
    .all(...values);
}

function usersOf(store: Tables, trial: string): string[] {
  return column(store, HOLDERS.map((table) => `SELECT sweep FROM ${table} WHERE trial = @trial`).join(" UNION "), {
    trial,
  });
}

function refuseBusy(store: Tables, sweeps?: string[]): void {
  const run = store.runs.list().find(({ sweep }) => sweeps?.includes(sweep) ?? true);
  if (!run) return;
  const state = run.alive ? `is running in process ${run.pid}` : "has trials in Redis";
  throw new InputError(`${run.sweep} ${state}. Let it end, or stop it with \`sweep cancel\`, and try again.`);
}

function trialNamed(store: Tables, name: string): string {
  // A name that cannot start an id was meant for a sweep, and gets that error with its suggestion.
  if (!/^[\da-f]+(…|\.\.\.)?$/.test(name)) store.sweeps.get(name);
  return idOf(store, name);
}

/** `names` are sweeps, or trials. One sweep followed by trials takes those trials out of that sweep alone. */
export function planDeletion(store: Tables, names: string[]): Removal {
  const sweeps = [...new Set(names.filter((name) => store.sweeps.find(name)))];
  const ids = [...new Set(names.filter((name) => !sweeps.includes(name)).map((name) => trialNamed(store, name)))];
  if (ids.length > 0 && sweeps.length > 1)
    throw new InputError("name either sweeps, or one sweep and some of its trials.");
  const members = ids.flatMap((trial) => {
    const holders = [...new Set(store.sweeps.holders(trial).map(({ sweep }) => sweep))];
    if (sweeps.length === 1 && !holders.includes(sweeps[0]))
      throw new InputError(`${sweeps[0]} has no trial ${trial}.`);
    if (sweeps.length === 0 && holders.length > 1) {
      throw new InputError(
        `trial ${trial} belongs to ${holders.join(" and ")}. Name the sweep that should lose it first.`,
      );
    }
    const [sweep] = [...sweeps, ...holders, ...usersOf(store, trial)];
    return sweep === undefined ? [] : [{ sweep, trial }];
  });
  const leaving = ids.length > 0 ? members.map(({ sweep }) => sweep) : sweeps;
  refuseBusy(store, leaving);
  const ofSweep = (sweep: string): string[] =>
    column(store, HOLDERS.map((table) => `SELECT trial FROM ${table} WHERE sweep = @sweep`).join(" UNION "), { sweep });
  const leavers = new Map(members.map(({ trial, sweep }) => [trial, [sweep]]));
  const isShared = (trial: string): boolean =>
    usersOf(store, trial).some((sweep) => !(leavers.get(trial) ?? sweeps).includes(sweep));
  const candidates = ids.length > 0 ? ids : [...new Set(sweeps.flatMap(ofSweep))];
  const shared = new Set(candidates.filter(isShared));
  const trials = candidates.filter((trial) => !shared.has(trial));
  return withFiles(store, { sweeps: ids.length > 0 ? [] : sweeps, members, trials, shared: [...shared] });
}

/** The contents of snapshots that no trial which stays has run on, and what trials have downloaded. */
function unneededFiles(store: Tables, going: string[], all: boolean): string[] {
  const contents = new Contents(store.dir);
  const query = `SELECT snapshot FROM provenance WHERE trial NOT IN (SELECT value FROM json_each(@going))
    UNION SELECT ground ->> 'snapshot' FROM versions WHERE record IS NULL OR (sweep, version) IN
    (SELECT sweep, version FROM version_members WHERE trial NOT IN (SELECT value FROM json_each(@going)))`;
  const unneeded = new Set(contents.hashes());
  for (const id of column(store, query, { going: JSON.stringify(going) })) {
    unneeded.delete(id);
    for (const entry of contents.snapshot(id)?.entries.values() ?? [])
      if (entry.kind === "file") unneeded.delete(entry.sha256);
  }
  const fetched = join(store.dir, FETCHED_FOLDER);
  const downloads = all && existsSync(fetched) ? readdirSync(fetched).filter((name) => OURS.test(name)) : [];
  return [
    ...[...unneeded].map((name) => join(SNAPSHOTS_FOLDER, name)),
    ...downloads.map((name) => join(FETCHED_FOLDER, name)),
  ];
}

/** Without `all`, the trials of earlier versions, and those that a search can take up again, stay too. */
export function planCollection(store: Tables, all: boolean): Removal {
  refuseBusy(store);
  const unused = `SELECT id FROM trials WHERE id NOT IN (SELECT trial FROM members)
    AND (? OR id NOT IN (SELECT trial FROM history UNION SELECT trial FROM version_members))`;
  const trials = column(store, unused, Number(all));
  const going = new Set(trials);
  const strays = Object.entries(PARTS).flatMap(([part, ending]) => {
    const folder = join(store.dir, part);
    const isStray = (name: string): boolean => {
      const id = name.slice(0, name.length - ending.length);
      const state = store.trials.find(id)?.state;
      // A failed trial's checkpoint is kept for --retry-failed.
      return (
        OURS.test(name) &&
        name.endsWith(ending) &&
        !going.has(id) &&
        (state === undefined || (part === "work" && state === "completed"))
      );
    };
    return existsSync(folder)
      ? readdirSync(folder)
          .filter(isStray)
          .map((name) => join(part, name))
      : [];
  });
  return withFiles(store, { sweeps: [], members: [], trials, shared: [] }, [
    ...strays,
    ...unneededFiles(store, trials, all),
  ]);
}

export function isEmpty({ sweeps, members, trials, files }: Removal): boolean {
  return sweeps.length + members.length + trials.length + files.length === 0;
}

/**
 * `plan` is asked again under the write lock, since a run may have started while the user was deciding. The rows go
 * first: files that a kill leaves are `sweep gc`'s, whereas a result without its files would look whole.
 */
export function remove(store: Tables, agreed: Removal, plan: () => Removal): void {
  const run = (query: string, ...values: string[]): unknown => store.database.sql(query).run(...values);
  store.database.writeDurably(() => {
    if (JSON.stringify(plan()) !== JSON.stringify(agreed)) {
      throw new InputError("the sweep folder has changed meanwhile, so nothing was removed. Run the command again.");
    }
    for (const sweep of agreed.sweeps) {
      run("DELETE FROM sweeps WHERE name = ?", sweep);
      for (const table of [...HOLDERS, "versions"]) run(`DELETE FROM ${table} WHERE sweep = ?`, sweep);
    }
    for (const { sweep, trial } of agreed.members) {
      for (const table of HOLDERS) run(`DELETE FROM ${table} WHERE sweep = ? AND trial = ?`, sweep, trial);
    }
    for (const trial of agreed.trials) run("DELETE FROM version_members WHERE trial = ?", trial);
    store.trials.remove(agreed.trials);
    run(`DELETE FROM versions WHERE (sweep, version) IN (${EMPTY_VERSIONS})`);
    run(
      "DELETE FROM documents WHERE hash NOT IN (SELECT document FROM reads UNION SELECT packages FROM provenance WHERE packages IS NOT NULL)",
    );
  });
  for (const file of agreed.files) rmSync(join(store.dir, file), { recursive: true, force: true });
}
