// Copies what a trial prints to a file on its way to the worker. The copying process outlives a worker that is killed,
// so the next attempt can read the steps that its checkpoint covers and that the worker had not stored yet.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { closeSync, existsSync, ftruncateSync, openSync, readFileSync, rmSync } from "node:fs";
import type { Readable, Writable } from "node:stream";

/** A copy that grows past this is given up, so that it cannot fill the disk. */
const MOST_COPIED = 64 * 2 ** 20;

export class Tee {
  readonly input: Writable;
  readonly output: Readable;
  private readonly process: ChildProcessByStdio<Writable, Readable, null>;
  private readonly file: number;
  private hasPassedOn = false;

  constructor(path: string) {
    rmSync(path, { force: true });
    this.file = openSync(path, "a", 0o600);
    this.process = spawn("/bin/sh", ["-c", 'trap "" PIPE HUP INT TERM; exec tee -a "$0"', path], {
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    });
    ({ stdin: this.input, stdout: this.output } = this.process.on("error", () => {}));
    let copied = 0;
    this.output.on("data", ({ length }: string) => {
      this.hasPassedOn = true;
      copied += length;
      if (copied < MOST_COPIED) return;
      copied = 0;
      rmSync(path, { force: true });
      ftruncateSync(this.file);
    });
  }

  /** Whether it has passed anything on since the last call, or waits for the processor or the disk. */
  isBusy(): boolean {
    const wasActive = this.hasPassedOn;
    this.hasPassedOn = false;
    const stat = `/proc/${this.process.pid}/stat`;
    return wasActive || (existsSync(stat) && /\) [RD] /.test(readFileSync(stat, "latin1")));
  }

  close(): void {
    this.output.destroy();
    this.process.kill("SIGKILL");
    closeSync(this.file);
  }
}
