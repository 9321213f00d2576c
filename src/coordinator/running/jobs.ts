// The jobs for a plan's trials. Where the same training is already done, a job carries that model and only scores it.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { outputAsInputs } from "../../artifacts/outputs.js";
import type { TrialJob } from "../../queue/queue.js";
import type { Store } from "../../store/store.js";
import { InputError } from "../../support/errors.js";
import { INHERITED_FOLDER, SEGMENT_CHECKPOINT_FOLDER, TRAINED_FOLDER } from "../../task/protocol.js";
import type { InputFile } from "../../task/task.js";
import type { Plan } from "../planning/plan.js";
import type { PlanContext } from "../planning/resume.js";
import type { PlannedTrial } from "../planning/study.js";
import type { Demand } from "./reconciler.js";

/** A segment always trains, since the next one needs its checkpoint. */
function hasScoring({ prepared, circumstances }: PlannedTrial): boolean {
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

export async function jobFor({ store, spec, rerun, decisive }: PlanContext, trial: PlannedTrial): Promise<TrialJob> {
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
    // A parameter whose `when` does not hold is not there to be given.
    decisive: decisive.get(trial.experiment)?.filter((name) => Object.hasOwn(trial.params, name)),
    resources,
  };
}

export class PlanDemand implements Demand {
  readonly wanted: Plan["wanted"];
  /** By training id: the trial that trains the model, then those that wait for it. */
  private readonly training = new Map<string, Set<string>>();

  /** Trials can wait for each other only while a coordinator is there. */
  constructor(
    private readonly plan: Plan,
    private readonly sharesTraining: boolean,
  ) {
    this.wanted = plan.wanted;
  }

  isPostponed(id: string): boolean {
    const trial = this.wanted.get(id) as PlannedTrial;
    if (!this.sharesTraining || !hasScoring(trial)) return false;
    const sharing = this.training.get(trial.trainingId) ?? new Set();
    this.training.set(trial.trainingId, sharing.add(id));
    return sharing.values().next().value !== id;
  }

  /** Takes a trial that has joined or left the wanted ones, and gives those that this bears on. */
  affectedBy({ id, trainingId }: PlannedTrial): string[] {
    const sharing = this.training.get(trainingId);
    return !this.wanted.has(id) && sharing?.delete(id) ? [id, ...sharing] : [id];
  }

  async jobsFor(ids: string[]): Promise<TrialJob[]> {
    const { context } = this.plan;
    const { store } = context;
    const trials = ids.map((id) => this.wanted.get(id) as PlannedTrial);
    store.database.write(() => {
      for (const { id, git } of trials) {
        store.trials.reruns.setOutputAside(id);
        if (git) store.trials.setGit(id, git);
      }
    });
    const jobs: TrialJob[] = [];
    for (const trial of trials) jobs.push(await jobFor(context, trial));
    return jobs;
  }
}
