// The sweep side of bench/training.mjs. It reads one command a line, and answers each with a line of JSON.
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { buildModel } from "../../dist/src/coreference/models/build-model.js";
import { Example } from "../../dist/src/coreference/models/input/example.js";
import { goldTags } from "../../dist/src/coreference/models/tagger-model.js";
import { readPreparedData } from "../../dist/src/coreference/prepared-data.js";
import { resolveSettings, selectionThreshold } from "../../dist/src/coreference/settings.js";
import { Random } from "../../dist/src/support/random.js";
import { Adam } from "../../dist/src/tensor/adam.js";
import { DropoutMasks, noDropout } from "../../dist/src/tensor/dropout.js";
import { encodeSafetensors, prefixed } from "../../dist/src/tensor/safetensors.js";
import { tf, valuesOf } from "../../dist/src/tensor/tf.js";

const { folder, params, jobFile, everyNth } = JSON.parse(process.argv[2]);
const settings = resolveSettings(params);
const tau = selectionThreshold(settings);
const { corpus, inputs } = readPreparedData(folder);
const train = corpus.train.filter((_, index) => index % everyNth === 0);
const { model, parameters } = buildModel(settings, inputs, 1);
const dropout = new DropoutMasks(1).drawnWith(new Random(1));
const optimiser = new Adam(parameters, settings.clip_norm);
const step = (example) => optimiser.minimise(() => model.loss(example, dropout), settings.learning_rate);

function wordsPerSecond(documents, work) {
  const started = performance.now();
  for (const document of documents) work(new Example(document));
  const seconds = (performance.now() - started) / 1000;
  return documents.reduce((sum, { sentences }) => sum + sentences.flat().length, 0) / seconds;
}

/** Trains for a while, so that candidates and tags are realistic. */
const warm = () => wordsPerSecond(new Random(1).shuffled([...train, ...train, ...train]), step);

/** Hands the twin its weights and documents. */
function prepare() {
  warm();
  const { loss, gradient } = parameters.differentiate(() => model.loss(new Example(train[0]), noDropout));
  const parts = tf.split(
    gradient,
    parameters.all.map(({ value }) => value.size),
  );
  const gradients = parameters.all.map(({ name, shape }, index) => [name, { shape, values: valuesOf(parts[index]) }]);
  const tagged = (documents) =>
    documents.map((document) => ({ ...document, tags: goldTags(new Example(document)).map(({ tags }) => tags) }));
  const arrays = {
    ...prefixed("weights/", parameters.export()),
    ...prefixed("gradients/", Object.fromEntries(gradients)),
    vectors: inputs.vectors,
  };
  const job = {
    settings,
    tau,
    lexicon: inputs.lexicon,
    train: tagged(train),
    dev: tagged(corpus.dev),
    loss: valuesOf(loss)[0],
  };
  writeFileSync(jobFile, encodeSafetensors(arrays, job));
  return true;
}

const COMMANDS = {
  warm,
  prepare,
  train: () => wordsPerSecond(train, step),
  decode: () => wordsPerSecond(corpus.dev, (example) => model.decode(example, [tau])),
  memory: () => process.resourceUsage().maxRSS * 1024,
};
for await (const line of createInterface({ input: process.stdin })) console.log(JSON.stringify(COMMANDS[line]()));
