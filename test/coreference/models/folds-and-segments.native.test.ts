import { cpSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readPreparedData } from "../../../src/coreference/prepared-data.js";
import { loadModel } from "../../../src/coreference/training/model-file.js";
import { scratch } from "../../support/cli.js";
import { prepared, trial } from "./trial.js";

test("a fold's trial is scored on that fold, and learns no word from it", async () => {
  const [fold, output] = [{ index: 1, count: 3 }, scratch()];
  const { counts } = await trial({ model: "tagger", epochs: 1 }, { fold, output });
  const { corpus } = readPreparedData((await prepared({})).folder, fold);
  expect(counts["test/mention"].map((tally) => tally[1])).toEqual(
    corpus.test.map(({ clusters }) => clusters.flat().length),
  );
  const training = corpus.train.flatMap(({ sentences }) => sentences.flat().map((word) => word.toLowerCase()));
  const repeated = training.filter((word, index) => training.indexOf(word) !== index);
  expect(new Set(loadModel(output).lexicon.learnedWords)).toEqual(new Set(repeated));
});

describe("a generation of population-based training", () => {
  const second = { after: 2, until: 3 };

  async function parent() {
    const checkpoint = scratch();
    const { steps } = await trial({ epochs: 4 }, { checkpoint, segment: { after: 0, until: 2 } });
    expect(steps.map(({ step }) => step)).toEqual([1, 2]);
    return (params, segment = second) => {
      const copy = scratch();
      cpSync(checkpoint, copy, { recursive: true });
      return trial({ epochs: 4, ...params }, { checkpoint: copy, segment });
    };
  }

  test("carries on exactly, takes new settings, and is judged by its own epochs", async () => {
    const child = await parent();
    const unbroken = await trial({ epochs: 4 });
    expect((await child({})).steps).toEqual([unbroken.steps[2]]);
    const ruined = await child({ learning_rate: 0.5, dropout: 0.1, w: 0.5 });
    expect(ruined.steps[0].metrics["train/loss"]).not.toBe(unbroken.steps[2].metrics["train/loss"]);
    expect([ruined.best_step, ruined.metrics["dev/mention_f1"]]).toEqual([
      3,
      ruined.steps[0].metrics["dev/mention_f1"],
    ]);
  });

  test("refuses what cannot be inherited", async () => {
    const child = await parent();
    await expect(child({ hidden: 9 })).rejects.toThrow(/another shape. It changes hidden from 8 to 9/);
    await expect(child({ width_embedding: true })).rejects.toThrow(/width_embedding from false to true/);
    await expect(child({ corpus: "sample:5" })).rejects.toThrow(/another corpus/);
    await expect(child({ epochs: 2 })).rejects.toThrow(/ends at epoch 3, but epochs is 2/);
    await expect(child({ patience: 1 })).rejects.toThrow(/patience is 1/);
    await expect(child({}, { after: 3, until: 4 })).rejects.toThrow(/its checkpoint is of epoch 2/);
    await expect(trial({ epochs: 4 }, { segment: second })).rejects.toThrow(/given no checkpoint/);
  });
});
