// Which files a command depends on, and where each lies in a remote worker's scratch folder.
import { closeSync, lstatSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, posix, relative, resolve } from "node:path";
import { globSync, isDynamicPattern } from "tinyglobby";
import { InputError, type Location } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { digestOf } from "../../support/hash.js";
import { findProgram } from "../../support/machine/programs.js";
import type { InputFile } from "../task.js";
import { isFile } from "./imports.js";

/** What running a program, or the sweep itself, leaves in a folder. It would change the trial's id at every run. */
const LITTER = [
  "**/__pycache__/**",
  "**/.git/**",
  "**/.sweep/**",
  "**/.DS_Store",
  "**/.ipynb_checkpoints/**",
  "**/wandb/{offline-run-*,latest-run}/**",
  "**/wandb/debug*.log",
];
/** What a sweep folder of another name than `.sweep` holds. */
const OURS = /^(results\.sqlite|(logs|models|runs|work)\/)/;
const SOURCES =
  "**/{Makefile,Snakefile,*.{py,ipynb,js,cjs,mjs,ts,sh,bash,R,r,jl,rb,pl,lua,m,c,cc,cpp,cu,h,rs,go,java,scala,yaml,yml,toml,jsonnet,gin}}";
const LARGEST_SEARCHED = 64 * 2 ** 20;
const NATIVE_PROGRAM = ["7f454c46", "cffaedfe", "cafebabe"];
/** In a scratch folder: what stands for each folder between it and the sweep file's, and for the file system's root. */
const LEVEL = "_";
const ROOT = "_root";

export interface Dependency {
  path: string;
  /** Reached by an absolute path outside the sweep file's folder, so that it does not move when that folder does. */
  fixed: boolean;
}

export function dependencyOn(path: string, writtenAbsolute: boolean, directory: string): Dependency {
  return { path, fixed: writtenAbsolute && relative(directory, path).startsWith("../") };
}

/** An interpreter such as /usr/bin/python3 or .venv/bin/python belongs to the machine, and works only where it lies. */
function isInstalledProgram(path: string, written: string): boolean {
  if (!(statSync(path).mode & 0o111) || !(isAbsolute(written) || lstatSync(path).isSymbolicLink())) return false;
  const head = Buffer.alloc(4);
  const descriptor = openSync(path, "r");
  readSync(descriptor, head);
  closeSync(descriptor);
  return NATIVE_PROGRAM.includes(head.toString("hex"));
}

/** The file that an argument names, if it does. */
export function namedFile(text: string, directory: string): Dependency | undefined {
  const path = resolve(directory, text);
  if (/^\/(dev|proc|sys)\//.test(path) || !isFile(path) || isInstalledProgram(path, text)) return undefined;
  return dependencyOn(path, isAbsolute(text), directory);
}

/** Whether the project's code has this text, or a file or a program that the command names. */
export function mentions(pattern: RegExp, project: string, command: string[], directory: string): boolean {
  const named = command.map((word) => (/^[\w.-]+$/.test(word) && findProgram(word)) || resolve(directory, word));
  const has = (path: string): boolean =>
    isFile(path) && statSync(path).size <= LARGEST_SEARCHED && pattern.test(readFileSync(path, "latin1"));
  const ignore = ["**/node_modules/**", "**/site-packages/**"];
  return (
    named.some(has) || globSync(SOURCES, { cwd: project, absolute: true, ignore, followSymbolicLinks: false }).some(has)
  );
}

/** The files that an entry of `inputs:` stands for. */
export function listedFiles(entry: string, directory: string, location: Location): Dependency[] {
  const path = resolveUserPath(entry, directory);
  const options = { absolute: true, dot: true, ignore: LITTER };
  let paths: string[] = [];
  if (isFile(path)) paths = [path];
  else if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) paths = globSync("**", { ...options, cwd: path });
  else if (isDynamicPattern(entry)) paths = globSync(entry[0] === "~" ? path : entry, { ...options, cwd: directory });
  const sweepFolders = paths.filter((file) => basename(file) === "results.sqlite" && file !== path).map(dirname);
  const isOurs = (file: string): boolean => sweepFolders.some((folder) => OURS.test(relative(folder, file)));
  paths = paths.filter((file) => !isOurs(file));
  if (paths.length === 0) {
    throw new InputError(
      `inputs: "${entry}" matches no file. Paths start from the sweep file, in ${directory}.`,
      location,
    );
  }
  return paths.map((file) => dependencyOn(file, /^[/~]/.test(entry), directory));
}

/** The place of the sweep file's folder in a scratch folder, which leaves room above it for every `../` path. */
export function subfolderFor(dependencies: Dependency[], directory: string): string {
  const levels = dependencies.reduce((most, { path, fixed }) => {
    const ups = relative(directory, path).split("/").lastIndexOf("..") + 1;
    return fixed ? most : Math.max(most, ups);
  }, 0);
  return join(".", ...Array<string>(levels).fill(LEVEL));
}

/** Hashes the files, and names each by its place in a scratch folder. */
export async function inputsFor(files: Dependency[], directory: string, subfolder: string): Promise<InputFile[]> {
  const paths = new Map(files.map((file) => [scratchName(file, directory, subfolder), file.path]));
  const inputs: InputFile[] = [];
  for (const [name, path] of [...paths].sort(([a], [b]) => (a < b ? -1 : 1))) inputs.push(await inputAt(path, name));
  return inputs;
}

export async function inputAt(path: string, name: string): Promise<InputFile> {
  const { size, mode } = statSync(path);
  return { name, path, sha256: await digestOf(path), bytes: size, executable: (mode & 0o111) !== 0 };
}

export function scratchName({ path, fixed }: Dependency, directory: string, subfolder: string): string {
  return fixed ? posix.join(ROOT, path) : posix.join(subfolder, relative(directory, path));
}
