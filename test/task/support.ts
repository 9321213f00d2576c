// Runs Python programs as trials, where they can reach no other machine.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect } from "vitest";
import { commandTask, coordinate } from "../queue/harness.js";
import { scratch, sweep } from "../support/cli.js";

const interpreter = process.env.SWEEP_TEST_PYTHON;
/** `python` is the tests' own, and compiles each library only once. */
const PYTHON = {
  PATH: [...(interpreter ? [dirname(interpreter)] : []), process.env.PATH].join(delimiter),
  PYTHONDONTWRITEBYTECODE: "",
};

/** Runs the words after it in a network namespace that has loopback alone. The loggers' defaults name outside hosts. */
const ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];

/** Whether Python, one of these packages or a namespace is absent, which it then says. */
export function lacks(...packages: string[]) {
  const check = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))";
  const [program, ...args] = [...ISOLATED, "python", "-c", check, ...packages];
  if (spawnSync(program, args, { env: { ...process.env, ...PYTHON } }).status === 0) return false;
  const needs = ["unshare", "ip", "python", ...packages].join(", ");
  console.warn(`Skipping the tests that need ${needs}. Set SWEEP_TEST_PYTHON to a Python with test/requirements.txt.`);
  return true;
}

/** Starts `script` as train.py. The user's own settings for the loggers are kept from it. */
export async function startPython(script: string, settings = {}) {
  const { params = {}, metric = "loss", command = ["python", "train.py"], env = {}, files = {} } = settings;
  const folder = scratch({ "train.py": script.replace(/^ {4}/gm, ""), ...files });
  const own = { ...PYTHON, HOME: folder, WANDB_MODE: "", MLFLOW_TRACKING_URI: "", ...env };
  const task = await commandTask(folder, [...ISOLATED, ...command], { env: own });
  const { payload, inputs } = await task.prepare(params);
  const queue = await coordinate();
  const job = {
    id: "a",
    task: { kind: task.kind, version: task.version },
    payload,
    inputs,
    seed: 7,
    retries: 0,
    decisive: settings.decisive,
  };
  await queue.queue.enqueue([
    { ...job, metric: { name: metric, goal: "minimize", summary: settings.summary }, timeoutSeconds: 300 },
  ]);
  const finished = async () => {
    await expect.poll(() => queue.of("finished", "a"), { timeout: 280_000 }).not.toEqual([]);
    const hasLog = existsSync(join(queue.settings.dir, "logs/a.log"));
    return { ...(await queue.outcome("a")), log: hasLog ? queue.file("logs/a.log") : "" };
  };
  return { ...queue, folder, finished };
}

/** A trial that must complete. `curve(NAME)` gives that metric's values by step. */
export async function runPython(script: string, settings = {}) {
  const trial = await startPython(script, settings);
  const { state, log, steps, result } = await trial.finished();
  expect(state, log).toBe("completed");
  const curve = (name: string) =>
    Object.fromEntries(steps.flatMap(({ step, metrics }) => (name in metrics ? [[step, metrics[name]]] : [])));
  return { ...trial, ...result, log, curve };
}

/** Runs a sweep that must succeed, and gives its trials. */
export async function runSweep(cwd: string, ...args: string[]) {
  const { status, stderr } = await sweep(["run", ...args], { cwd, env: PYTHON });
  expect(status, stderr).toBe(0);
  return { stderr, trials: JSON.parse((await sweep(["export"], { cwd })).stdout) };
}
