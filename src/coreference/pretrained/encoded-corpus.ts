// What is kept of a corpus once an encoder has read it: files of a few documents each, and the layers to be tuned.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type NamedArray, type NamedArrays, SafetensorsFile } from "../../tensor/safetensors.js";
import { countWords, type Document } from "../corpus/document.js";
import type { Architecture } from "./architecture.js";

/** How a model uses its encoder. It is part of the trial's id, so it holds no name or path. */
export interface EncoderUse {
  /** Of the encoder's files. */
  sha256: string;
  architecture: Architecture;
  /** A word's vector is the mean of these, in rising order. 0 is the embeddings. */
  layers: number[];
  /** The last layer that is not trained. Layers above the last of `layers` are never run. */
  lastFrozen: number;
  /** Whether the encoder reads a speaker's name before each turn. */
  speakerNames?: true;
}

export function tunedLayers({ layers, lastFrozen }: EncoderUse): number[] {
  return Array.from({ length: Math.max(...layers) - lastFrozen }, (_, index) => lastFrozen + 1 + index);
}

/** A shard has these arrays, as `KIND/DOCUMENT`. */
export interface EncodedDocument {
  /** [words, size]: the frozen layers' share of each word's vector, if they have one. */
  words?: NamedArray;
  /** [pieces, size]: the last frozen layer, if any is tuned. */
  pieces?: NamedArray;
  /** [2, size]: the sum of the words' vectors before any tuning, and the sum of their squares. */
  moments: NamedArray;
}

/** For each document by its id, each window's words' numbers of pieces. */
export type ShardDescription = [id: string, windows: number[][]][];

export const ENCODED_FOLDER = "encoded";

export function shardName(index: number): string {
  return `documents-${index}.safetensors`;
}

export function layerName(layer: number): string {
  return `layer-${layer}.safetensors`;
}

/** The spread that each column is given. */
const DEVIATION = 0.5;

export class EncodedCorpus {
  private readonly documents = new Map<string, { file: SafetensorsFile; windows: number[][] }>();

  constructor(private readonly folder: string) {
    for (const name of readdirSync(folder).filter((name) => /^documents-\d+\.safetensors$/.test(name))) {
      const file = new SafetensorsFile(join(folder, name));
      for (const [id, windows] of file.description<ShardDescription>()) this.documents.set(id, { file, windows });
    }
  }

  windows(id: string): number[][] {
    return this.entry(id).windows;
  }

  /** The rows from `first` up to `after`, in an array of the caller's own. */
  rows(kind: keyof EncodedDocument, id: string, first: number, after: number): Float32Array {
    const { shape, values } = this.entry(id).file.read(`${kind}/${id}`);
    return values.subarray(first * shape[1], after * shape[1]);
  }

  layer(number: number): NamedArrays {
    return new SafetensorsFile(join(this.folder, layerName(number))).readAll("");
  }

  /**
   * [2, size]: what to add to each column and then multiply it by, so that all have the same spread around 0 over these
   * documents. A few of an encoder's columns are huge and nearly constant, and dropout would turn them into noise.
   */
  scalingOver(documents: Document[], size: number): NamedArray {
    const totals = new Float64Array(2 * size);
    for (const { id } of documents) {
      for (const [index, value] of this.rows("moments", id, 0, 2).entries()) totals[index] += value;
    }
    const words = documents.reduce((sum, document) => sum + countWords(document), 0);
    const values = new Float32Array(2 * size);
    for (let column = 0; column < size; column++) {
      const mean = totals[column] / words;
      values[column] = -mean;
      values[size + column] = DEVIATION / Math.sqrt(Math.max(totals[size + column] / words - mean ** 2, 1e-4));
    }
    return { shape: [2, size], values };
  }

  private entry(id: string): { file: SafetensorsFile; windows: number[][] } {
    const entry = this.documents.get(id);
    if (!entry) throw new Error(`the encoded corpus in ${this.folder} lacks document "${id}"`);
    return entry;
  }
}
