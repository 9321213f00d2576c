// The folder that a trial starts in.
import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { type Claim, TrialFailure } from "../../src/queue/claim.js";
import { emptyFolder } from "../../src/queue/trial-folders.js";
import { digestOf } from "../../src/task/digests.js";
import type { Home, InputFile } from "../../src/task/task.js";

/** Larger inputs are linked. Smaller ones are copied, since interpreters look for modules beside a script's real path. */
const LARGEST_COPY = 4 * 2 ** 20;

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

/** A result is stored under its inputs' hashes, so a trial that reads them in place must find them as they were. */
export async function checkHome(home: Home, inputs: InputFile[]): Promise<void> {
  for (const input of inputs) {
    if (!home.mayChange.includes(input.name) && !(await hasContent(input.path, input))) throw changedInput(input);
  }
}

/** Lays out the inputs afresh in a scratch folder, and gives its path. */
export async function layOutInputs(claim: Claim): Promise<string> {
  const root = join(claim.folder, "inputs");
  mkdirSync(root, { recursive: true });
  emptyFolder(root);
  for (const input of claim.job.inputs) {
    const path = pathInside(root, input.name);
    const source = await claim.locate(input);
    mkdirSync(dirname(path), { recursive: true });
    if (input.bytes > LARGEST_COPY) {
      symlinkSync(resolve(source), path);
    } else {
      // Unlike copyFile, this lets ext4 put off allocating blocks, so a short trial's copy never reaches the disk.
      writeFileSync(path, readFileSync(source), { flag: "wx", mode: input.executable ? 0o755 : 0o644 });
    }
  }
  return root;
}
