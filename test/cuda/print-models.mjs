// Prints each model's loss, a digest of its gradients and what it decodes, at the real sizes on a small document.
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { Example } from "../../dist/src/coreference/models/input/example.js";
import { resolveSettings } from "../../dist/src/coreference/settings.js";
import { Random } from "../../dist/src/support/random.js";
import { DropoutMasks } from "../../dist/src/tensor/dropout.js";
import { valuesOf } from "../../dist/src/tensor/tf.js";
import { DOCUMENT, INPUTS } from "../coreference/models/tiny.mjs";

const SIZES = {
  "baseline and ontogum": {},
  paper: { char_filters: 50, hidden: 200, antecedents: 250, input_dropout: 0.5, dropout: 0.2 },
};
const MODELS = {
  span: { width_embedding: true },
  tagger: { model: "tagger", beam: 2 },
  "span multitask": { resolver: true, rho: 0.1 },
  "tagger multitask": { model: "tagger", resolver: true, beam: 1 },
  "span multitask over the whole document": { resolver: true, antecedents_from: "document", word_match: true },
  lee2017: { model: "lee2017" },
};

const example = new Example(DOCUMENT);
const context = Float32Array.from({ length: 7 * example.words.length }, (_, at) => Math.sin(at));
const inputs = {
  ...INPUTS,
  lexicon: { ...INPUTS.lexicon, contextSize: 7 },
  context: { read: () => ({ values: context }) },
};
const masks = new DropoutMasks(1);

/** Its norm, and its length along one direction. */
function digest(gradient) {
  const values = gradient ? valuesOf(gradient) : [];
  const sum = (term) => values.reduce((total, value, at) => total + term(value, at), 0);
  return [Math.sqrt(sum((value) => value ** 2)), sum((value, at) => value * Math.sin(at + 1))];
}

const models = {};
for (const [sizes, given] of Object.entries(SIZES)) {
  for (const [name, params] of Object.entries(MODELS)) {
    const { model, parameters } = buildModel(resolveSettings({ ...given, ...params }), inputs, 1);
    const { loss, gradients } = parameters.gradients(() => model.loss(example, masks.drawnWith(new Random(1))));
    models[`${name} at the ${sizes} size`] = {
      loss: valuesOf(loss)[0],
      gradients: gradients.map(digest),
      decoded: model.decode(example, [0.1]).predictions,
    };
    parameters.dispose();
  }
}
console.log(JSON.stringify(models));
