// A trained model on disk: one safetensors file that holds all that prediction needs.
import { join } from "node:path";
import { InputError } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import type { Params } from "../../task/task.js";
import { encodeSafetensors, type NamedArray, prefixed, SafetensorsFile } from "../../tensor/safetensors.js";
import type { Lexicon } from "../models/input/lexicon.js";
import type { Trained } from "./checkpoint.js";

export const MODEL_FILE = "model.safetensors";
const FORMAT = 1;

export interface StoredModel extends Trained {
  /** As `trainingSettings` gives them. */
  settings: Params;
  lexicon: Lexicon;
  vectors: NamedArray;
}

export function saveModel(folder: string, { bestWeights, vectors, ...description }: StoredModel): void {
  const arrays = { ...prefixed("weights/", bestWeights), vectors };
  writeFileAtomically(join(folder, MODEL_FILE), encodeSafetensors(arrays, { format: FORMAT, ...description }));
}

export function loadModel(folder: string): StoredModel {
  const file = new SafetensorsFile(join(folder, MODEL_FILE));
  const { format, ...description } = file.description<
    Omit<StoredModel, "bestWeights" | "vectors"> & { format: number }
  >();
  if (format > FORMAT) {
    const reason = `this model has format ${format}, and this release reads up to ${FORMAT}. Upgrade sweep.`;
    throw new InputError(reason, { file: file.path });
  }
  return { ...description, bestWeights: file.readAll("weights/"), vectors: file.read("vectors") };
}
