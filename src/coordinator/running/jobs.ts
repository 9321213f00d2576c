// The job for a planned trial. Where the same training is already done, the job carries that model and only scores it.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { TrialJob } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { INHERITED_FOLDER, SEGMENT_CHECKPOINT_FOLDER, TRAINED_FOLDER } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import { outputAsInputs } from "../outputs.js";
import type { PlanContext } from "../planning/resume.js";
import type { PlannedTrial } from "../planning/study.js";

/** A segment always trains, since the next one needs its checkpoint. */
export function hasScoring({ prepared, circumstances }: PlannedTrial): boolean {
  return Object.keys(prepared.scoring).length > 0 && !circumstances.segment;
}

/** A trial whose model is here, and is the one that this trial would train. */
export function trainedBy(store: Store, trial: PlannedTrial): string | undefined {
  if (!hasScoring(trial)) return undefined;
  const hasModel = (id: string): boolean =>
    existsSync(store.modelFolder(id)) && readdirSync(store.modelFolder(id)).length > 0;
  return store.trials.completedWithTraining(trial.trainingId).find(hasModel);
}

async function inheritedInputs(store: Store, parent: string): Promise<InputFile[]> {
  const inputs = await outputAsInputs(join(store.modelFolder(parent), SEGMENT_CHECKPOINT_FOLDER), INHERITED_FOLDER);
  if (inputs.length > 0) return inputs;
  throw new InputError(
    `the next generation starts from the checkpoint of trial ${parent}, which is not here. The program must save one ` +
      `in \${checkpoint_dir}; if it was removed, \`sweep run --rerun ${parent}\` makes it again.`,
  );
}

export async function jobFor({ store, spec, rerun }: PlanContext, trial: PlannedTrial): Promise<TrialJob> {
  const { id, task, seed, metric, prepared, resources } = trial;
  const { fold, segment, parent } = trial.circumstances;
  const trained = rerun.has(id) ? undefined : trainedBy(store, trial);
  if (hasScoring(trial)) store.database.write(() => store.trials.setTrainedBy(id, trained));
  let { inputs } = prepared;
  if (trained) inputs = [...inputs, ...(await outputAsInputs(store.modelFolder(trained), TRAINED_FOLDER))];
  if (parent) inputs = [...inputs, ...(await inheritedInputs(store, parent))];
  return {
    id,
    task: { kind: task.kind, version: task.version },
    payload: prepared.payload,
    inputs,
    seed,
    metric,
    retries: spec.retries,
    timeoutSeconds: spec.timeoutSeconds,
    maxSeconds: spec.budget?.trialSeconds,
    fold,
    segment,
    resources,
  };
}
