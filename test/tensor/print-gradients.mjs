// Prints each model's loss and gradient, with dropout, at the given sizes and on the backend that the environment selects.
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { Example } from "../../dist/src/coreference/models/input/example.js";
import { resolveSettings } from "../../dist/src/coreference/settings.js";
import { Random } from "../../dist/src/support/random.js";
import { DropoutMasks } from "../../dist/src/tensor/dropout.js";
import { backend } from "../../dist/src/tensor/tf.js";
import { DOCUMENT, INPUTS, MODELS, SIZES } from "../coreference/models/tiny.mjs";

const dropout = new DropoutMasks(1).drawnWith(new Random(1));
const models = Object.values(MODELS).map((params) => {
  const { model, parameters } = buildModel(
    resolveSettings({ ...SIZES, ...JSON.parse(process.argv[2]), ...params }),
    INPUTS,
    1,
  );
  const { loss, gradient } = parameters.differentiate(() => model.loss(new Example(DOCUMENT), dropout));
  return { loss: loss.arraySync(), gradient: gradient.arraySync() };
});
console.log(JSON.stringify({ backend: backend.name, models }));
