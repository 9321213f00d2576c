// Runs one trial process to its end, in a process group of its own, and leaves none of its descendants running.
import { spawn } from "node:child_process";
import type { Readable } from "node:stream";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { atMost } from "../../src/support/waiting.js";
import { ATTEMPT_VARIABLE, Descendants, kill } from "./descendants.js";
import type { Supervisor } from "./supervisor.js";
import { Tee } from "./tee.js";

const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** How long the pipes may stay open once the processes have gone. Only one that we could not find holds them. */
const LINGER_MS = 500;
const MOST_LINGERS = 120;
const POLL_MS = 50;
/** After this much output at once, the event loop gets a turn before more is read. */
const FLOOD = 16_384;

export const STREAMS = ["stdout", "stderr"] as const;
export type Stream = (typeof STREAMS)[number];

export interface ChildRequest {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Files that get a copy of these streams. */
  copies: Partial<Record<Stream, string>>;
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

export function isBySigterm(ending: Ending): boolean {
  return ending.how === "killed" ? ending.signal === "SIGTERM" : ending.how === "exited" && ending.status === 143;
}

export function setLongTimeout(callback: () => void, seconds: number): NodeJS.Timeout {
  return setTimeout(callback, Math.max(0, Math.min(seconds * 1000, LONGEST_TIMER_MS)));
}

export class Child {
  readonly ending: Promise<Ending>;
  /** Whether some process had to be killed, and so may have left a file half written. */
  wasKilled = false;
  /** Whether it was still running when it was asked to end. */
  wasTerminated = false;
  /** Whether some process had a handler for SIGTERM, and so ended when it chose to. */
  handledSigterm = false;
  /** Undefined once the process has exited, since its id may then be given to another. */
  private group?: number;
  private descendants?: Descendants;
  private grace?: NodeJS.Timeout;

  constructor(
    private readonly request: ChildRequest,
    private readonly supervisor: Supervisor,
  ) {
    this.ending = this.run();
  }

  get isEnding(): boolean {
    return this.group === undefined || this.grace !== undefined;
  }

  /** Asks the process to save and end, and kills it if it has not within `graceSeconds`. */
  terminate(): void {
    if (this.isEnding) return;
    this.grace = setLongTimeout(() => this.kill(), graceSeconds());
    void this.lookForHandlers().then(() => {
      if (this.group !== undefined) this.wasTerminated = kill(-this.group, "SIGTERM");
    });
  }

  kill(): void {
    this.wasKilled = true;
    if (this.group !== undefined) kill(-this.group);
  }

  private async lookForHandlers(): Promise<void> {
    if (await this.descendants?.handleSigterm()) this.handledSigterm = true;
  }

  private async run(): Promise<Ending> {
    const { program, args, cwd, copies } = this.request;
    const mark = this.supervisor.newMark();
    const env = { ...this.request.env, [ATTEMPT_VARIABLE]: mark };
    const tees = STREAMS.map((name) => (copies[name] ? new Tee(copies[name]) : undefined));
    try {
      const child = spawn(program, args, {
        cwd,
        env,
        detached: true,
        stdio: ["ignore", ...tees.map((tee) => tee?.input ?? ("pipe" as const))],
      });
      for (const tee of tees) tee?.input.destroy();
      if (child.pid === undefined) {
        return await new Promise((resolve) => child.on("error", (error) => resolve({ how: "unstarted", error })));
      }
      const exited = new Promise<Ending>((resolve) => {
        child.on("exit", (status, signal) =>
          resolve(signal ? { how: "killed", signal } : { how: "exited", status: status ?? 1 }),
        );
      });
      const streams = STREAMS.map((name, index) => this.listen(name, tees[index]?.output ?? (child[name] as Readable)));
      return await this.outlast(child.pid, mark, exited, streams, tees);
    } finally {
      for (const tee of tees) tee?.close();
    }
  }

  private async outlast(
    group: number,
    mark: string,
    exited: Promise<Ending>,
    streams: Readable[],
    tees: (Tee | undefined)[],
  ): Promise<Ending> {
    const descendants = new Descendants(group, mark);
    [this.group, this.descendants] = [group, descendants];
    this.supervisor.watch(group);
    this.request.started(group);
    let open = true;
    const closed = Promise.all(streams.map((stream) => new Promise((resolve) => stream.on("close", resolve)))).then(
      () => {
        open = false;
      },
    );
    const ending = await exited;
    this.group = undefined;
    // A scheduler signals every process of a job, perhaps before this worker.
    if (isBySigterm(ending)) this.grace ??= setLongTimeout(() => this.kill(), graceSeconds());
    if (this.grace) {
      // A shell that wraps the program ends at once, while the program itself is still saving.
      await this.lookForHandlers();
      await descendants.terminateOutsiders();
      while (!this.wasKilled && (open || (await descendants.list()).length > 0)) await sleep(POLL_MS);
      clearTimeout(this.grace);
    }
    kill(-group);
    await descendants.killAll();
    this.supervisor.forget(group);
    for (let waits = 0; open && waits < MOST_LINGERS; waits++) {
      await atMost(LINGER_MS, closed);
      if (open && !tees.some((tee) => tee?.isBusy())) break;
    }
    if (open) await nextTurn();
    for (const stream of streams) stream.destroy();
    return ending;
  }

  private listen(name: Stream, stream: Readable): Readable {
    return stream.setEncoding("utf8").on("data", (text: string) => {
      this.request.printed(name, text);
      if (text.length < FLOOD || this.group === undefined) return;
      stream.pause();
      setImmediate(() => stream.resume());
    });
  }
}
