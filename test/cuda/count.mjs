// Trains on a folder of prepared data. It prints what each step of the last epoch asked of the card, with the CPU time
// that the host took for it, and the most card memory that was held by the end of each epoch.
import { join } from "node:path";
import { defaultMetric } from "../../dist/src/coreference/metric-names.js";
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { readPreparedData } from "../../dist/src/coreference/prepared-data.js";
import { resolveSettings } from "../../dist/src/coreference/settings.js";
import { train } from "../../dist/src/coreference/training/train.js";
import { Adam } from "../../dist/src/tensor/adam.js";
import { card } from "../../dist/src/tensor/backends/cuda/kernel.js";

const { folder, params } = JSON.parse(process.argv[2]);
const settings = resolveSettings(params);
const { corpus, inputs } = readPreparedData(folder);
const [steps, held, used] = [[], [], []];

const counts = () => ({ ...card.stream.counts, milliseconds: process.cpuUsage().user / 1000 });
const { minimise } = Adam.prototype;
Adam.prototype.minimise = function (...args) {
  const before = counts();
  const loss = minimise.apply(this, args);
  steps.push(Object.fromEntries(Object.entries(counts()).map(([name, count]) => [name, count - before[name]])));
  return loss;
};

train(buildModel(settings, inputs, 1), {
  ...{ settings, corpus, seed: 1, metric: defaultMetric(settings) },
  checkpointFolder: join(folder, `checkpoint-${process.pid}`),
  report() {
    held.push(card.pool.peak);
    used.push(card.pool.used);
  },
});
console.log(JSON.stringify({ steps: steps.slice(-corpus.train.length), held, used }));
