import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { packageRoot } from "../../src/support/machine/package.js";

export const MAIN = join(packageRoot, "dist/src/cli/main.js");

/** A folder holding `files`, removed when the test ends. */
export function scratch(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "sweep-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Starts the built command line. `output` grows as it prints; it is killed if it outlives the test. */
export function startSweep(args: string[], { cwd = packageRoot, env = {} } = {}) {
  const { REDIS_URL: _redis, SWEEP_DIR: _dir, SWEEP_CORPORA: _corpora, ...inherited } = process.env;
  const child = spawn(process.execPath, [MAIN, ...args], { cwd, env: { ...inherited, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const done = new Promise<{ status: number | null; stdout: string; stderr: string }>((resolveDone) =>
    child.on("close", (status) => resolveDone({ status, ...output })),
  );
  return { child, output, done };
}

export function sweep(args: string[], options = {}) {
  return startSweep(args, options).done;
}

/** Real data beside the checkout, or undefined (with a message) where it is absent. */
export function sharedData(name: string) {
  const path = resolve(packageRoot, "../shared", name);
  if (existsSync(path)) return path;
  console.warn(`Skipping the tests that need ../shared/${name}, which is absent.`);
  return undefined;
}
