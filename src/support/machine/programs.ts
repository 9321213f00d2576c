import { spawn } from "node:child_process";
import { accessSync, constants, rmSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The path of the first of `names` that is on the PATH. */
export function findProgram(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

/** Runs a program without a shell and gives its standard output. A failure quotes the end of what it printed. */
export function runProgram(
  program: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    const printed = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) {
      child[stream].setEncoding("utf8").on("data", (text: string) => {
        printed[stream] += text;
      });
    }
    child.on("error", reject).on("close", (status, signal) => {
      const tail = (printed.stderr || printed.stdout).trim().slice(-1500);
      if (status === 0) resolve(printed.stdout);
      else reject(new Error(`${program} ended with ${signal ?? `status ${status}`}:\n${tail}`));
    });
  });
}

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
