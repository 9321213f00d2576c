// The files that a trial trains from. The coordinator writes them, and they reach any worker by their hash.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Fold } from "../task/task.js";
import { encodeSafetensors, type NamedArray, SafetensorsFile } from "../tensor/safetensors.js";
import type { Corpus } from "./corpus/document.js";
import { type Lexicon, learnedFrom, type WordInputs } from "./models/input/lexicon.js";
import { ENCODED_FOLDER, EncodedCorpus } from "./pretrained/encoded-corpus.js";
import { splitsOfFold } from "./training/folds.js";

export const DATA_FILES = { corpus: "corpus.json", vectors: "vectors.safetensors", context: "context.safetensors" };

export function encodeVectors(vectors: NamedArray, lexicon: Lexicon): Buffer {
  return encodeSafetensors({ vectors }, lexicon);
}

export function readPreparedData(folder: string, fold?: Fold): { corpus: Corpus; inputs: WordInputs } {
  const whole: Corpus = JSON.parse(readFileSync(join(folder, DATA_FILES.corpus), "utf8"));
  const corpus = fold ? splitsOfFold(whole, fold) : whole;
  const file = new SafetensorsFile(join(folder, DATA_FILES.vectors));
  const lexicon = { ...file.description<Lexicon>(), ...(fold && learnedFrom(corpus.train)) };
  const context = lexicon.contextSize > 0 ? new SafetensorsFile(join(folder, DATA_FILES.context)) : undefined;
  const inputs: WordInputs = { lexicon, vectors: file.read("vectors"), context };
  if (lexicon.encoder) {
    const encoded = new EncodedCorpus(join(folder, ENCODED_FOLDER));
    inputs.pretrained = {
      corpus: encoded,
      scaling: encoded.scalingOver(corpus.train, lexicon.encoder.architecture.size),
    };
  }
  return { corpus, inputs };
}
