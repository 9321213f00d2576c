// Runs one trial process to its end, in a process group of its own, and leaves none of its descendants running.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { atMost } from "../../src/support/waiting.js";
import { ATTEMPT_VARIABLE, Descendants, kill } from "./descendants.js";
import type { Supervisor } from "./supervisor.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long the pipes may stay open once the processes have gone. Only one that we could not find holds them. */
const LINGER_MS = 500;
const POLL_MS = 50;
/** After this much output at once, the event loop gets a turn before more is read. */
const FLOOD = 16_384;

export type Stream = "stdout" | "stderr";

export interface ChildRequest {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  silenceSeconds: number;
  started(pid: number): void;
  printed(stream: Stream, text: string): void;
}

export type Ending =
  | { how: "exited"; status: number }
  | { how: "killed"; signal: NodeJS.Signals }
  | { how: "hung" }
  | { how: "unstarted"; error: NodeJS.ErrnoException };

/** The time that a trial has between SIGTERM and SIGKILL. */
export function graceSeconds(): number {
  const seconds = Number(process.env.SWEEP_GRACE_SECONDS || Number.NaN);
  return seconds >= 0 ? seconds : 10;
}

export function setLongTimeout(callback: () => void, seconds: number): NodeJS.Timeout {
  return setTimeout(callback, Math.max(0, Math.min(seconds * 1000, LONGEST_TIMER_MS)));
}

export class Child {
  readonly ending: Promise<Ending>;
  /** Whether some process had to be killed, and so may have left a file half written. */
  wasKilled = false;
  /** Undefined once the process has exited, since its id may then be given to another. */
  private group?: number;
  private silence?: NodeJS.Timeout;
  private grace?: NodeJS.Timeout;
  private signs = 0;
  private hung = false;

  constructor(
    private readonly request: ChildRequest,
    private readonly supervisor: Supervisor,
  ) {
    this.ending = this.run();
  }

  /** Asks the process to save and end, and kills it if it has not within `graceSeconds`. */
  terminate(): void {
    if (this.group === undefined || this.grace) return;
    kill(-this.group, "SIGTERM");
    this.grace = setLongTimeout(() => this.kill(), graceSeconds());
  }

  kill(): void {
    this.wasKilled = true;
    if (this.group !== undefined) kill(-this.group);
  }

  /** A sign of life. */
  heard(): void {
    this.signs++;
    this.silence?.refresh();
  }

  private async run(): Promise<Ending> {
    const { program, args, cwd, silenceSeconds } = this.request;
    const mark = this.supervisor.newMark();
    const env = { ...this.request.env, [ATTEMPT_VARIABLE]: mark };
    const child = spawn(program, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    const group = child.pid;
    if (group === undefined) {
      return new Promise((resolve) => child.on("error", (error) => resolve({ how: "unstarted", error })));
    }
    this.group = group;
    this.supervisor.watch(group);
    this.request.started(group);
    const descendants = new Descendants(group, mark);
    this.silence = setLongTimeout(() => this.checkSilence(), silenceSeconds);
    this.listen(child);

    let open = true;
    const closed = new Promise((resolve) => child.on("close", resolve)).then(() => {
      open = false;
    });
    const ending = await new Promise<Ending>((resolve) => {
      child.on("exit", (status, signal) =>
        resolve(signal ? { how: "killed", signal } : { how: "exited", status: status ?? 1 }),
      );
    });
    this.group = undefined;
    clearTimeout(this.silence);
    this.silence = undefined;
    if (this.grace) {
      // A shell that wraps the program ends at once, while the program itself is still saving.
      await descendants.terminateOutsiders();
      while (!this.wasKilled && (open || (await descendants.list()).length > 0)) await sleep(POLL_MS);
      clearTimeout(this.grace);
    }
    kill(-group);
    await descendants.killAll();
    this.supervisor.forget(group);
    if (open) await atMost(LINGER_MS, closed);
    if (open) await nextTurn();
    child.stdout.destroy();
    child.stderr.destroy();
    return this.hung ? { how: "hung" } : ending;
  }

  private listen(child: ChildProcessByStdio<null, Readable, Readable>): void {
    for (const name of ["stdout", "stderr"] as const) {
      const stream = child[name].setEncoding("utf8");
      stream.on("data", (text: string) => {
        this.heard();
        this.request.printed(name, text);
        if (text.length < FLOOD || this.group === undefined) return;
        stream.pause();
        setImmediate(() => stream.resume());
      });
    }
  }

  private async checkSilence(): Promise<void> {
    // A worker that was itself suspended must first read what is waiting, which takes one turn of the event loop.
    const before = this.signs;
    await nextTurn();
    if (this.signs !== before || this.group === undefined || this.grace) return;
    this.hung = true;
    this.kill();
  }
}
