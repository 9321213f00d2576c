// The state of the git repository that holds a sweep, which each of its trials records.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { runProgram } from "../support/machine/programs.js";
import type { GitState, InputFile } from "./task.js";

type Describe = (inputs: InputFile[]) => GitState | undefined;

function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}

/** A file that git does not track counts as a change only if the trial reads it, since runs leave many others. */
export async function readGit(directory: string): Promise<Describe> {
  const root = repositoryOf(realpathSync(directory));
  if (!root) return () => undefined;
  const args = ["--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=normal", "-z"];
  // Without git, or without a first commit, there is nothing to record.
  const entries = (await runProgram("git", args, { cwd: root }).catch(() => "")).split("\0");
  const commit = /^# branch\.oid ([\da-f]+)$/.exec(entries[0])?.[1];
  if (!commit) return () => undefined;
  const hasChanges = entries.some((entry) => /^[12u] /.test(entry));
  const untracked = new Set(
    entries.filter((entry) => entry.startsWith("? ")).map((entry) => resolve(root, entry.slice(2))),
  );
  const isUntracked = (path: string): boolean =>
    untracked.has(path) || (path !== dirname(path) && isUntracked(dirname(path)));
  const real = realpathSync(directory);
  const states = new WeakMap<InputFile[], GitState>();
  return (inputs) => {
    const dirty = (): boolean =>
      hasChanges || inputs.some(({ path }) => isUntracked(join(real, relative(directory, path))));
    if (!states.has(inputs)) states.set(inputs, { commit, dirty: dirty() });
    return states.get(inputs);
  };
}
