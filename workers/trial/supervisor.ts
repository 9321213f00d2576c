// Sees that no trial process outlives its worker. A shell waits on a pipe from the worker, which closes however the
// worker ends, SIGKILL included. It is a shell because that starts at once and survives a user's `killall node`.
import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { ATTEMPT_VARIABLE } from "./descendants.js";

// Each line lists the running process groups. $1 is this worker's mark, and $2 its scratch folder.
const SCRIPT = `
trap '' HUP INT TERM
while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done
for file in $(grep -lsF "${ATTEMPT_VARIABLE}=$1" /proc/[0-9]*/environ); do
  file=\${file#/proc/}
  kill -s KILL "\${file%/environ}"
done
rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }
`;

/** Waking the shell is costly, so a group's end waits this long for the next one's start. Its id is not reused so soon. */
const FORGET_WITHIN_MS = 100;

export class Supervisor {
  private readonly id = randomUUID();
  private readonly groups = new Set<number>();
  private marks = 0;
  private shell?: ChildProcess;
  private telling?: NodeJS.Timeout;

  constructor(private readonly scratch: string) {}

  /** A value of `ATTEMPT_VARIABLE` for a process that is about to start. */
  newMark(): string {
    return `${this.id}/${this.marks++}/`;
  }

  watch(group: number): void {
    this.groups.add(group);
    this.tell();
  }

  forget(group: number): void {
    this.groups.delete(group);
    this.telling ??= setTimeout(() => this.tell(), FORGET_WITHIN_MS).unref();
  }

  async close(): Promise<void> {
    const shell = this.shell;
    if (!shell) return;
    this.tell();
    this.shell = undefined;
    shell.stdin?.end();
    await once(shell, "exit");
  }

  start(): void {
    const shell = spawn("/bin/sh", ["-c", SCRIPT, "sweep-supervisor", this.id, this.scratch], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    });
    this.shell = shell;
    // A write fails only when the shell has been killed, and then another takes its place.
    shell.stdin?.on("error", () => {});
    shell.on("exit", () => this.shell === shell && this.start());
    this.tell();
  }

  private tell(): void {
    clearTimeout(this.telling);
    this.telling = undefined;
    this.shell?.stdin?.write(`${[...this.groups].join(" ")}\n`);
  }
}
