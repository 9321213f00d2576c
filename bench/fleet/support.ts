import { type ChildProcess, spawn } from "node:child_process";
import { CLI, folderWith } from "../support.js";

export type Variables = Record<string, string>;

export interface Started {
  child: ChildProcess;
  /** These grow as it prints. */
  stdout: string;
  stderr: string;
  /** Gives its exit status. */
  done: Promise<number | null>;
}

const children = new Set<ChildProcess>();

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
// First, so that nothing still writes to a folder as it is removed.
process.prependListener("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});

/** A process that ends with this one. */
export function start(program: string, args: string[], cwd?: string, env: Variables = {}): Started {
  const { REDIS_URL: _redis, SWEEP_DIR: _dir, ...inherited } = process.env;
  const child = spawn(program, args, { cwd, env: { ...inherited, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const done = new Promise<number | null>((resolve, reject) => child.on("error", reject).on("close", resolve));
  const started = { child, done, stdout: "", stderr: "" };
  children.add(child);
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      started[stream] += text;
    });
  }
  return started;
}

export function startSweep(args: string[], cwd: string, env?: Variables): Started {
  return start(process.execPath, [CLI, ...args], cwd, env);
}

/** The standard output of a process that must succeed. */
export async function outputOf(started: Started): Promise<string> {
  const status = await started.done;
  if (status !== 0) throw new Error(`${started.child.spawnargs.join(" ")} ended with ${status}:\n${started.stderr}`);
  return started.stdout;
}

export async function until<T>(
  what: string,
  condition: () => T | false | undefined | Promise<T | false | undefined>,
): Promise<T> {
  for (const deadline = Date.now() + 180_000; Date.now() < deadline; ) {
    const value = await condition();
    if (value) return value;
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** A folder whose sweep.json is a random search over a command that only prints its metric. */
export function trivialSweep(count: number): string {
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
