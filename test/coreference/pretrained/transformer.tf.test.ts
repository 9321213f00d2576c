import { expect, test } from "vitest";
import { readArchitecture } from "../../../src/coreference/pretrained/architecture.js";
import { FrozenEncoder } from "../../../src/coreference/pretrained/frozen-encoder.js";
import { PretrainedWeights } from "../../../src/coreference/pretrained/weights.js";
import { valuesOf } from "../../../src/tensor/tf.js";
import { scratch } from "../../support/cli.js";
import { FAMILIES, SIZE, tinyEncoder } from "./tiny-encoder.mjs";
import RECORDED from "./transformers.json";

function open(family, options = {}) {
  const folder = scratch(tinyEncoder(family, options));
  const architecture = readArchitecture(folder);
  return new FrozenEncoder(new PretrainedWeights(folder, architecture), { architecture, layers: [3], lastFrozen: 3 });
}

const closeTo = (values) => values.map((value) => expect.closeTo(value, 4));

test.each(FAMILIES)("%s: hidden states are those of transformers, and a word is the mean of its pieces", (family) => {
  const { ids, wordLengths, lastLayer } = RECORDED[family];
  const encoder = open(family);
  expect([...valuesOf(encoder.hiddenStates(ids)[3])]).toEqual(closeTo(lastLayer));

  const pieces = ids.map((_, piece) => lastLayer.slice(piece * SIZE, (piece + 1) * SIZE)).slice(1);
  const means = wordLengths.flatMap((length) =>
    pieces
      .splice(0, length)
      .reduce((mean, row) => mean.map((sum, at) => sum + row[at] / length), new Array(SIZE).fill(0)),
  );
  const window = { ids, wordLengths };
  expect([...encoder.encode([window, window]).words.values]).toEqual(closeTo([...means, ...means]));
});

test.each([
  [{ num_hidden_layers: 4 }, /model.safetensors: it does not fit.*3 layers, not 4/],
  [{ max_position_embeddings: 64 }, /only 32 positions/],
  [{ hidden_act: "relu" }, /config.json: .*hidden_act/],
  [{ position_embedding_type: "relative_key" }, /position_embedding_type/],
  [{ num_attention_heads: 5 }, /5 heads do not divide/],
])("a model with %j is refused", (config, reason) => {
  expect(() => open("bert", { config })).toThrow(reason);
});
