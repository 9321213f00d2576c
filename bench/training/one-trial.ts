// Trains on a cut of the prepared corpus, and prints the time to its first step and each epoch's time and memory.
import { join } from "node:path";
import { type Cluster, countWords, type Span, type TrainingDocument } from "../../src/coreference/corpus/document.js";
import { defaultMetric } from "../../src/coreference/metric-names.js";
import { buildModel } from "../../src/coreference/models/build-model.js";
import type { Model } from "../../src/coreference/models/model.js";
import { readPreparedData } from "../../src/coreference/prepared-data.js";
import { resolveSettings } from "../../src/coreference/settings.js";
import { train } from "../../src/coreference/training/train.js";
import type { Prepared } from "./support.js";

/** So many documents, or one of the corpus's first `words` words, in its own sentences or as a single one. */
export type Cut = { documents: number } | { words: number; oneSentence?: boolean };

export interface Measured {
  firstStepEnd: number;
  words: number;
  epochs: { seconds: number; peak: number }[];
}

const { folder, params, cut }: Prepared & { cut: Cut } = JSON.parse(process.argv[2]);
const settings = resolveSettings(params);
const { corpus, inputs } = readPreparedData(folder);

function joinDocuments(words: number, oneSentence?: boolean): TrainingDocument {
  const [sentences, clusters]: [string[][], Cluster[]] = [[], []];
  let total = 0;
  for (const document of corpus.train) {
    clusters.push(...document.clusters.map((cluster) => cluster.map(([a, b]): Span => [a + total, b + total])));
    for (const sentence of document.sentences) {
      if (total < words) sentences.push(sentence.slice(0, words - total));
      total += sentence.length;
    }
  }
  const within = clusters.map((cluster) => cluster.filter(([, end]) => end < words)).filter(({ length }) => length > 1);
  return { id: "joined", sentences: oneSentence ? [sentences.flat()] : sentences, clusters: within, unannotated: [] };
}

const chosen =
  "words" in cut
    ? [joinDocuments(cut.words, cut.oneSentence)]
    : corpus.train.filter((_, index) => index % Math.ceil(corpus.train.length / cut.documents) === 0);
const words = chosen.reduce((sum, document) => sum + countWords(document), 0);

const { model, parameters } = buildModel(settings, inputs, 1);
const stepStarts: number[] = [];
const timed: Model = {
  decode: (...args) => model.decode(...args),
  loss(...args) {
    stepStarts.push(performance.now());
    return model.loss(...args);
  },
};
const epochs: Measured["epochs"] = [];
train(
  { model: timed, parameters },
  {
    ...{ settings, seed: 1, metric: defaultMetric(settings), origin: { settings: params, data: "" } },
    corpus: { train: chosen, dev: chosen.slice(0, 2), test: [] },
    checkpointFolder: join(folder, `checkpoint-${process.pid}`),
    report({ metrics }) {
      const seconds = words / Number(metrics["train/tokens_per_second"]);
      epochs.push({ seconds, peak: process.resourceUsage().maxRSS * 1024 });
    },
  },
);
console.log(JSON.stringify({ firstStepEnd: stepStarts[1] / 1000, words, epochs } satisfies Measured));
