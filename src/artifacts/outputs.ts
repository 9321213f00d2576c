// A finished trial's output, as the inputs of another.

import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { glob } from "tinyglobby";
import { digestOf } from "../support/hash.js";
import type { InputFile } from "../task/task.js";

/** The files in `folder`, named as if they lay in `under`. A folder that is missing has none. */
export async function outputAsInputs(folder: string, under: string): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const name of (await glob("**", { cwd: folder, dot: true })).sort()) {
    const path = resolve(folder, name);
    const { size, mode } = await stat(path);
    const executable = (mode & 0o111) !== 0;
    inputs.push({
      name: `${under}/${name}`,
      path,
      sha256: await digestOf(path),
      bytes: size,
      ...(executable && { executable }),
    });
  }
  return inputs;
}
