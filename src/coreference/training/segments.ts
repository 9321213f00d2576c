// Population-based training: what a trial that runs only some epochs needs of the checkpoint that it starts from.
import { InputError } from "../../support/errors.js";
import type { Segment } from "../../task/task.js";
import type { Parameter } from "../../tensor/parameters.js";
import type { Settings } from "../settings.js";
import type { Checkpoint, Origin } from "./checkpoint.js";

function checkSchedule({ epochs, patience }: Settings, { until }: Segment): void {
  if (until > epochs) {
    const fix =
      "Set epochs to the population's generations times its interval, since the learning rate falls over them.";
    throw new InputError(`this generation ends at epoch ${until}, but epochs is ${epochs}. ${fix}`);
  }
  if (patience > 0) {
    throw new InputError(`patience is ${patience}, but every member of a population trains to the end. Set it to 0.`);
  }
}

function checkInheritance({ weights, origin: parent }: Checkpoint, own: Origin, parameters: Parameter[]): void {
  const fix =
    "A population can vary only what leaves the model's data and shape alone, such as learning_rate, dropout, rho and w.";
  if (parent && parent.data !== own.data) {
    throw new InputError(
      `this trial cannot start from a model that read another corpus, other vectors or another encoder. ${fix}`,
    );
  }
  const fits = parameters.every(({ name, shape }) => weights[name]?.shape.join() === shape.join());
  if (fits && parameters.length === Object.keys(weights).length) return;
  const changes = Object.entries(parent?.settings ?? {})
    .filter(([key, value]) => own.settings[key] !== value)
    .map(([key, value]) => `${key} from ${value} to ${own.settings[key] ?? "its default"}`);
  throw new InputError(
    `this trial cannot start from weights of another shape. It changes ${changes.join(", ") || "the model"}. ${fix}`,
  );
}

export function checkSegment(
  segment: Segment,
  checkpoint: Checkpoint | undefined,
  trial: { settings: Settings; origin: Origin; parameters: Parameter[] },
): void {
  checkSchedule(trial.settings, segment);
  const trained = checkpoint?.curve.length ?? 0;
  if (trained < segment.after || trained > segment.until) {
    const found = checkpoint ? `its checkpoint is of epoch ${trained}` : "it was given no checkpoint";
    throw new InputError(`this trial should carry on after epoch ${segment.after}, but ${found}.`);
  }
  if (checkpoint) checkInheritance(checkpoint, trial.origin, trial.parameters);
}
