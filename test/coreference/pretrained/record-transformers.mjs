// Records what Hugging Face's transformers makes of the tiny encoders, so that the tests need no Python.
//   node test/coreference/pretrained/record-transformers.mjs > test/coreference/pretrained/transformers.json

import { askTransformers } from "../../../dist/bench/encoder/support.js";
import { folderWith } from "../../../dist/bench/support.js";
import { FAMILIES, tinyEncoder, WORDS } from "./tiny-encoder.mjs";

const recorded = FAMILIES.map((family) => {
  const { pieces, states } = askTransformers(folderWith(tinyEncoder(family)), {
    align: [WORDS],
    encode: [WORDS],
    precisions: ["float32"],
  });
  const lastLayer = Array.from(states.read("float32/0/3").values, (value) => Number(value.toFixed(5)));
  return [family, { ...pieces[0], lastLayer }];
});
console.log(JSON.stringify(Object.fromEntries(recorded)));
