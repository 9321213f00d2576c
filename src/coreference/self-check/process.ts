// The entry of a process that takes one training step with two models, on the backend that its environment names.
import { Random } from "../../support/random.js";
import { Adam } from "../../tensor/adam.js";
import { DropoutMasks, noDropout } from "../../tensor/dropout.js";
import { backend, tf, valuesOf } from "../../tensor/tf.js";
import type { Document } from "../corpus/document.js";
import { buildModel } from "../models/build-model.js";
import { Example } from "../models/input/example.js";
import type { WordInputs } from "../models/input/lexicon.js";
import { resolveSettings } from "../settings.js";
import type { Computed, Steps } from "./check.js";

// Between them they use every kind of kernel that the paper's models need, and LSTMs on one block and on several.
const MODELS = {
  "span scorer": { resolver: true, rho: 0.1, embedding_size: 16 },
  tagger: { model: "tagger", resolver: true, embedding_size: 16 },
};

const DOCUMENT: Document = {
  id: "self-check",
  sentences: ["Ann met her friend Bo .", "He waved"].map((text) => text.split(" ")),
  // biome-ignore format: one chain a line
  clusters: [
    [[0, 0], [2, 2]],
    [[2, 4], [6, 6]],
  ],
};

const INPUTS: WordInputs = {
  lexicon: { vectorWords: [], vectorSources: [], learnedWords: ["her", "he"], genres: [], contextSize: 0 },
  vectors: { shape: [0, 0], values: new Float32Array(0) },
};

const computed: Computed = {};
for (const [name, params] of Object.entries(MODELS)) {
  const settings = resolveSettings(params);
  const { model, parameters } = buildModel(settings, INPUTS, 1);
  const example = new Example(DOCUMENT);
  const dropout = new DropoutMasks(1).drawnWith(new Random(1));
  const record = (what: string, values: Float32Array): void => {
    computed[`the ${name}'s ${what}`] = Buffer.from(values.slice().buffer).toString("base64");
  };
  const { loss, gradients } = parameters.gradients(() => model.loss(example, dropout));
  record("loss", valuesOf(loss));
  for (const [index, gradient] of gradients.entries()) {
    if (gradient) record(`gradient at ${parameters.all[index].name}`, valuesOf(gradient));
  }
  new Adam(parameters, settings.clip_norm).step(gradients, settings.learning_rate);
  record("loss after a step", valuesOf(tf.tidy(() => model.loss(example, noDropout))));
}
console.log(JSON.stringify({ device: backend.device, computed } satisfies Steps));
