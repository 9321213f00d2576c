// The cached form of word vectors, from which a corpus's rows are read without touching the rest:
// rows of 32-bit floats, then a JSON index of the words, then the index's length in 4 bytes.
import { closeSync, createWriteStream, fstatSync, openSync, readSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { InputError } from "../../../support/errors.js";
import type { VectorTable } from "./text.js";

export const PACKED_VERSION = 1;

interface Index {
  dimension: number;
  words: string[];
}

export type VectorRow = [word: string, values: number[]];

export async function writePackedVectors(
  path: string,
  dimension: number,
  batches: AsyncIterable<VectorRow[]> | VectorRow[][],
): Promise<void> {
  async function* pieces(): AsyncGenerator<Uint8Array> {
    const index: Index = { dimension, words: [] };
    for await (const rows of batches) {
      const values = new Float32Array(rows.length * dimension);
      for (const [at, [word, row]] of rows.entries()) {
        index.words.push(word);
        values.set(row, at * dimension);
      }
      yield new Uint8Array(values.buffer);
    }
    const json = Buffer.from(JSON.stringify(index));
    yield json;
    yield new Uint8Array(Uint32Array.of(json.length).buffer);
  }
  await pipeline(pieces, createWriteStream(path));
}

function readIndex(descriptor: number, path: string): Index {
  try {
    const end = fstatSync(descriptor).size - 4;
    const length = new Uint32Array(1);
    readSync(descriptor, length, 0, 4, end);
    const json = Buffer.alloc(Math.min(length[0], end));
    readSync(descriptor, json, 0, json.length, end - json.length);
    return JSON.parse(json.toString());
  } catch {
    throw new InputError("this cached file is damaged. Delete it, and it will be fetched again.", { file: path });
  }
}

export function readPackedVectors(path: string, wanted: Set<string>): VectorTable {
  const descriptor = openSync(path, "r");
  try {
    const { dimension, words } = readIndex(descriptor, path);
    const vectors = new Map<string, Float32Array>();
    for (const [row, word] of words.entries()) {
      if (!wanted.has(word)) continue;
      const vector = new Float32Array(dimension);
      readSync(descriptor, vector, 0, vector.byteLength, row * vector.byteLength);
      vectors.set(word, vector);
    }
    return { dimension, vectors };
  } finally {
    closeSync(descriptor);
  }
}
