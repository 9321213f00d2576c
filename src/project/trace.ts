// Turns the log that the tracer in native/ wrote into the questions that a trial asked, and the paths that it wrote.

import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { groupBy } from "../support/collections.js";
import { pacer } from "../support/files/listing.js";
import { ancestorsOf, endingOf, fromDisk, isCode, look, nameOf, parentOf, within } from "./names.js";
import { ASK, LOGGERS_FOLDERS } from "./reads.js";

/** In a trial's folder. */
export const TRACE_FILE = "trace";
const SHORT_LOG_BYTES = 2 ** 16;
/** More reads of data than this in one folder become one question about the whole folder. */
const MOST_READS_IN_FOLDER = 1000;
/** A folder that is named after the time of day is never there beforehand. */
const DATED = /\d{6}|\d\d-\d\d-\d\d/;
const BYTECODE = /(^|\/)__pycache__(\/|$)/;

/** A path as the log has it, as a path from the project's root. Undefined for what belongs to the machine. */
export type Naming = (logged: string) => string | undefined;

export interface Places {
  /** Whether the trial reached the real file, and not a copy of its own. */
  isLoose(path: string): boolean;
  isShared(path: string): boolean;
  /** Whether a folder may stand for the files that were read in it. */
  isWhole(folder: string): boolean;
}

export class Trace {
  /** Whether some process ran unseen. */
  isBlind = true;
  readonly written = new Set<string>();
  /** Those that it made or tried to make. */
  readonly folders = new Set<string>();
  /** What the worker laid over the project, because other trials had downloaded it. */
  readonly lent = new Set<string>();
  /** Linked data that had changed since the snapshot when the trial opened it. */
  readonly changed = new Set<string>();
  /** What it read outside the project, and that had been written since the attempt began. */
  readonly recent = new Set<string>();
  /** Private files that it tried to read on a remote worker. */
  readonly withheld = new Set<string>();
  /** The folders of the installed packages that it loaded. */
  readonly packages = new Set<string>();
  /** What it read before it opened it for writing, as a program does that only reads a database. */
  readonly rewritten = new Set<string>();
  /** What it made anew more than once, and what it read after making it. */
  readonly resaved = new Set<string>();
  readonly readBack = new Set<string>();
  private readonly asked = new Set<string>();
  /** Those whose content is the trial's own. */
  private readonly replaced = new Set<string>();
  private readonly listings = new Map<string, number>();
  private readonly modules = new Map<string, Set<string>>();

  /** A log that is missing, or that no process began, saw nothing. */
  static async read(file: string, naming: Naming): Promise<Trace> {
    const [trace, pace] = [new Trace(), pacer()];
    const size = look(file)?.size ?? 0;
    const log = size === 0 ? Buffer.alloc(0) : size <= SHORT_LOG_BYTES ? readFileSync(file) : await readFile(file);
    let hasUnseen = false;
    for (let start = 0, end = log.indexOf(0); end > 0; start = end + 1, end = log.indexOf(0, start)) {
      const [event, logged] = [String.fromCharCode(log[start]), fromDisk(log.subarray(start + 1, end))];
      if (event === "b") hasUnseen = true;
      else if (event === "S") trace.isBlind = false;
      else if (event === "p") trace.packages.add(logged);
      else trace.take(event, naming(logged));
      await pace();
    }
    trace.isBlind ||= hasUnseen;
    return trace;
  }

  /** Whether the trial asked for this path, or for a folder above it, before it made its own. */
  lookedFor(path: string): boolean {
    return [path, ...ancestorsOf(path)].some((each) => this.asked.has(ASK.presence + each) || this.rewritten.has(each));
  }

  /** Whether the trial wrote this file from its start, without having read it. */
  isFresh(path: string): boolean {
    return this.replaced.has(path) && !this.rewritten.has(path);
  }

  isLent(path: string): boolean {
    return this.lent.size > 0 && [path, ...ancestorsOf(path)].some((each) => this.lent.has(each));
  }

  questions({ isLoose, isShared, isWhole }: Places): string[] {
    const isOwn = (path: string): boolean =>
      ancestorsOf(path).some((each) => this.folders.has(each) && DATED.test(nameOf(each)));
    const filled = groupBy([...this.written, ...this.folders], parentOf);
    const listed = [...this.listings].flatMap(([path, count]) => {
      const own = isLoose(path) && filled.get(path);
      if (count <= 0 || (own && (isShared(path) || this.folders.has(path)))) return [];
      if (!own) return ASK.listing + path;
      return `${ASK.others}${path}/*${[...new Set(own.map(endingOf))].sort().join("*")}`;
    });
    const kept = [...this.asked, ...listed].filter((question) => {
      const [kind, path] = [question[0], question.slice(1)];
      if (BYTECODE.test(path) || isOwn(path) || this.isLent(path)) return false;
      if (kind !== ASK.code && this.asked.has(ASK.code + path)) return false;
      if (isLoose(path)) {
        // Out there, a file that the trial writes is its log or its lock. In a shared folder it may be a download.
        if (this.rewritten.has(path)) return kind === ASK.content && !this.replaced.has(path);
        return kind !== ASK.presence && (isShared(path) || !this.written.has(path));
      }
      if (kind === ASK.content || kind === ASK.code) return true;
      if (LOGGERS_FOLDERS.test(path) && (path.includes("wandb") || !path.includes("."))) return false;
      return kind !== ASK.presence || !(this.folders.has(path) || this.asked.has(ASK.content + path));
    });
    const modules = [...this.modules].map(
      ([folder, names]) => ASK.modules + within(folder, [...names].sort().join(" ")),
    );
    return [...gathered(kept, isWhole), ...modules].sort();
  }

  private take(event: string, path: string | undefined): void {
    if (path === undefined) return;
    const { asked, listings, modules, replaced, written } = this;
    if ((event === "r" || event === "R") && written.has(path)) this.readBack.add(path);
    if (event === "W" || (event === "w" && replaced.has(path))) this.resaved.add(path);
    if (event === "R" || event === "W") return;
    if (event === "w" || event === "a") {
      if (asked.has(ASK.content + path) && !written.has(path)) this.rewritten.add(path);
      written.add(path);
      if (event === "w") replaced.add(path);
    } else if (event === "d") this.folders.add(path);
    else if (event === "o") this.lent.add(path);
    else if (event === "c") this.changed.add(path);
    else if (event === "n") this.recent.add(path);
    else if (event === "h") this.withheld.add(path);
    // The hook in python/ names the listings, the modules and the sources of Python's imports.
    else if (event === "l" || event === "i") listings.set(path, (listings.get(path) ?? 0) + (event === "l" ? 1 : -1));
    else if (event === "m") modules.set(parentOf(path), (modules.get(parentOf(path)) ?? new Set()).add(nameOf(path)));
    else if (event === "y") asked.add((path.endsWith(".py") ? ASK.code : ASK.content) + path);
    // What it reads back is its own, unless it made that only because the project lacked it.
    else if (!replaced.has(path) || (event === ASK.content && this.lookedFor(path))) asked.add(event + path);
  }
}

/** The deepest folders with many reads of data stand for those reads. */
function gathered(questions: string[], isWhole: (folder: string) => boolean): string[] {
  if (questions.length <= MOST_READS_IN_FOLDER) return questions;
  const byFolder = new Map<string, string[]>();
  const kept: string[] = [];
  for (const question of questions) {
    const folder = parentOf(question.slice(1));
    if (isCode(question) || !folder) kept.push(question);
    else byFolder.get(folder)?.push(question) ?? byFolder.set(folder, [question]);
  }
  const depthOf = (folder: string): number => folder.split("/").length;
  const trees = new Set<string>();
  for (
    let depth = [...byFolder.keys()].reduce((most, folder) => Math.max(most, depthOf(folder)), 0);
    depth > 0;
    depth--
  ) {
    for (const [folder, asked] of [...byFolder].filter(([each]) => depthOf(each) === depth)) {
      const into = parentOf(folder) ? (byFolder.get(parentOf(folder)) ?? []) : kept;
      if (into !== kept) byFolder.set(parentOf(folder), into);
      if (asked.length > MOST_READS_IN_FOLDER && isWhole(folder)) trees.add(folder);
      else for (const question of asked) into.push(question);
    }
  }
  const isCovered = (path: string): boolean => ancestorsOf(path).some((folder) => trees.has(folder));
  return [...kept, ...[...trees].flatMap((folder) => (isCovered(folder) ? [] : [ASK.tree + folder]))];
}
