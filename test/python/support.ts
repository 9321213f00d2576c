import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { readResults } from "../../src/index.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { scratch, startSweep } from "../support/cli.js";

const interpreter = process.env.SWEEP_TEST_PYTHON;
const PATH = [...(interpreter ? [dirname(interpreter)] : []), dirname(process.execPath), process.env.PATH];
const PYTHON = { PATH: PATH.join(delimiter), PYTHONDONTWRITEBYTECODE: "" };

/** Whether Python or one of these packages is absent, which it then says. */
export function lacks(...packages: string[]) {
  const check = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
  if (spawnSync("python", ["-c", check, ...packages], { env: { ...process.env, ...PYTHON } }).status === 0)
    return false;
  console.warn(`Skipping the tests that need ${packages.join(", ")}. Set SWEEP_TEST_PYTHON.`);
  return true;
}

/** A folder of files, in which `import sweeprun` works. Its programs may append lines to the file $NOTES. */
export function project(files: Record<string, string> = {}) {
  const [cwd, outside] = [scratch(files), scratch()];
  symlinkSync(join(packageRoot, "python/sweeprun"), join(outside, "sweeprun"));
  const env = { ...PYTHON, PYTHONPATH: outside, NOTES: join(outside, "notes") };
  const start = (...args: string[]) => startSweep(args, { cwd, env });

  function startPython(...args: string[]) {
    const { REDIS_URL: _redis, SWEEP_DIR: _dir, ...inherited } = process.env;
    const child = spawn("python", args, { cwd, env: { ...inherited, ...env } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const) child[stream].on("data", (text) => (output[stream] += text));
    return { child, done: new Promise((resolve) => child.on("close", (status) => resolve({ status, ...output }))) };
  }
  return {
    cwd,
    env,
    start,
    startPython,
    sweep: (...args: string[]) => start(...args).done,
    python: (...args: string[]) => startPython(...args).done,
    notes: () => (existsSync(env.NOTES) ? readFileSync(env.NOTES, "utf8").split("\n").slice(0, -1) : []),
    results: (name?: string) => readResults(name, { dir: join(cwd, ".sweep") }),
  };
}

/** What a program printed as JSON on a line that starts with `=`. */
export function printed({ status, stdout, stderr }) {
  const line = /^=(.*)$/m.exec(stdout)?.[1];
  if (line === undefined) throw new Error(`status ${status}:\n${stdout}\n${stderr}`);
  return JSON.parse(line);
}
