// The entry of the process that encodes a corpus. It takes a file with an `EncodingJob`, writes each of the job's files
// whole, and prints each window's number of words when that is done.
import { readFileSync, writeSync } from "node:fs";
import { InputError } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import { encodeSafetensors, type StoredArrays, toHalves } from "../../tensor/safetensors.js";
import type { ShardDescription } from "./encoded-corpus.js";
import type { EncodingJob } from "./encoding.js";
import { FrozenEncoder } from "./frozen-encoder.js";
import { WordPieces } from "./pieces.js";
import { PretrainedWeights } from "./weights.js";

/** It throws once the parent has gone, which ends this process too. */
function tell(words: number): void {
  writeSync(1, `${words}\n`);
}

function run({ folder, use, layers, shards }: EncodingJob): void {
  const weights = new PretrainedWeights(folder, use.architecture);
  for (const { path, layer } of layers) writeFileAtomically(path, encodeSafetensors(weights.layer(layer), {}));
  const wordPieces = new WordPieces(folder);
  const encoder = new FrozenEncoder(weights, use);
  for (const { path, documents } of shards) {
    const arrays: StoredArrays = {};
    const description: ShardDescription = [];
    for (const { id, sentences, speakers } of documents) {
      const windows = wordPieces.windows(sentences, use.architecture.window, speakers);
      const { moments, ...large } = encoder.encode(windows, tell);
      if (!moments.values.every(Number.isFinite)) {
        throw new InputError(`the encoder gives values that are not finite for document "${id}".`, { file: folder });
      }
      arrays[`moments/${id}`] = moments;
      for (const [kind, array] of Object.entries(large)) {
        if (array) arrays[`${kind}/${id}`] = { shape: array.shape, values: toHalves(array.values) };
      }
      description.push([id, windows.map(({ wordLengths }) => wordLengths)]);
    }
    writeFileAtomically(path, encodeSafetensors(arrays, description));
  }
}

run(JSON.parse(readFileSync(process.argv[2], "utf8")));
