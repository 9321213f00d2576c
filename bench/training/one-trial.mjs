// Trains on a cut of the prepared corpus, and prints the time to its first step and each epoch's time and memory.
import { join } from "node:path";
import { defaultMetric } from "../../dist/src/coreference/metric-names.js";
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { readPreparedData } from "../../dist/src/coreference/prepared-data.js";
import { resolveSettings } from "../../dist/src/coreference/settings.js";
import { train } from "../../dist/src/coreference/training/train.js";

const { folder, params, documents, copies = 1, joined } = JSON.parse(process.argv[2]);
const settings = resolveSettings(params);
const { corpus, inputs } = readPreparedData(folder);

/** One document of the corpus's first `words` words, in its own sentences or as a single one. */
function joinDocuments({ words, oneSentence }) {
  const [sentences, clusters] = [[], []];
  let total = 0;
  for (const document of corpus.train) {
    clusters.push(...document.clusters.map((cluster) => cluster.map((span) => span.map((word) => word + total))));
    for (const sentence of document.sentences) {
      if (total < words) sentences.push(sentence.slice(0, words - total));
      total += sentence.length;
    }
  }
  const within = clusters.map((cluster) => cluster.filter(([, end]) => end < words)).filter(({ length }) => length > 1);
  return { id: "joined", sentences: oneSentence ? [sentences.flat()] : sentences, clusters: within, unannotated: [] };
}

const spread = corpus.train.filter((_, index) => index % Math.ceil(corpus.train.length / documents) === 0);
const chosen = joined ? [joinDocuments(joined)] : spread;
const cut = { train: Array.from({ length: copies }, () => chosen).flat(), dev: chosen.slice(0, 2) };
const words = cut.train.reduce((sum, { sentences }) => sum + sentences.flat().length, 0);

const { model, parameters } = buildModel(settings, inputs, 1);
const stepStarts = [];
const timed = {
  decode: (...args) => model.decode(...args),
  loss: (...args) => stepStarts.push(performance.now()) && model.loss(...args),
};
const epochs = [];
const report = ({ metrics }) =>
  epochs.push({ seconds: words / metrics["train/tokens_per_second"], peak: process.resourceUsage().maxRSS * 1024 });
const checkpointFolder = join(folder, `checkpoint-${process.pid}`);
train(
  { model: timed, parameters },
  { settings, corpus: cut, seed: 1, metric: defaultMetric(settings), checkpointFolder, report },
);
console.log(JSON.stringify({ firstStepEnd: stepStarts[1] / 1000, words, epochs }));
