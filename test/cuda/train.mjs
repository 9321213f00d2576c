// Trains on a folder of prepared data up to an epoch, from the checkpoint if there is one, and prints the backend's name.
import { defaultMetric } from "../../dist/src/coreference/metric-names.js";
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { readPreparedData } from "../../dist/src/coreference/prepared-data.js";
import { resolveSettings } from "../../dist/src/coreference/settings.js";
import { train } from "../../dist/src/coreference/training/train.js";
import { backend } from "../../dist/src/tensor/tf.js";

const { folder, params, checkpointFolder, segment } = JSON.parse(process.argv[2]);
const settings = resolveSettings(params);
const { corpus, inputs } = readPreparedData(folder);
train(buildModel(settings, inputs, 1), {
  ...{ settings, seed: 1, metric: defaultMetric(settings), checkpointFolder, segment },
  corpus: { train: corpus.train.slice(0, 2), dev: corpus.dev.slice(0, 1) },
  origin: { settings: {}, data: "" },
  report() {},
});
console.log(backend.name);
