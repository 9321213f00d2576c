// Runs a shell script on a host through the user's own `ssh`.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { InputError } from "../../support/errors.js";

/** They override what the user's configuration may ask for the sake of a person at a terminal. */
const OPTIONS = [
  ...["BatchMode=yes", "RequestTTY=no", "RemoteCommand=none", "ClearAllForwardings=yes", "ForwardX11=no"],
  // A connection that the user has opened, say with a second factor, is used, but none is left open.
  "ControlMaster=no",
  ...["ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=3"],
];
const KEPT_OF_ERRORS = 1500;

export class RemoteScript {
  /** Its pipes are the script's. They may be used once `ready` has resolved, and not before. */
  readonly child: ChildProcessWithoutNullStreams;
  /** Gives the rest of the line with which the script said that it is ready. */
  readonly ready: Promise<string>;
  /** Rejects with the end of what ssh or the script printed, unless the script has ended well. */
  readonly ended: Promise<void>;

  /**
   * The script goes through the pipe, so no login shell interprets it. It calls `ready [WORD…]` before it reads its
   * input or writes its output, which sets that apart from whatever the host prints at a login.
   */
  constructor(host: string, script: string, signal: AbortSignal) {
    const args = [...OPTIONS.flatMap((option) => ["-o", option]), "--", host, "sh"];
    // In a session of its own, or Ctrl-C would cut the tunnel before the trials have saved.
    const child = spawn("ssh", args, { detached: true, signal });
    this.child = child;
    let errors = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-KEPT_OF_ERRORS);
    });
    const failure = (): Error => new Error(errors.replace(/[^\P{Cc}\n]/gu, "").trim() || "the connection has ended");
    this.ended = new Promise((resolve, reject) => {
      child.on("error", (error: NodeJS.ErrnoException) =>
        reject(error.code === "ENOENT" ? new InputError("ssh is not on the PATH.") : error),
      );
      child.on("close", (status) => (status === 0 ? resolve() : reject(failure())));
    });

    const mark = randomUUID();
    child.stdin.on("error", () => {}).write(`ready() { echo "${mark} $*"; }\n{\n${script}\nexit\n}\n`);
    this.ready = new Promise((resolve, reject) => {
      let printed = "";
      const read = (chunk: Buffer): void => {
        printed += chunk;
        const line = new RegExp(`${mark} (.*)\n`).exec(printed);
        if (!line) return;
        child.stdout.off("data", read);
        resolve(line[1]);
      };
      child.stdout.on("data", read);
      this.ended.then(() => reject(failure()), reject);
    });
  }
}
