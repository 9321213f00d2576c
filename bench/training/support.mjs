import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { createTask } from "../../dist/src/coreference/task.js";
import { computeEnvironment, provideRuntime } from "../../dist/src/tensor/install/runtime.js";
import { folderWith } from "../support.mjs";

/** The whole environment of a process that trains. */
export async function trainingEnvironment({ gpu = false, threads = 1 } = {}) {
  return { ...process.env, ...computeEnvironment(await provideRuntime(console.warn, { gpu }), threads) };
}

/** A folder with a trial's inputs, removed at exit, and the parameters to train with there. */
export async function prepareFolder(params) {
  const { inputs, payload } = await createTask({ directory: ".", notify: console.warn }).prepare(params);
  const folder = folderWith();
  for (const { name, path } of inputs) symlinkSync(path, join(folder, name));
  return { folder, params: payload };
}
