// What this machine can compile and load.
import { existsSync, readFileSync } from "node:fs";
import { findProgram, runProgram } from "../../support/machine/programs.js";

/** The instructions that this processor has, by their names in /proc/cpuinfo. Known on Linux x86-64 only. */
export function processorFlags(): Set<string> | undefined {
  if (process.platform !== "linux" || process.arch !== "x64") return undefined;
  const line = readFileSync("/proc/cpuinfo", "utf8").match(/^flags.*/m)?.[0];
  return new Set(line?.split(" "));
}

export function findCompiler(): string | undefined {
  return findProgram("g++", "c++", "clang++");
}

/** Tries an addon in a process of its own, since one that was built for another machine may crash. */
export async function loads(addon: string, env: Record<string, string> = {}): Promise<boolean> {
  if (!existsSync(addon)) return false;
  const loading = runProgram(process.execPath, ["-e", "require(process.argv[1])", addon], {
    env: { ...process.env, ...env },
  });
  return loading.then(
    () => true,
    () => false,
  );
}
