// The files that a trial trains from. The coordinator writes them, and they reach any worker by their hash.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { encodeSafetensors, type NamedArray, SafetensorsFile } from "../tensor/safetensors.js";
import type { Corpus } from "./corpus/document.js";
import type { Lexicon, WordInputs } from "./models/input/lexicon.js";

export const DATA_FILES = { corpus: "corpus.json", vectors: "vectors.safetensors", context: "context.safetensors" };

export function encodeVectors(vectors: NamedArray, lexicon: Lexicon): Buffer {
  return encodeSafetensors({ vectors }, lexicon);
}

export function readPreparedData(folder: string): { corpus: Corpus; inputs: WordInputs } {
  const file = new SafetensorsFile(join(folder, DATA_FILES.vectors));
  const lexicon = file.description<Lexicon>();
  const context = lexicon.contextSize > 0 ? new SafetensorsFile(join(folder, DATA_FILES.context)) : undefined;
  return {
    corpus: JSON.parse(readFileSync(join(folder, DATA_FILES.corpus), "utf8")),
    inputs: { lexicon, vectors: file.read("vectors"), context },
  };
}
