import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTask } from "../../src/coreference/task.js";
import type { Params } from "../../src/task/task.js";
import { computeEnvironment, provideRuntime } from "../../src/tensor/install/runtime.js";
import { folderWith } from "../support.js";

export const ONTOGUM: Params = { corpus: "ontogum", vectors: "glove-100d" };

/** The task's defaults are the `baseline` profile's sizes. Both sides decode tags greedily. */
export const MODELS: Record<string, Params> = {
  span: {},
  tagger: { model: "tagger", beam: 1 },
  multitask: { resolver: true },
};

export interface Prepared {
  folder: string;
  params: Params;
}

/** The whole environment of a process that trains. */
export async function trainingEnvironment({ gpu = false, threads = 1 } = {}): Promise<NodeJS.ProcessEnv> {
  return { ...process.env, ...computeEnvironment(await provideRuntime(console.warn, { gpu }), threads) };
}

const task = createTask({ directory: ".", notify: console.warn });

/** A folder with a trial's inputs, removed at exit, and the parameters to train with there. */
export async function prepareFolder(params: Params): Promise<Prepared> {
  const { inputs, payload } = await task.prepare(params);
  const folder = folderWith();
  for (const { name, path } of inputs) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(path, join(folder, name));
  }
  return { folder, params: payload as Params };
}
