// Which files a path stands for.
import { existsSync, statSync } from "node:fs";
import { basename, isAbsolute, join, sep } from "node:path";
import { globSync, isDynamicPattern } from "tinyglobby";
import { InputError } from "../../support/errors.js";
import type { Split } from "./document.js";

/** Notes, editors' backups, and OntoNotes' skeletons, which have no words. */
const NEVER_CORPUS = /^(readme|licen[cs]e|copying|attribution|citation|changelog)(\.\w+)?$|\.(md|bak|orig)$|~$|_skel$/i;
const ONTONOTES_LAYER = /(?:v\d+_)?(gold|auto)_conll(?:\.gz)?$/;

const SPLIT_NAMES = new Map<string, Split>([
  ["train", "train"],
  ["training", "train"],
  ["dev", "dev"],
  ["development", "dev"],
  ["valid", "dev"],
  ["validation", "dev"],
  ["test", "test"],
]);

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

/** OntoNotes has each document twice, with gold and with automatic parses. The chains are the same. */
function withoutAutoTwins(files: string[]): string[] {
  const layerOf = (file: string): string | undefined => ONTONOTES_LAYER.exec(file)?.[1];
  const documentOf = (file: string): string => file.replace(ONTONOTES_LAYER, "");
  const gold = new Set(files.filter((file) => layerOf(file) === "gold").map(documentOf));
  return files.filter((file) => layerOf(file) !== "auto" || !gold.has(documentOf(file)));
}

function glob(pattern: string, folder?: string): string[] {
  return globSync(pattern, { cwd: folder, absolute: isAbsolute(pattern), ignore: ["**/__MACOSX"] })
    .filter((file) => !NEVER_CORPUS.test(basename(file)))
    .sort()
    .map((file) => join(folder ?? "", file));
}

function expand(path: string): string[] {
  if (isFolder(path)) return glob("**", path);
  if (existsSync(path)) return [path];
  const files = path !== "" && isDynamicPattern(path) ? glob(path) : [];
  if (files.length === 0) throw new InputError("no such file or folder. Check the path.", { file: path });
  return files;
}

/** A file itself, or in order the files of a folder tree or a glob, less hidden ones and those of no corpus. */
export function listFiles(...paths: string[]): string[] {
  return withoutAutoTwins([...new Set(paths.flatMap(expand))]);
}

/** By the outermost folder named for a split, or else by a word in the file's name, as in "en_gum-dev.conllu". */
export function splitOf(relativePath: string): Split | undefined {
  const parts = relativePath.toLowerCase().split(sep);
  const names = [...parts.slice(0, -1), ...parts[parts.length - 1].split(/[^a-z]+/).reverse()];
  return names.map((name) => SPLIT_NAMES.get(name)).find(Boolean);
}
