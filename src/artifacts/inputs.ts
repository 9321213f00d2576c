// Checks on the files that a job names.
import { existsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { resolve, sep } from "node:path";
import { InputError } from "../support/errors.js";
import { digestOf } from "../support/hash.js";
import { TrialFailure } from "../task/failures.js";
import type { InputFile } from "../task/task.js";

/** The path of `name` under `folder`. A name that comes through the queue may not lead out of it. */
export function pathInside(folder: string, name: string): string {
  const path = resolve(folder, name);
  if (!`${path}${sep}`.startsWith(resolve(folder) + sep)) {
    throw new TrialFailure(`the path "${name}" leads out of the trial's folder`);
  }
  return path;
}

/** Whether the file at `path` has the input's content. */
export async function hasContent(path: string, input: Pick<InputFile, "bytes" | "sha256">): Promise<boolean> {
  const stats = existsSync(path) ? statSync(path) : undefined;
  return (
    stats?.isFile() === true && stats.size === input.bytes && (await digestOf(path).catch(() => "")) === input.sha256
  );
}

export function changedInput(input: InputFile): TrialFailure {
  return new TrialFailure(`${input.path} has changed since this trial was planned. Run the sweep again to use it.`);
}

/** `send` gives the hash of what it has read. */
export async function sendInput(
  { path, sha256 }: InputFile,
  send: (descriptor: number) => Promise<string>,
): Promise<void> {
  const changed = new InputError(`${path} has changed since the sweep was planned. Run the sweep again to use it.`);
  const file = await open(path).catch(() => Promise.reject(changed));
  if ((await send(file.fd).finally(() => file.close())) !== sha256) throw changed;
}
