import { describe, expect, test } from "vitest";
import { generateSample } from "../../../src/coreference/corpus/sample/sample.js";
import { buildModel } from "../../../src/coreference/models/build-model.js";
import { Example } from "../../../src/coreference/models/input/example.js";
import { resolveSettings } from "../../../src/coreference/settings.js";
import { launcher } from "../../../src/coreference/task.js";
import { loadCheckpoint } from "../../../src/coreference/training/checkpoint.js";
import { evaluate } from "../../../src/coreference/training/evaluate.js";
import { loadModel } from "../../../src/coreference/training/model-file.js";
import { learningRate } from "../../../src/coreference/training/train.js";
import { Adam } from "../../../src/tensor/adam.js";
import { noDropout } from "../../../src/tensor/dropout.js";
import { Parameters } from "../../../src/tensor/parameters.js";
import { valuesOf } from "../../../src/tensor/tf.js";
import { scratch } from "../../support/cli.js";
import { DOCUMENT, INPUTS, MODELS, SIZES } from "./tiny.mjs";
import { trial } from "./trial.js";

const OTHERS = [
  {
    sentences: ["Her dog barked at Cy .", "It bit him"],
    clusters: [
      [
        [0, 1],
        [6, 6],
      ],
      [
        [4, 4],
        [8, 8],
      ],
    ],
  },
  {
    sentences: ["The two men lost their way , so they slept"],
    clusters: [
      [
        [0, 2],
        [4, 4],
        [8, 8],
      ],
    ],
  },
].map(({ sentences, clusters }, id) => ({
  id: `${id}`,
  sentences: sentences.map((text) => text.split(" ")),
  clusters,
  unannotated: [],
}));

test.each(Object.entries(MODELS))("%s overfits three documents", (_, params) => {
  const sizes = { ...SIZES, char_filters: 6, hidden: 12, scorer_size: 24, candidate_size: 12, candidates_per_word: 3 };
  const { model, parameters } = buildModel(resolveSettings({ ...sizes, ...params }), INPUTS, 1);
  const documents = [DOCUMENT, ...OTHERS];
  const optimiser = new Adam(parameters, 5);
  const score = () => {
    const { metrics } = evaluate(model, "train", documents, [0.5]).atThresholds[0];
    return metrics["train/conll_f1"] ?? metrics["train/mention_f1"];
  };
  // Without a mention loss, a mention that a crossing span has pruned gets no gradient to bring it back.
  const goal = params.model === "lee2017" ? 90 : 100;
  for (let epoch = 0; epoch < 200 && (epoch % 10 > 0 || score() < goal); epoch++) {
    for (const document of documents) optimiser.minimise(() => model.loss(new Example(document), noDropout), 0.01);
  }
  expect(score()).toBeGreaterThanOrEqual(goal);
});

describe("a trial", () => {
  test.each([0, 0.5])(
    "stopped after an epoch carries on to its seed's numbers, with averaging %d",
    async (averaging) => {
      const params = { resolver: true, epochs: 3, averaging };
      const checkpoint = scratch();
      const stop = () => {
        throw new Error("stopped");
      };
      await expect(trial(params, { checkpoint, report: stop })).rejects.toThrow("stopped");
      const unbroken = await trial(params);
      expect(await trial(params, { checkpoint })).toEqual(unbroken);
      expect((await trial(params, { seed: 2 })).steps[0]).not.toEqual(unbroken.steps[0]);
    },
  );

  test("that averages scores and keeps the mean of its epochs' weights, and trains on as it would have", async () => {
    const [checkpoint, output] = [scratch(), scratch()];
    const epochs = [];
    const report = () => epochs.push(loadCheckpoint(checkpoint));
    const params = { epochs: 3, learning_rate: 0.05 };
    const { best_step, metrics } = await trial({ ...params, averaging: 0.5 }, { checkpoint, output, report });
    const biases = epochs.map(({ weights }) => weights["spans/bias"].values[0]);
    expect(epochs[2].average["spans/bias"].values[0]).toBeCloseTo((biases[0] + 2 * biases[1] + 4 * biases[2]) / 7, 6);
    expect(loadModel(output).bestWeights).toEqual(epochs[best_step - 1].average);
    expect(metrics["dev/mention_f1"]).toBe(epochs[2].curve[best_step - 1].metrics["dev/mention_f1"]);
    expect(metrics["train/loss"]).toBe((await trial(params)).steps[best_step - 1].metrics["train/loss"]);
  });

  test("keeps its best epoch on dev, and stops when patience runs out", async () => {
    const { steps, best_step, metrics, tau, by_tau } = await trial({ epochs: 30, patience: 1, learning_rate: 0.05 });
    const scores = steps.map((step) => step.metrics["dev/mention_f1"]);
    expect(best_step).toBe(scores.indexOf(Math.max(...scores)) + 1);
    expect(steps).toHaveLength(best_step + 1);
    expect([tau, metrics["dev/mention_f1"]]).toEqual([0.5, Math.max(...scores)]);
    expect(by_tau.map((entry) => entry.tau)).toEqual([0.1, 0.3]);
  });

  test("of a resolver reports its best τ on dev, and where the cap bound", async () => {
    const { metrics, by_tau } = await trial({ resolver: true, rho: 0.1, tau: [0.02, 0.2, 0.9] });
    expect(metrics["dev/conll_f1"]).toBe(Math.max(...by_tau.map((entry) => entry.metrics["dev/conll_f1"])));
    expect(by_tau[0].metrics["dev/capped_documents"]).toBe(generateSample(4).dev.length);
    expect(by_tau[0].metrics["dev/candidates_per_word"]).toBeGreaterThan(1);
    expect(by_tau[2].metrics["dev/capped_documents"]).toBe(0);
  });

  test("warms its rate up from near 0, and decays matrices alone", () => {
    const settings = resolveSettings({ learning_rate: 1, warmup: 0.1 });
    expect([0, 4, 9, 50, 75].map((step) => learningRate(settings, step, 100))).toEqual([0.1, 0.5, 1, 1, 0.5]);

    const parameters = new Parameters(1);
    const weights = [parameters.add("matrix", [1, 1], 2, 0.5), parameters.add("bias", [1], 2)];
    new Adam(parameters, 5, undefined, 0.5).step([undefined, undefined], 1);
    expect(weights.map(({ value }) => valuesOf(value)[0])).toEqual([1.5, 2]);
  });

  test("whose loss is not finite says so", async () => {
    await expect(trial({ learning_rate: 1e30 })).rejects.toThrow(
      /the loss is (NaN|Infinity) in epoch 1.*learning_rate/,
    );
  });
});

// Finished trials are reused by id. If this fails, raise the version in src/coreference/settings.ts and record its losses.
const FIRST_EPOCH_LOSSES = {
  1: [0.985878, 0.445129, 1.01102, 0.916366, 1.23586, 1.90109, 1.811, 2.39107, 0.357428, 1.34909],
};

test("the trainer's numbers are those of its version", async () => {
  const losses = [];
  for (const params of Object.values(MODELS))
    losses.push((await trial({ ...params, epochs: 1 })).metrics["train/loss"]);
  const recorded = FIRST_EPOCH_LOSSES[launcher.version];
  expect(losses).toEqual(recorded.map((loss) => expect.closeTo(loss, 3)));
});
