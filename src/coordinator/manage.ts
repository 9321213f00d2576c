// Reading and tidying a sweep folder: `best`, `importance`, `list`, `delete` and `gc`, for the commands and the library.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Shares } from "../report/importance.js";
import { type Best, bestAmong } from "../scoring/best.js";
import { type Selection, select } from "../scoring/selection.js";
import { studyOf } from "../scoring/study.js";
import type { SweepRecord } from "../store/records.js";
import { isEmpty, planCollection, planDeletion, type Removal, remove } from "../store/removal.js";
import type { SweepStatus } from "../store/status.js";
import { DEFAULT_DIR, type Store, withStore } from "../store/store.js";

export interface ReadOptions {
  /** Default: `.sweep`. */
  dir?: string;
}

export interface ResultOptions extends ReadOptions {
  /** An older version, as `sweep history` numbers them. */
  at?: number;
}

export interface BestConfiguration extends Best {
  /** The absolute paths of those trials' output folders that are here. */
  outputs: string[];
}

export type ListedSweep = Pick<SweepStatus, "sweep" | "state" | "trials"> & {
  experiments: string[];
  command: SweepRecord["command"];
};

export interface RemoveOptions extends ReadOptions {
  /** Is shown what would go, and says whether it should. Without it, nothing is asked. */
  confirm?(removal: Removal): boolean | Promise<boolean>;
}

export interface RemovalResult extends Removal {
  /** False if there was nothing to remove, or `confirm` said no. */
  removed: boolean;
}

/** Each experiment's ranking, and its winners. */
export function choicesIn(
  store: Store,
  name?: string,
  at?: number,
): { selection: Selection; winners: BestConfiguration[] }[] {
  return [...studyOf(store.results(name, { curves: false, at })).values()].map((experiment) => {
    const selection = select(experiment);
    const winners = bestAmong(selection).map((best) => {
      return { ...best, outputs: best.trials.map((id) => resolve(store.modelFolder(id))).filter(existsSync) };
    });
    return { selection, winners };
  });
}

export function bestIn(store: Store, name?: string, at?: number): BestConfiguration[] {
  return choicesIn(store, name, at).flatMap(({ winners }) => winners);
}

/** What `sweep best --json` prints. Without a name, the latest sweep. */
export function readBest(name?: string, { dir = DEFAULT_DIR, at }: ResultOptions = {}): Promise<BestConfiguration[]> {
  return withStore(dir, { readOnly: true }, (store) => bestIn(store, name, at));
}

/** What `sweep importance --json` prints. Without a name, the latest sweep. */
export async function readImportance(
  name?: string,
  { dir = DEFAULT_DIR, at }: ResultOptions = {},
): Promise<Record<string, Shares>> {
  const { importanceOf } = await import("../report/importance.js");
  return withStore(dir, { readOnly: true }, (store) => importanceOf(store.results(name, { curves: false, at })));
}

/** What `sweep list --json` prints: the latest sweep first. */
export function listSweeps({ dir = DEFAULT_DIR }: ReadOptions = {}): Promise<ListedSweep[]> {
  return withStore(dir, { readOnly: true }, (store) =>
    store.sweepNames().map((name) => {
      const { sweep, state, trials, experiments } = store.status(name);
      return {
        sweep,
        state,
        trials,
        experiments: experiments.map((each) => each.name),
        command: store.sweeps.get(name).command,
      };
    }),
  );
}

async function removing(
  plan: (store: Store) => Removal,
  { dir = DEFAULT_DIR, confirm }: RemoveOptions,
): Promise<RemovalResult> {
  const removal = await withStore(dir, { readOnly: true }, (store) => store.database.read(() => plan(store)));
  const removed = !isEmpty(removal) && ((await confirm?.(removal)) ?? true);
  if (removed) await withStore(dir, {}, (store) => remove(store, removal, () => plan(store)));
  return { ...removal, removed };
}

/** `names` are sweeps, or trials, or one sweep and the trials that it should lose. What another sweep has stays. */
export function deleteResults(names: string[], options: RemoveOptions = {}): Promise<RemovalResult> {
  return removing((store) => planDeletion(store, names), options);
}

/** Frees the trials that no sweep has. With `all`, also those that only an earlier run of a search had. */
export function collectGarbage({
  all = false,
  ...options
}: RemoveOptions & { all?: boolean } = {}): Promise<RemovalResult> {
  return removing((store) => planCollection(store, all), options);
}
