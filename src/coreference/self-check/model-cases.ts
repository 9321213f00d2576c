// One training step with two models, which between them use every kind of op that the paper's models need.
import { Random } from "../../support/random.js";
import { Adam } from "../../tensor/adam.js";
import { DropoutMasks, noDropout } from "../../tensor/dropout.js";
import { type Tensor, tf } from "../../tensor/tf.js";
import type { Document } from "../corpus/document.js";
import { buildModel } from "../models/build-model.js";
import { Example } from "../models/input/example.js";
import type { WordInputs } from "../models/input/lexicon.js";
import { resolveSettings } from "../settings.js";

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

export function stepWithModels(record: (what: string, result: Tensor) => void): void {
  for (const [name, params] of Object.entries(MODELS)) {
    const settings = resolveSettings(params);
    const { model, parameters } = buildModel(settings, INPUTS, 1);
    const example = new Example(DOCUMENT);
    const dropout = new DropoutMasks(1).drawnWith(new Random(1));
    const { loss, gradients } = parameters.gradients(() => model.loss(example, dropout));
    record(`the ${name}'s loss`, loss);
    for (const [index, gradient] of gradients.entries()) {
      if (gradient) record(`the ${name}'s gradient at ${parameters.all[index].name}`, gradient);
    }
    new Adam(parameters, settings.clip_norm).step(gradients, settings.learning_rate);
    record(
      `the ${name}'s loss after a step`,
      tf.tidy(() => model.loss(example, noDropout)),
    );
  }
}
