import { constants } from "node:os";

/** A scheduler signals every process of a job, and a wrapper script may pass the same signal on. */
const ECHO_MS = 1000;

/** The first signal lets trials save. Only a later Ctrl-C ends the process at once, and its supervisor then kills them. */
export function onShutdown(leave: (signal: NodeJS.Signals) => void): void {
  let firstAt: number | undefined;
  const handle = (signal: NodeJS.Signals): void => {
    firstAt ??= performance.now();
    if (signal === "SIGINT" && performance.now() - firstAt > ECHO_MS) process.exit(128 + constants.signals.SIGINT);
    leave(signal);
  };
  process.on("SIGINT", handle).on("SIGTERM", handle);
  // Node undoes what `nohup` does, so a process that does not print to the terminal is made to outlive it here.
  process.on("SIGHUP", process.stderr.isTTY ? handle : () => {});
  // Past a file-size limit a write must fail, and say so.
  process.on("SIGXFSZ", () => {});
}
