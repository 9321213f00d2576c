// What a model knows of words and genres before it trains, and the frozen inputs that it reads.

import { InputError } from "../../../support/errors.js";
import type { NamedArray, SafetensorsFile } from "../../../tensor/safetensors.js";
import type { Document } from "../../corpus/document.js";
import type { EncodedCorpus, EncoderUse } from "../../pretrained/encoded-corpus.js";

export interface Lexicon {
  /** The words that have a frozen vector, in the order of its rows. */
  vectorWords: string[];
  /** Where the vectors' columns came from, left to right. */
  vectorSources: { name: string; dimension: number }[];
  /** The lower-cased words that have a learned embedding. All others share one. */
  learnedWords: string[];
  genres: string[];
  /** The width of the contextual vectors, or 0. */
  contextSize: number;
  encoder?: EncoderUse;
}

export interface PretrainedInputs {
  corpus: EncodedCorpus;
  /** As `scalingOver` gives it for the training documents. */
  scaling: NamedArray;
}

export interface WordInputs {
  lexicon: Lexicon;
  /** [vectorWords, dimension], each source's part of unit length. */
  vectors: NamedArray;
  context?: SafetensorsFile;
  /** For a lexicon with an encoder. */
  pretrained?: PretrainedInputs;
}

/** Words seen once stay unknown, so that the embedding of unknown words is trained too. */
export function learnedFrom(training: Document[]): Pick<Lexicon, "learnedWords" | "genres"> {
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  for (const word of training.flatMap(({ sentences }) => sentences.flat())) {
    const lower = word.toLowerCase();
    (seen.has(lower) ? repeated : seen).add(lower);
  }
  return { learnedWords: [...repeated], genres: [...new Set(training.flatMap(({ genre }) => genre ?? []))] };
}

export function vocabularyOf(documents: Document[]): Set<string> {
  return new Set(documents.flatMap(({ sentences }) => sentences.flat()));
}

/** Checks that `file` has a [words, size] tensor for each document, and gives that size. */
export function contextSizeOf(file: SafetensorsFile, documents: Document[]): number {
  let size: number | undefined;
  for (const { id, sentences } of documents) {
    const shape = file.shapeOf(id);
    const words = sentences.flat().length;
    if (!shape) {
      const names = file.names().slice(0, 3).join('", "');
      throw new InputError(`no tensor is named "${id}". Name one after each document; it has "${names}"…`, {
        file: file.path,
      });
    }
    size ??= shape[1];
    if (shape.length !== 2 || shape[0] !== words || shape[1] !== size) {
      const mend = `Give one row a word, pooling its pieces: [${words}, ${size ?? "size"}].`;
      throw new InputError(`tensor "${id}" has the shape [${shape.join(", ")}]. ${mend}`, { file: file.path });
    }
  }
  return size ?? 0;
}

/** Joins several sources' vectors side by side, each scaled to unit length. A word that one lacks has zeros there. */
export function joinVectors(
  words: string[],
  sources: { dimension: number; vectors: Map<string, Float32Array> }[],
): NamedArray {
  const width = sources.reduce((sum, { dimension }) => sum + dimension, 0);
  const values = new Float32Array(words.length * width);
  let column = 0;
  for (const { dimension, vectors } of sources) {
    for (const [row, word] of words.entries()) {
      const vector = vectors.get(word);
      const length = vector ? Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) : 0;
      if (vector && length > 0)
        values.set(
          vector.map((value) => value / length),
          row * width + column,
        );
    }
    column += dimension;
  }
  return { shape: [words.length, width], values };
}
