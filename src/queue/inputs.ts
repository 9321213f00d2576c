// Checks on the files that a job names.
import { existsSync, statSync } from "node:fs";
import { resolve, sep } from "node:path";
import { digestOf } from "../support/hash.js";
import type { InputFile } from "../task/task.js";
import { TrialFailure } from "./claim.js";

/** The path of `name` under `folder`. A name that comes through the queue may not lead out of it. */
export function pathInside(folder: string, name: string): string {
  const path = resolve(folder, name);
  if (!`${path}${sep}`.startsWith(resolve(folder) + sep)) {
    throw new TrialFailure(`the path "${name}" leads out of the trial's folder`);
  }
  return path;
}

/** Whether the file at `path` has the input's content. */
export async function hasContent(path: string, input: InputFile): Promise<boolean> {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return (
    stats?.isFile() === true && stats.size === input.bytes && (await digestOf(path).catch(() => "")) === input.sha256
  );
}

export function changedInput(input: InputFile): TrialFailure {
  return new TrialFailure(`${input.path} has changed since this trial was planned. Run the sweep again to use it.`);
}
