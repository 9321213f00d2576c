// Runs one trial process to its end, in a process group of its own.
import { spawn } from "node:child_process";
import { ATTEMPT_VARIABLE, kill, killMarked, type Supervisor } from "./supervisor.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long the pipes may stay open once the process has gone. Only a descendant that left the group holds them. */
const LINGER_MS = 500;

export interface ChildRequest {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  silenceSeconds: number;
  signal: AbortSignal;
  stdout(text: string): void;
  stderr(text: string): void;
}

export type Ending =
  | { how: "exited"; status: number }
  | { how: "killed"; signal: NodeJS.Signals }
  | { how: "hung" }
  | { how: "unstarted"; error: NodeJS.ErrnoException };

export function runChild(request: ChildRequest, supervisor: Supervisor): Promise<Ending> {
  const mark = supervisor.newMark();
  const child = spawn(request.program, request.args, {
    cwd: request.cwd,
    env: { ...request.env, [ATTEMPT_VARIABLE]: mark },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const group = child.pid;
  if (group === undefined) {
    return new Promise((resolve) => child.on("error", (error) => resolve({ how: "unstarted", error })));
  }
  supervisor.watch(group);

  let hung = false;
  let exited = false;
  let heard = 0;
  const end = (): void => {
    if (!exited) kill(-group);
  };
  const checkSilence = (): void => {
    // A worker that was itself suspended must first read what is waiting, which takes one turn of the event loop.
    const before = heard;
    setImmediate(() => {
      hung = heard === before && !exited;
      if (hung) end();
    });
  };
  const silence = setTimeout(checkSilence, Math.min(request.silenceSeconds * 1000, LONGEST_TIMER_MS));
  request.signal.addEventListener("abort", end);
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => {
      heard++;
      silence.refresh();
      request[stream](text);
    });
  }

  let linger: NodeJS.Timeout | undefined;
  child.on("exit", () => {
    end();
    exited = true;
    supervisor.forget(group);
    linger = setTimeout(async () => {
      await killMarked(mark);
      setImmediate(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      });
    }, LINGER_MS);
  });
  return new Promise((resolve) => {
    child.on("close", async (status, signal) => {
      clearTimeout(silence);
      clearTimeout(linger);
      request.signal.removeEventListener("abort", end);
      if (status !== 0) await killMarked(mark);
      if (hung) resolve({ how: "hung" });
      else resolve(signal ? { how: "killed", signal } : { how: "exited", status: status ?? 1 });
    });
  });
}
