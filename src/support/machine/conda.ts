import { rmSync } from "node:fs";
import { findProgram, runProgram } from "./programs.js";

export function findConda(): string | undefined {
  return findProgram("micromamba", "mamba", "conda");
}

/** Makes a new environment at `prefix` from conda-forge alone, in place of whatever an interrupted attempt left. */
export async function installFromCondaForge(prefix: string, packages: string[]): Promise<void> {
  const conda = findConda();
  if (!conda) throw new Error("none of micromamba, mamba and conda is on the PATH");
  rmSync(prefix, { recursive: true, force: true });
  await runProgram(conda, [
    "create",
    "-y",
    "-q",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    ...packages,
  ]);
}
