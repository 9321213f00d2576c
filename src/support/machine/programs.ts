import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { createInterface } from "node:readline";
import which from "which";

/** The path of the first of `names` that is on the PATH. */
export function findProgram(...names: string[]): string | undefined {
  return names.flatMap((name) => which.sync(name, { nothrow: true }) ?? [])[0];
}

export interface ProgramOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  timeoutMs?: number;
  /** Takes each line of the standard output as it comes, and then none is kept. */
  onLine?(line: string): void;
}

/** `printed` is the end of what the program printed. */
export class ProgramFailure extends Error {
  constructor(
    program: string,
    readonly status: number | NodeJS.Signals | null,
    readonly printed: string,
  ) {
    super(`${program} ended with ${typeof status === "string" ? status : `status ${status}`}:\n${printed}`);
  }
}

/** Runs a program without a shell and gives its standard output. A failure quotes the end of what it printed. */
export function runProgram(
  program: string,
  args: string[],
  { timeoutMs, onLine, ...options }: ProgramOptions = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
    const printed = { stdout: "", stderr: "" };
    if (onLine) createInterface({ input: child.stdout }).on("line", onLine);
    for (const stream of onLine ? (["stderr"] as const) : (["stdout", "stderr"] as const)) {
      child[stream].setEncoding("utf8").on("data", (text: string) => {
        printed[stream] += text;
      });
    }
    // A process that is stuck in a driver outlives even SIGKILL, so nothing waits for its end.
    const giveUp = (limit: number): void => {
      child.kill("SIGKILL");
      child.stdout.destroy();
      child.stderr.destroy();
      child.unref();
      reject(new Error(`${program} did not answer within ${limit / 1000} seconds`));
    };
    const timer = timeoutMs === undefined ? undefined : setTimeout(giveUp, timeoutMs, timeoutMs).unref();
    child.on("error", reject).on("close", (status, signal) => {
      clearTimeout(timer);
      const tail = (printed.stderr || printed.stdout).trim().slice(-1500);
      if (status === 0) resolve(printed.stdout);
      else reject(new ProgramFailure(program, signal ?? status, tail));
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
