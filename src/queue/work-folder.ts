// What an unfinished trial has in `work/TRIAL/` of the sweep folder: its checkpoint, its output so far, and a journal of
// its progress. Either queue carries on from there, however the trial was paused or its run was ended.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Step } from "../task/protocol.js";
import type { Progress } from "./claim.js";
import type { TrialOutcome } from "./queue.js";

export const JOURNAL = "journal.v1.jsonl";
/** The output goes along with the checkpoint, since a program may keep its best model so far there. */
export const SAVED_PARTS = ["checkpoint", "output"];
/** Where those parts stand among the inputs of a job that takes them to another machine. */
export const RESUMED_FOLDER = ".sweep-resumed";

/** `outcome` is that of a completed trial, which the store may not have yet. */
export type JournalEntry = Partial<Omit<Progress, "steps">> & { step?: Step; outcome?: TrialOutcome };

export function readJournal(folder: string): Progress & Pick<JournalEntry, "outcome"> {
  const path = join(folder, JOURNAL);
  const progress: Progress = { attempts: 0, crashes: 0, failures: [], deaths: 0, seconds: 0, steps: [] };
  for (const line of existsSync(path) ? readFileSync(path, "utf8").split("\n") : []) {
    try {
      const { step, ...counts }: JournalEntry = JSON.parse(line);
      Object.assign(progress, counts);
      if (step) progress.steps.push(step);
    } catch {
      // A line that a kill or a full disk cut short.
    }
  }
  return progress;
}

export function appendToJournal(folder: string, entries: JournalEntry[]): void {
  appendFileSync(join(folder, JOURNAL), entries.map((entry) => `\n${JSON.stringify(entry)}`).join(""));
}
