// The job for a planned trial. Where the same training is already done, the job carries that model and only scores it.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import type { TrialJob } from "../../queue/queue.js";
import type { SweepSpec } from "../../spec/spec.js";
import type { Store } from "../../store/store.js";
import { sha256OfFile } from "../../support/hash.js";
import { TRAINED_FOLDER } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { PlannedTrial } from "../planning/plan.js";

export function hasScoring({ prepared }: PlannedTrial): boolean {
  return Object.keys(prepared.scoring).length > 0;
}

/** A trial whose model is here, and is the one that this trial would train. */
export function trainedBy(store: Store, trial: PlannedTrial): string | undefined {
  if (!hasScoring(trial)) return undefined;
  const hasModel = (id: string): boolean =>
    existsSync(store.modelFolder(id)) && readdirSync(store.modelFolder(id)).length > 0;
  return store.trials.completedWithTraining(trial.trainingId).find(hasModel);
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
  const trained = trainedBy(store, trial);
  if (hasScoring(trial)) store.database.write(() => store.trials.setTrainedBy(id, trained));
  return {
    id,
    task: { kind: task.kind, version: task.version },
    payload: prepared.payload,
    inputs: trained ? [...prepared.inputs, ...(await trainedInputs(store.modelFolder(trained)))] : prepared.inputs,
    seed,
    metric,
    retries: spec.retries,
    timeoutSeconds: spec.timeoutSeconds,
  };
}
