import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { folderWith } from "../support.mjs";

export const MAIN = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));
const children = new Set();

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
// First, so that nothing still writes to a folder as it is removed.
process.prependListener("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});

/** A process that ends with this one. `done` gives its exit status, and `stdout` and `stderr` grow as it prints. */
export function start(program, args, cwd, env = {}) {
  const { REDIS_URL: _redis, SWEEP_DIR: _dir, ...inherited } = process.env;
  const child = spawn(program, args, { cwd, env: { ...inherited, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const started = { child, stdout: "", stderr: "" };
  children.add(child);
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      started[stream] += text;
    });
  }
  started.done = new Promise((resolve, reject) => child.on("error", reject).on("close", resolve));
  return started;
}

export function startSweep(args, cwd, env) {
  return start(process.execPath, [MAIN, ...args], cwd, env);
}

/** The standard output of a process that must succeed. */
export async function outputOf(started) {
  const status = await started.done;
  if (status !== 0) throw new Error(`${started.child.spawnargs.join(" ")} ended with ${status}:\n${started.stderr}`);
  return started.stdout;
}

export async function until(what, condition) {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; ) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A folder whose sweep.json is a random search over a command that only prints its metric. */
export function trivialSweep(count) {
  return folderWith({
    "trial.sh": `echo "{\\"loss\\": \${1#--x=}}"\n`,
    "sweep.json": JSON.stringify({
      method: "random",
      run_cap: count,
      metric: { name: "loss", goal: "minimize" },
      command: ["sh", "trial.sh", "${args}"],
      parameters: { x: { distribution: "uniform", min: 0, max: 1 } },
    }),
  });
}
