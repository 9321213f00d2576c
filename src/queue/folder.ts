// What a queue keeps in the sweep folder.
import { appendFileSync, existsSync, lstatSync, mkdirSync, renameSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { FOLDER_GONE, InputError, messageOf } from "../support/errors.js";
import { explainDiskError } from "../support/files/disk.js";
import { entriesOf } from "../support/files/listing.js";
import { TrialFailure } from "../task/failures.js";

function inodeOf(path: string): number | undefined {
  try {
    return statSync(path).ino;
  } catch {
    return undefined;
  }
}

type Part = "logs" | "models" | "work";

/** The folder itself is never made here. Results written to a new one would have no database to belong to. */
export class SweepFolder {
  readonly path: string;
  private readonly inode?: number;

  constructor(dir: string) {
    this.path = resolve(dir);
    this.inode = inodeOf(this.path);
  }

  /** Throws if the folder has been deleted or moved, even if another now stands in its place. */
  check(): void {
    if (this.inode !== undefined && inodeOf(this.path) === this.inode) return;
    throw new InputError(FOLDER_GONE, { file: this.path });
  }

  /** Why the queue cannot go on, in the user's terms. */
  explain(error: unknown): unknown {
    try {
      this.check();
    } catch (gone) {
      return gone;
    }
    return explainDiskError(error, this.path);
  }

  make(part: Part): void {
    this.check();
    const path = join(this.path, part);
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) mkdirSync(path, { recursive: true });
  }

  /** The path of a trial's entry in one of the folder's parts. An id that came through Redis may not lead elsewhere. */
  trialPath(part: Part, trial: string, ending = ""): string {
    return join(this.path, part, encodeURIComponent(trial).replace(/^\./, "%2E") + ending);
  }

  appendLog(trial: string, text: string): void {
    this.make("logs");
    appendFileSync(this.trialPath("logs", trial, ".log"), text);
  }

  /**
   * Moves `output`, which must be on the same file system, to `models/TRIAL/`, unless it is empty. A model that is there
   * stays, since another coordinator has fetched the same one and may be using it.
   */
  async keepModel(trial: string, output: string): Promise<void> {
    if (!(await hasOutput(output))) return;
    this.make("models");
    try {
      renameSync(output, this.trialPath("models", trial));
    } catch (error) {
      if (!["ENOTEMPTY", "EEXIST"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }

  /** For a trial that is about to run: a kill may have left the model of an outcome that was never stored. */
  async forgetModel(trial: string): Promise<void> {
    const model = this.trialPath("models", trial);
    if (existsSync(model)) await rm(model, { recursive: true, force: true });
  }
}

/** The trial had this folder to itself, so whatever is wrong with it is the trial's doing. */
export async function hasOutput(output: string): Promise<boolean> {
  try {
    if (lstatSync(output, { throwIfNoEntry: false })?.isDirectory() === false)
      throw new Error("it is no longer a folder");
    return (await entriesOf(output)).length > 0;
  } catch (error) {
    throw new TrialFailure(`the trial's output folder cannot be read: ${messageOf(error)}`);
  }
}
