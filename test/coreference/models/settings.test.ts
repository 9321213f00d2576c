import { expect, test } from "vitest";
import { createTask } from "../../../src/coreference/task.js";

const task = createTask({ directory: ".", notify: () => {} });

test.each([
  [{ hiden: 3 }, "hiden", /Did you mean "hidden"/],
  [{ rho: 1.5 }, "rho", /rho is 1.5. It must be a number from 0/],
  [{ rho: "0,1" }, "rho", /rho is "0,1"/],
  [{ rho: 0.25, model: "tagger" }, "rho", /below 0.25/],
  [{ entity_ratio: 0.2, w: 0.3 }, "entity_ratio", /in place of rho and w/],
  [{ speaker_names: true }, "speaker_names", /only an encoder reads them/],
  [{ w: 0 }, "w", /above 0 and at most 1/],
  [{ epochs: 2.5 }, "epochs", /whole number/],
  [{ tau: [0.5, 1] }, "tau", /between 0 and 1/],
  [{ model: "spans" }, "model", /one of span, tagger, lee2017/],
  [{ attention: true, max_width: 0 }, "max_width", /Attention needs a limit/],
  [{ corpus: "no/such" }, "corpus", /no\/such/],
  [{ vectors: "glove-100" }, "vectors", /Did you mean "glove-100d"/],
  [{ context: "bert.safetensors" }, "context", /not a file/],
  [{ encoder: "./no/such" }, "encoder", /not a folder, and that is no name of a model/],
  [{ encoder: "docs" }, "encoder", /no config.json.*save_pretrained/],
  [{ encoder_layers: "10-7" }, "encoder_layers", /a range such as 7-10/],
  [{ encoder_layers: [] }, "encoder_layers", /a range such as 7-10/],
  [{ tuned_layers: "top" }, "tuned_layers", /a number of layers, or all/],
  [{ tuned_layers: 2 }, "tuned_layers", /no encoder to tune/],
])("%j is refused at its key", (params, key, reason) => {
  expect(() => task.check(params)).toThrow(expect.objectContaining({ key, message: expect.stringMatching(reason) }));
});

test.each([
  ["test/mention_f1", "maximize", /test split/],
  ["dev/conll_f1", "maximize", /resolver: true/],
  ["dev/mention_f1", "minimize", /goal: maximize/],
])("a detector cannot be chosen by %s, to %s", (name, goal, reason) => {
  expect(() => task.check({}, { name, goal })).toThrow(reason);
});

test("only what changes training is in a trial's training settings", async () => {
  const training = async (params) => (await task.prepare({ corpus: "sample:1", ...params })).training;
  const plain = await training({});
  expect(await training({ rho: "0", hidden: 100, tau: 0.2, train_tau: 0.1, beam: 9 })).toEqual(plain);
  expect(await training({ rho: 0.1 })).not.toEqual(plain);
  expect(await training({ resolver: true, train_tau: 0.1 })).not.toEqual(await training({ resolver: true }));
});

test("settings that came later are left out at their defaults, so earlier trials keep their ids", async () => {
  const keys = async (params) =>
    Object.keys((await task.prepare({ corpus: "sample:1", resolver: true, ...params })).training);
  const earlier = await keys({ antecedents_from: "nearest", word_match: false, encoder_learning_rate: 1 });
  expect(
    earlier.filter((key) =>
      /^(encoder|tuned|word_match|antecedents_from|warmup|weight_decay|entity|averaging|link_to)/.test(key),
    ),
  ).toEqual([]);
  expect(await keys({ antecedents_from: "document" })).toContain("antecedents_from");
});
