// `sweep run --detach` for a sweep that needs its coordinator: the same command runs on in a process of its own.
import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { notify } from "./options.js";

/** Set for the process in the background, which then says when its plan is stored. */
const IN_BACKGROUND = "SWEEP_IN_BACKGROUND";

/** Lets the command that started this process return. */
export function releaseStarter(sweep: string): void {
  if (!process.env[IN_BACKGROUND]) return;
  delete process.env[IN_BACKGROUND];
  // The starter may have been interrupted, which is no reason to stop.
  process.send?.(sweep, undefined, undefined, () => process.connected && process.disconnect());
}

/** Returns once the sweep is under way, so that a fault in its files is still reported here. Gives the exit status. */
export async function runInBackground(dir: string): Promise<number> {
  const words = process.argv.slice(1);
  mkdirSync(join(dir, "detached"), { recursive: true });
  const starting = join(dir, "detached", `${process.pid}.partial`);
  const output = openSync(starting, "w");
  const child = spawn(process.execPath, [...process.execArgv, ...words.toSpliced(words.indexOf("--detach"), 1)], {
    detached: true,
    stdio: ["ignore", output, output, "ipc"],
    env: { ...process.env, [IN_BACKGROUND]: "1" },
  });
  closeSync(output);
  const outcome = await new Promise<string | number>((resolve, reject) => {
    child.once("message", (sweep) => resolve(String(sweep)));
    child.once("exit", (status) => resolve(status ?? 1));
    child.once("error", reject);
  });
  if (typeof outcome === "number") {
    process.stderr.write(readFileSync(starting));
    rmSync(starting);
    return outcome;
  }
  const log = join(dir, "detached", `${child.pid}.log`);
  renameSync(starting, log);
  child.unref();
  notify(`${outcome} goes on in process ${child.pid}, which writes to ${log}.`);
  notify(
    "`sweep status` follows it and `sweep cancel` stops it. If this machine restarts, the same command carries on.",
  );
  return 0;
}
