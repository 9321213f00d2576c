// The folder that a trial starts in.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Claim } from "../../src/queue/claim.js";
import { changedInput, hasContent, pathInside } from "../../src/queue/inputs.js";
import { emptyFolder } from "../../src/queue/trial-folders.js";
import type { Home, InputFile } from "../../src/task/task.js";

/** Larger inputs are linked. Smaller ones are copied, since interpreters look for modules beside a script's real path. */
const LARGEST_COPY = 4 * 2 ** 20;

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
