import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { countWords } from "../../../src/coreference/corpus/document.js";
import { Example } from "../../../src/coreference/models/input/example.js";
import { PretrainedWords } from "../../../src/coreference/models/input/pretrained-words.js";
import { readPreparedData } from "../../../src/coreference/prepared-data.js";
import { resolveSettings } from "../../../src/coreference/settings.js";
import { createTask } from "../../../src/coreference/task.js";
import { loadModel } from "../../../src/coreference/training/model-file.js";
import { noDropout } from "../../../src/tensor/dropout.js";
import { Parameters } from "../../../src/tensor/parameters.js";
import { valuesOf } from "../../../src/tensor/tf.js";
import { scratch } from "../../support/cli.js";
import { prepared, trial } from "../models/trial.js";
import { SIZE, tinyEncoder } from "./tiny-encoder.mjs";

async function wordsOf(params) {
  const { folder, payload } = await prepared({ encoder: scratch(tinyEncoder()), ...params });
  const { corpus, inputs } = readPreparedData(folder);
  const parameters = new Parameters(1);
  const words = new PretrainedWords(parameters, resolveSettings(payload), inputs.lexicon.encoder, inputs.pretrained);
  return { corpus, parameters, vectors: (example) => [...valuesOf(words.apply(example, noDropout))] };
}

test("before training, tuned layers give the frozen vectors, for a document and for a run of its sentences", async () => {
  const frozen = await wordsOf({ encoder_layers: "1-3" });
  const [document] = frozen.corpus.dev;
  const whole = frozen.vectors(new Example(document));
  const part = new Example(document, 3, 2);
  const closeTo = (values) => values.map((value) => expect.closeTo(value, 1.5));
  for (const { vectors } of [
    frozen,
    await wordsOf({ encoder_layers: "1-3", tuned_layers: 2 }),
    await wordsOf({ encoder_layers: "1-3", tuned_layers: "all" }),
  ]) {
    expect(vectors(new Example(document))).toEqual(closeTo(whole));
    expect(vectors(part)).toEqual(closeTo(whole.slice(part.offset * SIZE, (part.offset + part.words.length) * SIZE)));
  }

  const training = frozen.corpus.train.flatMap((each) => frozen.vectors(new Example(each)));
  const column = training.filter((_, index) => index % SIZE === 5);
  const meanOf = (values) => values.reduce((sum, value) => sum + value) / values.length;
  expect([meanOf(column), meanOf(column.map((value) => value ** 2))]).toEqual([
    expect.closeTo(0),
    expect.closeTo(0.25),
  ]);
});

test("speakers' names change the words' vectors and not their number, frozen or tuned", async () => {
  const [plain, frozen, tuned] = [
    await wordsOf({ encoder_layers: "1-3" }),
    await wordsOf({ encoder_layers: "1-3", speaker_names: true }),
    await wordsOf({ encoder_layers: "1-3", speaker_names: true, tuned_layers: 2 }),
  ];
  const document = plain.corpus.train.find(({ speakers }) => speakers?.some(Boolean));
  const part = new Example(document, 3, 2);
  const named = frozen.vectors(part);
  expect(named).toHaveLength(part.words.length * SIZE);
  expect(named).not.toEqual(plain.vectors(part));
  expect(tuned.vectors(part)).toEqual(named.map((value) => expect.closeTo(value, 1.5)));
});

test("the top layers alone are tuned, at their own rate, and a stopped trial carries on exactly", async () => {
  const params = { encoder: scratch(tinyEncoder()), tuned_layers: 2, encoder_learning_rate: 1e-4 };
  const [output, checkpoint] = [scratch(), scratch()];
  const unbroken = await trial(params, { output });
  const start = (await wordsOf(params)).parameters.export();
  const { bestWeights, bestEpoch } = loadModel(output);
  expect(new Set(Object.keys(start).map((name) => name.split("/")[1]))).toEqual(new Set(["2", "3"]));
  for (const [name, { values }] of Object.entries(start)) {
    const moved = Math.max(...values.map((value, index) => Math.abs(value - bestWeights[name].values[index])));
    // Adam moves a weight by about its rate a step, and an epoch has four steps.
    expect(moved, name).toBeGreaterThan(0.5e-4);
    expect(moved, name).toBeLessThan(bestEpoch * 4 * 2e-4);
  }

  const stop = () => {
    throw new Error("stopped");
  };
  await expect(trial(params, { checkpoint, report: stop })).rejects.toThrow("stopped");
  expect(await trial(params, { checkpoint })).toEqual(unbroken);
});

test("a corpus is encoded once, by content, and an interruption loses only the unfinished files", async () => {
  const progress = vi.fn();
  const prepare = (params) =>
    createTask({ directory: ".", notify: () => {}, progress }).prepare({ corpus: "sample:40", ...params });
  const files = tinyEncoder("bert", { seed: scratch() });
  const first = await prepare({ encoder: scratch(files) });
  const total = Object.values(JSON.parse(readFileSync(first.inputs[0].path, "utf8")))
    .flat()
    .reduce((sum, document) => sum + countWords(document), 0);
  expect(progress).toHaveBeenLastCalledWith("Encoding words", total, total);

  progress.mockClear();
  const copy = await prepare({ encoder: scratch(files), encoder_layers: [-2, 3] });
  expect([copy.inputs, copy.training, progress.mock.calls]).toEqual([first.inputs, first.training, []]);

  const [kept, ...lost] = first.inputs.filter(({ derived }) => derived);
  const written = statSync(kept.path).mtimeMs;
  for (const { path } of lost) rmSync(path);
  expect((await prepare({ encoder: scratch(files) })).inputs).toEqual(first.inputs);
  expect(progress.mock.calls[0][1]).toBeGreaterThan(0);
  expect([statSync(kept.path).mtimeMs, existsSync(lost[0].path)]).toEqual([written, true]);
  for (const { path } of [kept, ...lost]) rmSync(path);
});

test("the model's content and the layers count in the id", async () => {
  const identity = async (params) =>
    readFileSync(join((await prepared(params)).folder, "vectors.safetensors"), "latin1");
  const encoder = scratch(tinyEncoder());
  const variants = [
    { encoder },
    { encoder, encoder_layers: "1-3" },
    { encoder: scratch(tinyEncoder("roberta", { seed: 2 })) },
  ];
  expect(new Set(await Promise.all(variants.map(identity))).size).toBe(3);
});

test.each([
  [{ encoder_layers: 4 }, "encoder_layers", /has layers 1 to 3/],
  [{ tuned_layers: 4 }, "tuned_layers", /has 3 layers/],
  [{ encoder_layers: 1, tuned_layers: 2 }, "tuned_layers", /nothing above layer 1/],
])("%j is refused at its key", async (params, key, reason) => {
  await expect(prepared({ encoder: scratch(tinyEncoder()), ...params })).rejects.toMatchObject({
    key,
    message: expect.stringMatching(reason),
  });
});
