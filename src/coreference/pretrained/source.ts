// From the `encoder`, `encoder_layers` and `tuned_layers` parameters to a model's folder, and the use that is made of it.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { digestOf, sha256 } from "../../support/hash.js";
import { ParameterError } from "../../task/task.js";
import { isFolder } from "../corpus/files.js";
import type { Settings } from "../settings.js";
import { type Architecture, MODEL_FILES, readArchitecture } from "./architecture.js";
import type { EncoderUse } from "./encoded-corpus.js";
import type { Audience } from "./encoding.js";

export interface PretrainedModel {
  folder: string;
  /** For reports. */
  name: string;
  /** Names this very model again, from any folder: its path, or its name on the hub with the commit. */
  source: string;
  sha256: string;
  architecture: Architecture;
}

const PART = String.raw`\w[\w.-]*`;
const HUB_NAME = new RegExp(`^((?:${PART}/)?${PART})(?:@(${PART}(?:/${PART})*))?$`);

/** Refuses a source that cannot be right. Fetches nothing. */
export function checkEncoder(source: string, directory: string): void {
  const folder = resolveUserPath(source, directory);
  if (!isFolder(folder)) {
    if (HUB_NAME.test(source)) return;
    throw new InputError(
      `there is no encoder "${source}": ${folder} is not a folder, and that is no name of a model on the Hugging Face hub, such as roberta-base.`,
    );
  }
  if (existsSync(join(folder, MODEL_FILES.config))) readArchitecture(folder);
  const missing = Object.values(MODEL_FILES).filter((file) => !existsSync(join(folder, file)));
  if (missing.length > 0) {
    throw new InputError(
      `${folder} has no ${missing.join(" and no ")}. In transformers, save_pretrained on a model and on its tokenizer writes what an encoder needs.`,
    );
  }
}

/** A folder of that name comes before a model on the hub. */
export async function provideModel(source: string, directory: string, audience: Audience): Promise<PretrainedModel> {
  checkEncoder(source, directory);
  const local = resolveUserPath(source, directory);
  let found = { folder: local, name: basename(local), source: local };
  if (!isFolder(local)) {
    const [, name, revision = "main"] = HUB_NAME.exec(source) as RegExpExecArray;
    const { provideFromHub } = await import("./hub.js");
    const { folder, commit } = await provideFromHub(name, revision, audience);
    found = { folder, name, source: `${name}@${commit}` };
  }
  const architecture = readArchitecture(found.folder);
  const digests = await Promise.all(Object.values(MODEL_FILES).map((file) => digestOf(join(found.folder, file))));
  return { ...found, architecture, sha256: sha256(digests.join()) };
}

/** The last layers serve the pretraining task, so those just below them say more of a word: 7 to 10 of 12. */
function upperMiddle(layers: number): number[] {
  const first = Math.floor(layers / 2) + 1;
  return Array.from({ length: Math.max(1, Math.round((5 * layers) / 6) - first + 1) }, (_, index) => first + index);
}

export function useOf(
  { name, sha256, architecture }: PretrainedModel,
  { encoder_layers, tuned_layers, speaker_names }: Pick<Settings, "encoder_layers" | "tuned_layers" | "speaker_names">,
): EncoderUse {
  const count = architecture.layers;
  const asked = encoder_layers ?? (tuned_layers === 0 ? upperMiddle(count) : [count]);
  const layers = [...new Set(asked.map((layer) => (layer < 0 ? count + 1 + layer : layer)))].sort((a, b) => a - b);
  const top = layers[layers.length - 1];
  if (layers[0] < 0 || top > count) {
    throw new ParameterError(
      "encoder_layers",
      `encoder_layers is ${asked.join(", ")}, but ${name} has layers 1 to ${count}, and 0 for its embeddings.`,
    );
  }
  const tuned = tuned_layers === "all" ? top : tuned_layers;
  if (tuned > top) {
    const limit = top === count ? `${name} has ${count} layers` : `encoder_layers reads nothing above layer ${top}`;
    throw new ParameterError("tuned_layers", `tuned_layers is ${tuned}, but ${limit}.`);
  }
  return { sha256, architecture, layers, lastFrozen: top - tuned, ...(speaker_names && { speakerNames: true }) };
}
