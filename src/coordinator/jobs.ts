// The job for a planned trial. Where the same training is already done, the job carries that model and only scores it.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { TrialJob } from "../queue/queue.js";
import type { SweepSpec } from "../spec/spec.js";
import type { Store } from "../store/store.js";
import { sha256OfFile } from "../support/hash.js";
import { TRAINED_FOLDER } from "../task/protocol.js";
import type { InputFile } from "../task/task.js";
import type { PlannedTrial } from "./plan.js";

export function hasScoring({ prepared }: PlannedTrial): boolean {
  return Object.keys(prepared.scoring).length > 0;
}

/** The folder of a model that this trial would train again. */
export function trainedFolder(store: Store, trial: PlannedTrial): string | undefined {
  if (!hasScoring(trial)) return undefined;
  return store.trials
    .completedWithTraining(trial.trainingId)
    .map((id) => store.modelFolder(id))
    .find((folder) => existsSync(folder) && readdirSync(folder).length > 0);
}

async function trainedInputs(folder: string): Promise<InputFile[]> {
  const inputs: InputFile[] = [];
  for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" }).sort()) {
    const path = resolve(folder, name);
    const stats = statSync(path);
    if (!stats.isFile()) continue;
    const sha256 = await sha256OfFile(path);
    inputs.push({ name: join(TRAINED_FOLDER, name).split(sep).join("/"), path, sha256, bytes: stats.size });
  }
  return inputs;
}

export async function jobFor(store: Store, spec: SweepSpec, trial: PlannedTrial): Promise<TrialJob> {
  const { id, task, seed, metric, prepared } = trial;
  const folder = trainedFolder(store, trial);
  return {
    id,
    task: { kind: task.kind, version: task.version },
    payload: prepared.payload,
    inputs: folder ? [...prepared.inputs, ...(await trainedInputs(folder))] : prepared.inputs,
    seed,
    metric,
    retries: spec.retries,
    timeoutSeconds: spec.timeoutSeconds,
  };
}
