// All that a trial needs to carry on after an epoch. Each epoch's random draws follow from the seed and its number.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomically } from "../../support/files/paths.js";
import type { Step } from "../../task/protocol.js";
import type { Params } from "../../task/task.js";
import type { AdamState } from "../../tensor/adam.js";
import { encodeSafetensors, type NamedArrays, prefixed, SafetensorsFile } from "../../tensor/safetensors.js";

export interface Trained {
  /** One step an epoch. */
  curve: Step[];
  bestEpoch: number;
  bestWeights: NamedArrays;
}

/** What trained a checkpoint, for a trial that would start from it. */
export interface Origin {
  settings: Params;
  /** A hash of the corpus and the lexicon. */
  data: string;
}

export interface Checkpoint extends Trained {
  origin?: Origin;
  weights: NamedArrays;
  /** Their running average over the epochs. Empty without `averaging`. */
  average: NamedArrays;
  optimiser: AdamState;
}

type Description = Pick<Checkpoint, "curve" | "bestEpoch" | "origin"> & { steps: number };

const FILE = "checkpoint.safetensors";

export function saveCheckpoint(
  folder: string,
  { curve, bestEpoch, bestWeights, weights, average, optimiser, origin }: Checkpoint,
): void {
  const { steps, mean, square } = optimiser;
  const arrays = {
    ...prefixed("best/", bestWeights),
    ...prefixed("current/", weights),
    ...prefixed("average/", average),
    mean: { shape: [mean.length], values: mean },
    square: { shape: [square.length], values: square },
  };
  writeFileAtomically(
    join(folder, FILE),
    encodeSafetensors(arrays, { curve, bestEpoch, steps, origin } satisfies Description),
  );
}

export function loadCheckpoint(folder: string): Checkpoint | undefined {
  if (!existsSync(join(folder, FILE))) return undefined;
  const file = new SafetensorsFile(join(folder, FILE));
  const { steps, ...description } = file.description<Description>();
  const optimiser = { steps, mean: file.read("mean").values, square: file.read("square").values };
  const [bestWeights, weights, average] = ["best/", "current/", "average/"].map((prefix) => file.readAll(prefix));
  return { ...description, bestWeights, weights, average, optimiser };
}
