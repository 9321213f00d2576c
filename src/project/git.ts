// What git knows of a project: where it starts, what is ignored, and how it stands to its last commit.
import { execFile } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { ancestorsOf, fromDisk, pathBelow } from "./names.js";

const MOST_NAMED_CHANGES = 100;

export interface GitState {
  commit: string;
  /** Whether the tree had changes that were not committed. */
  dirty: boolean;
  /** The first hundred files with such changes. `sweep restore` gives their content. */
  changed?: string[];
}

async function git(folder: string, ...args: string[]): Promise<string[]> {
  const options = { cwd: folder, encoding: "buffer", maxBuffer: 2 ** 30 } as const;
  const { stdout } = await promisify(execFile)("git", ["--no-optional-locks", ...args], options);
  return stdout
    .toString("latin1")
    .split("\0")
    .filter(Boolean)
    .map((line) => fromDisk(Buffer.from(line, "latin1")));
}

function workTreeOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : workTreeOf(dirname(folder));
}

/** The git work tree around a folder, or else the folder. One that git ignores is a project of its own. */
export async function projectAround(folder: string): Promise<string> {
  const root = workTreeOf(folder) ?? folder;
  if (root === folder) return root;
  return git(root, "check-ignore", "--quiet", folder).then(
    () => folder,
    () => root,
  );
}

/** Ignored files, and ignored folders without what is in them. Rejects if git cannot say. */
export async function ignoredIn(workTree: string): Promise<string[]> {
  const paths = await git(workTree, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory");
  return paths.map((path) => path.replace(/\/$/, ""));
}

/** Runs leave many files, so one that git does not track counts as a change only if it is among a trial's `files`. */
export async function readGit(folder: string): Promise<(files: string[]) => GitState | undefined> {
  const root = workTreeOf(realpathSync(folder));
  const args = ["status", "--porcelain=v2", "--branch", "--untracked-files=normal", "--no-renames", "-z"];
  // Without git, or without a first commit, there is nothing to record.
  const lines = root ? await git(root, ...args).catch(() => []) : [];
  const commit = /^# branch\.oid ([\da-f]+)$/.exec(lines[0] ?? "")?.[1];
  if (!root || !commit) return () => undefined;
  const edited = lines.flatMap((line) => /^(?:1(?: \S+){7}|u(?: \S+){9}) (.*)$/s.exec(line)?.[1] ?? []);
  const untracked = new Set(lines.flatMap((line) => /^\? (.*?)\/?$/s.exec(line)?.[1] ?? []));
  const isUntracked = (path: string): boolean => [path, ...ancestorsOf(path)].some((each) => untracked.has(each));
  return (files) => {
    const added = files.flatMap((file) => pathBelow(file, root) ?? []).filter(isUntracked);
    const changed = [...new Set([...edited, ...added])].sort().slice(0, MOST_NAMED_CHANGES);
    return changed.length > 0 ? { commit, dirty: true, changed } : { commit, dirty: false };
  };
}
