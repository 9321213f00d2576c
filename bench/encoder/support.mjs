import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { loadCorpus } from "../../dist/src/coreference/corpus/load.js";
import { computeEnvironment, provideRuntime } from "../../dist/src/tensor/install/runtime.js";
import { SafetensorsFile } from "../../dist/src/tensor/safetensors.js";
import { folderWith } from "../support.mjs";

export const CONTEXT = { directory: ".", notify: console.error };

export async function ontogum() {
  return Object.values((await loadCorpus("ontogum", CONTEXT)).corpus).flat();
}

/** Gives reference.py a job for a model: a folder, or a name on the hub. `SWEEP_TEST_PYTHON` names a Python that has transformers. */
export function askTransformers(model, job) {
  const statesFile = join(folderWith(), "states.safetensors");
  const python = process.env.SWEEP_TEST_PYTHON ?? "python3";
  const { status, stdout, stderr } = spawnSync(python, [join(import.meta.dirname, "reference.py")], {
    input: JSON.stringify({ model, statesFile, ...job }),
    env: { ...process.env, OMP_NUM_THREADS: "1", TOKENIZERS_PARALLELISM: "false" },
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${python} could not run transformers:\n${stderr}`);
  return { ...JSON.parse(stdout), states: new SafetensorsFile(statesFile) };
}

/** A backend is chosen by a process's environment, so the calling script runs itself again in that of one thread. */
export async function startOnOneThread() {
  if (process.env.SWEEP_BENCH_CHILD) return;
  const env = { ...process.env, ...computeEnvironment(await provideRuntime(console.error), 1), SWEEP_BENCH_CHILD: "1" };
  process.exit(spawnSync(process.execPath, process.argv.slice(1), { env, stdio: "inherit" }).status ?? 1);
}

/** All of a model's layers, frozen. Call `startOnOneThread` first. */
export async function openEncoder({ folder, architecture, sha256 }) {
  const { FrozenEncoder } = await import("../../dist/src/coreference/pretrained/frozen-encoder.js");
  const { PretrainedWeights } = await import("../../dist/src/coreference/pretrained/weights.js");
  const use = { sha256, architecture, layers: [architecture.layers], lastFrozen: architecture.layers };
  return new FrozenEncoder(new PretrainedWeights(folder, architecture), use);
}
