import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { Document } from "../../src/coreference/corpus/document.js";
import { loadCorpus } from "../../src/coreference/corpus/load.js";
import type { FrozenEncoder } from "../../src/coreference/pretrained/frozen-encoder.js";
import type { Window } from "../../src/coreference/pretrained/pieces.js";
import type { PretrainedModel } from "../../src/coreference/pretrained/source.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { computeEnvironment, provideRuntime } from "../../src/tensor/install/runtime.js";
import { SafetensorsFile } from "../../src/tensor/safetensors.js";
import { folderWith } from "../support.js";

export const CONTEXT = { directory: ".", notify: console.error };

export async function ontogum(): Promise<Document[]> {
  return Object.values((await loadCorpus("ontogum", CONTEXT)).corpus).flat();
}

interface Reference {
  pieces: Window[];
  /** By the size of a batch. */
  seconds: Record<string, number>;
  version: string;
  states: SafetensorsFile;
}

/** Gives reference.py a job for a model: a folder, or a name on the hub. `SWEEP_TEST_PYTHON` names a Python that has transformers. */
export function askTransformers(model: string, job: object): Reference {
  const statesFile = join(folderWith(), "states.safetensors");
  const python = process.env.SWEEP_TEST_PYTHON ?? "python3";
  const { status, stdout, stderr } = spawnSync(python, [join(packageRoot, "bench/encoder/reference.py")], {
    input: JSON.stringify({ model, statesFile, ...job }),
    env: { ...process.env, OMP_NUM_THREADS: "1", TOKENIZERS_PARALLELISM: "false" },
    encoding: "utf8",
    maxBuffer: 2 ** 30,
  });
  if (status !== 0) throw new Error(`${python} could not run transformers:\n${stderr}`);
  return { ...JSON.parse(stdout), states: new SafetensorsFile(statesFile) };
}

/** A backend is chosen by a process's environment, so the calling script runs itself again in that of one thread. */
export async function startOnOneThread(): Promise<void> {
  if (process.env.SWEEP_BENCH_CHILD) return;
  const env = { ...process.env, ...computeEnvironment(await provideRuntime(console.error), 1), SWEEP_BENCH_CHILD: "1" };
  process.exit(spawnSync(process.execPath, process.argv.slice(1), { env, stdio: "inherit" }).status ?? 1);
}

/** All of a model's layers, frozen. Call `startOnOneThread` first. */
export async function openEncoder({ folder, architecture, sha256 }: PretrainedModel): Promise<FrozenEncoder> {
  const { FrozenEncoder } = await import("../../src/coreference/pretrained/frozen-encoder.js");
  const { PretrainedWeights } = await import("../../src/coreference/pretrained/weights.js");
  const use = { sha256, architecture, layers: [architecture.layers], lastFrozen: architecture.layers };
  return new FrozenEncoder(new PretrainedWeights(folder, architecture), use);
}
