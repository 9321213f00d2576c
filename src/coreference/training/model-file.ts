// A trained model on disk: one safetensors file that holds all that prediction needs.
import { join } from "node:path";
import { InputError } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import type { Params } from "../../task/task.js";
import { encodeSafetensors, type NamedArray, prefixed, SafetensorsFile } from "../../tensor/safetensors.js";
import type { Lexicon } from "../models/input/lexicon.js";
import type { Trained } from "./checkpoint.js";

export const MODEL_FILE = "model.safetensors";
/** Format 2 brought encoders and the resolver's added settings. */
const FORMAT = 2;

export interface StoredModel extends Trained {
  /** As `trainingSettings` gives them. */
  settings: Params;
  lexicon: Lexicon;
  vectors: NamedArray;
  /** The frozen part of a pretrained encoder is not in the file, which only says where it came from. */
  encoder?: { source: string; scaling: NamedArray };
}

type Description = Omit<StoredModel, "bestWeights" | "vectors" | "encoder"> & { format: number; encoder?: string };

export function saveModel(folder: string, { bestWeights, vectors, encoder, ...rest }: StoredModel): void {
  const arrays = { ...prefixed("weights/", bestWeights), vectors, ...(encoder && { scaling: encoder.scaling }) };
  const description: Description = { format: FORMAT, ...rest, encoder: encoder?.source };
  writeFileAtomically(join(folder, MODEL_FILE), encodeSafetensors(arrays, description));
}

export function loadModel(folder: string): StoredModel {
  const file = new SafetensorsFile(join(folder, MODEL_FILE));
  const { format, encoder: source, ...description } = file.description<Description>();
  if (format > FORMAT) {
    const reason = `this model has format ${format}, and this release reads up to ${FORMAT}. Upgrade sweep.`;
    throw new InputError(reason, { file: file.path });
  }
  const encoder = source === undefined ? undefined : { source, scaling: file.read("scaling") };
  return { ...description, encoder, bestWeights: file.readAll("weights/"), vectors: file.read("vectors") };
}
