// The sweep side of bench/training.ts. It reads one command a line, and answers each with a line of JSON.
import { existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Document } from "../../src/coreference/corpus/document.js";
import { buildModel } from "../../src/coreference/models/build-model.js";
import { Example } from "../../src/coreference/models/input/example.js";
import { goldTags } from "../../src/coreference/models/tagger-model.js";
import { readPreparedData } from "../../src/coreference/prepared-data.js";
import { resolveSettings, selectionThreshold } from "../../src/coreference/settings.js";
import { Random } from "../../src/support/random.js";
import { Adam } from "../../src/tensor/adam.js";
import { DropoutMasks, noDropout } from "../../src/tensor/dropout.js";
import { encodeSafetensors, prefixed, SafetensorsFile } from "../../src/tensor/safetensors.js";
import { backend, tf, valuesOf } from "../../src/tensor/tf.js";
import type { Prepared } from "./support.js";

export interface Request extends Prepared {
  jobFile: string;
  everyNth: number;
  passes: number;
  gpu: boolean;
  cpuTime: boolean;
}

/** What each side answers to each command. */
export interface Answers {
  prepare: { peak: number };
  train: { words: number; seconds: number };
  decode: Answers["train"];
  memory: { host: number; card?: number };
}

const { folder, params, jobFile, everyNth, passes, gpu, cpuTime }: Request = JSON.parse(process.argv[2]);
if (gpu && backend.device === "cpu") throw new Error(`The ${backend.name} backend does not use the card.`);
const settings = resolveSettings(params);
const tau = selectionThreshold(settings);
const { corpus, inputs } = readPreparedData(folder);
const train = corpus.train.filter((_, index) => index % everyNth === 0);
const { model, parameters } = buildModel(settings, inputs, 1);
if (existsSync(jobFile)) parameters.import(new SafetensorsFile(jobFile).readAll("weights/"));
const dropout = new DropoutMasks(1).drawnWith(new Random(1));
const optimiser = new Adam(parameters, settings.clip_norm);
const step = (example: Example): number =>
  optimiser.minimise(() => model.loss(example, dropout), settings.learning_rate);

const now = (): number =>
  cpuTime ? (process.cpuUsage().user + process.cpuUsage().system) / 1e6 : performance.now() / 1000;

function timed(documents: Document[], work: (example: Example) => void): Answers["train"] {
  const started = now();
  let words = 0;
  for (const document of Array.from({ length: passes }, () => documents).flat()) {
    const example = new Example(document);
    work(example);
    words += example.words.length;
  }
  // Waits for a card to finish.
  valuesOf(parameters.all[parameters.all.length - 1].value);
  return { words, seconds: now() - started };
}

/** Of a large product. PyTorch's library does not reach it on every make of processor. */
function peakOperationsPerSecond(): number {
  const side = gpu ? 4096 : 768;
  const matrix = tf.ones([side, side]);
  const seconds = Array.from({ length: 10 }, () => {
    const started = now();
    tf.tidy(() => valuesOf(tf.slice(backend.product(matrix, matrix), 0, 1)));
    return now() - started;
  });
  return (2 * side ** 3) / Math.min(...seconds);
}

/** Trains for a while, so that candidates and tags are realistic, and writes the weights that each side starts from. */
function prepare(): Answers["prepare"] {
  for (const document of new Random(1).shuffled([...train, ...train, ...train])) step(new Example(document));
  const { loss, gradient } = parameters.differentiate(() => model.loss(new Example(train[0]), noDropout));
  const parts = tf.split(
    gradient,
    parameters.all.map(({ value }) => value.size),
  );
  const gradients = parameters.all.map(({ name, shape }, index) => [name, { shape, values: valuesOf(parts[index]) }]);
  const tagged = (documents: Document[]): object[] =>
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
  return { peak: peakOperationsPerSecond() };
}

const { card } = backend.name === "cuda" ? await import("../../src/tensor/backends/cuda/kernel.js") : {};

const COMMANDS: Record<string, () => Answers[keyof Answers]> = {
  prepare,
  train: () => timed(train, step),
  decode: () => timed(corpus.dev, (example) => model.decode(example, [tau])),
  memory: () => ({ host: process.resourceUsage().maxRSS * 1024, card: card?.pool.peak }),
};
for await (const line of createInterface({ input: process.stdin })) console.log(JSON.stringify(COMMANDS[line]()));
