// What a trial left behind: its log and its output files.
import { closeSync, createReadStream, existsSync, fstatSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { extname, join, relative, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { Store } from "../store/store.js";
import { own } from "../support/collections.js";
import { InputError } from "../support/errors.js";
import type { OutputFile } from "./api.js";
import type { Content } from "./content.js";

const LOG_TAIL_BYTES = 128 * 1024;
const MOST_TEXT_BYTES = 64 * 1024;

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
  ".svg": "image/svg+xml",
};
const TEXT_ENDINGS = [".txt", ".md", ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".log", ".tex"];

/** A progress bar writes its line again and again, and a terminal shows the last. */
function asOnTerminal(text: string): string {
  const lastState = (line: string): string => line.split(/[\r\b]+/).findLast((state) => state.trim() !== "") ?? "";
  return stripVTControlCharacters(text).split("\n").map(lastState).join("\n");
}

export function logTail(store: Store, trial: string): string {
  const { id } = store.trial(trial);
  if (!existsSync(store.logFile(id))) return "";
  const file = openSync(store.logFile(id), "r");
  try {
    const start = Math.max(0, fstatSync(file).size - LOG_TAIL_BYTES);
    const bytes = Buffer.alloc(LOG_TAIL_BYTES);
    const text = bytes.toString("utf8", 0, readSync(file, bytes, 0, bytes.length, start));
    const opening = start > 0 ? `[The end of the log. sweep logs ${id} prints all of it.]\n` : "";
    return opening + asOnTerminal(text);
  } finally {
    closeSync(file);
  }
}

/** Links are passed over, since they may lead out of the folder. */
function filesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.isDirectory() ? filesUnder(path) : entry.isFile() ? path : [];
  });
}

export function outputFiles(store: Store, trial: string): OutputFile[] {
  const folder = store.modelFolder(store.trial(trial).id);
  return (existsSync(folder) ? filesUnder(folder) : []).sort().map((file) => {
    const [ending, bytes] = [extname(file).toLowerCase(), statSync(file).size];
    const isText = TEXT_ENDINGS.includes(ending) && bytes <= MOST_TEXT_BYTES;
    const kind = own(IMAGE_TYPES, ending) ? "image" : isText ? "text" : "other";
    return { path: relative(folder, file).replaceAll(sep, "/"), bytes, kind };
  });
}

/** Only what `outputFiles` lists. No type that a browser would run as a page is given. */
export function outputFile(store: Store, trial: string, path: string): Content {
  const file = outputFiles(store, trial).find((each) => each.path === path);
  if (!file) throw new InputError(`the trial ${trial} has no file "${path}".`);
  const types = {
    image: IMAGE_TYPES[extname(path).toLowerCase()],
    text: "text/plain",
    other: "application/octet-stream",
  };
  const whole = join(store.modelFolder(store.trial(trial).id), file.path);
  return { type: types[file.kind], body: () => createReadStream(whole) };
}
