// Runs a small built-in trial in this process.
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTask } from "../../../src/coreference/task.js";
import { runTrial } from "../../../src/coreference/training/trial.js";
import { scratch } from "../../support/cli.js";
import { SIZES } from "./tiny.mjs";

const SMALL = {
  ...SIZES,
  corpus: "sample:4",
  hidden: 8,
  scorer_size: 12,
  epochs: 2,
  learning_rate: 0.02,
  tau: [0.1, 0.3],
};

/** The folder that a worker would lay out, and the trial's parameters. */
export async function prepared(params) {
  const { inputs, payload } = await createTask({ directory: ".", notify: () => {} }).prepare({ ...SMALL, ...params });
  const folder = scratch();
  for (const { name, path } of inputs) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    symlinkSync(path, join(folder, name));
  }
  return { folder, payload };
}

export async function trial(
  params,
  { seed = 1, checkpoint = scratch(), output = scratch(), report = () => {}, ...request } = {},
) {
  const { folder, payload } = await prepared(params);
  const steps = [];
  const folders = { inputs: folder, checkpoint, output };
  const result = runTrial({ params: payload, seed, folders, report: (step) => report(steps.push(step)), ...request });
  for (const { metrics } of [result, ...steps]) delete metrics["train/tokens_per_second"];
  return { ...result, steps };
}
