// What a process has used, from Linux's /proc. Its children are not counted.
import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";

const TICK_MS = 10;

export function cpuMs(pid: number | undefined): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return TICK_MS * (Number(user) + Number(system));
}

/** Follows a child process. The figures are those of at most 50 ms before its end. */
export function watchProcess(child: ChildProcess): { cpuMs: number; peakMb: number } {
  const usage = { cpuMs: 0, peakMb: 0 };
  const timer = setInterval(() => {
    const peakKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, "utf8"))?.[1];
    if (peakKb) Object.assign(usage, { cpuMs: cpuMs(child.pid), peakMb: (1024 * Number(peakKb)) / 1e6 });
  }, 50);
  child.on("exit", () => clearInterval(timer));
  return usage;
}
