import { readFileSync } from "node:fs";

/** The instructions that this processor has, by their names in /proc/cpuinfo. Known on Linux x86-64 only. */
export function processorFlags(): Set<string> | undefined {
  if (process.platform !== "linux" || process.arch !== "x64") return undefined;
  const line = readFileSync("/proc/cpuinfo", "utf8").match(/^flags.*/m)?.[0];
  return new Set(line?.split(" "));
}
