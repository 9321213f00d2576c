import { describe, expect, test } from "vitest";
import { buildModel } from "../../../src/coreference/models/build-model.js";
import { Encoder } from "../../../src/coreference/models/input/encoder.js";
import { Example } from "../../../src/coreference/models/input/example.js";
import { ratioLoss, spanLoss } from "../../../src/coreference/models/spans/span-loss.js";
import { SpanScorer } from "../../../src/coreference/models/spans/span-scorer.js";
import { allSpans, goldIndices, logit } from "../../../src/coreference/models/spans/spans.js";
import { Tagger } from "../../../src/coreference/models/tagging/tagger.js";
import { advance, isAllowed, OUTSIDE, START } from "../../../src/coreference/models/tagging/tags.js";
import { resolveSettings } from "../../../src/coreference/settings.js";
import { Random } from "../../../src/support/random.js";
import { Adam } from "../../../src/tensor/adam.js";
import { DropoutMasks, noDropout } from "../../../src/tensor/dropout.js";
import { sampleGradients } from "../../../src/tensor/gradient-sample.js";
import { Parameters } from "../../../src/tensor/parameters.js";
import { backend, floats, tf, valuesOf } from "../../../src/tensor/tf.js";
import { expectClose } from "../../tensor/close.js";
import { DOCUMENT, INPUTS, MODELS, SIZES } from "./tiny.mjs";

const example = new Example(DOCUMENT);

function build(params) {
  return buildModel(resolveSettings({ ...SIZES, ...params }), INPUTS, 1);
}

/** Moves weights off their zeros, where many relus sit exactly on their kink. */
function shake(parameters, size: number) {
  const random = new Random("shake");
  parameters.assign(floats(valuesOf(parameters.flat()).map((value) => value + size * random.normal())));
}

/** For each weight tensor, the slope of the loss along a direction near its gradient, against a central difference. */
function checkModelGradient({ model, parameters }, document = example) {
  shake(parameters, 0.2);
  const loss = () => model.loss(document, noDropout);
  const start = valuesOf(parameters.flat());
  const gradient = valuesOf(parameters.differentiate(loss).gradient);
  const random = new Random("direction");
  let offset = 0;
  for (const { name, value } of parameters.all) {
    const part = gradient.subarray(offset, offset + value.size);
    const direction = part.map((slope) => ((slope < 0 ? -1 : 1) * (0.5 + random.uniform())) / Math.sqrt(part.length));
    const lossAt = (distance) => {
      const moved = start.slice();
      for (const [index, component] of direction.entries()) moved[offset + index] += distance * component;
      return tf.tidy(() => {
        parameters.assign(floats(moved));
        return valuesOf(loss())[0];
      });
    };
    const slope = part.reduce((sum, component, index) => sum + component * direction[index], 0);
    // A long step may cross a kink or change the candidates, and a short one drowns in rounding: one must agree.
    const agrees = (step) => Math.abs((lossAt(step) - lossAt(-step)) / (2 * step) - slope) < 0.01 * slope + 1e-4;
    expect([1e-2, 3e-3, 1e-3, 3e-4].some(agrees), `${name}, of slope ${slope}`).toBe(true);
    offset += part.length;
  }
}

describe.each(Object.entries(MODELS))("%s", (_, params) => {
  test("its gradient matches central differences", () => checkModelGradient(build(params)));

  test("training and decoding leave no tensor behind", () => {
    const { model, parameters } = build(params);
    const optimiser = new Adam(parameters, 5);
    const dropout = new DropoutMasks(1).drawnWith(new Random(1));
    const counts = [0, 1, 2].map(() => {
      optimiser.minimise(() => model.loss(example, dropout), 0.01);
      model.decode(example, [0.005, 0.5]);
      return [tf.memory().numTensors, tf.backend().numDataIds()];
    });
    expect(counts[2]).toEqual(counts[0]);
  });

  test.each([
    ["one word", { id: "one", sentences: [["Hi"]], clusters: [] }],
    ["no mention", { ...DOCUMENT, clusters: [] }],
  ])("it trains on and decodes a document with %s", (_, document) => {
    const { model, parameters } = build(params);
    expect(new Adam(parameters, 5).minimise(() => model.loss(new Example(document), noDropout), 0.01)).not.toBeNaN();
    expect(model.decode(new Example(document), [0.5]).predictions).toHaveLength(1);
  });
});

// So many pairs are slow on the other backends, which check the same model on a shorter document above.
test.each(backend.name === "cpu" ? ["nearest", "document"] : ["nearest"])(
  "the resolver's gradient holds over several blocks of %s pairs",
  (antecedents_from) => {
    const twice = new Example({ ...DOCUMENT, sentences: [...DOCUMENT.sentences, ...DOCUMENT.sentences] });
    // Where all earlier candidates are antecedents, a small step cannot change which are chosen.
    const antecedents = antecedents_from === "nearest" ? 40 : 1000;
    checkModelGradient(
      build({ resolver: true, train_tau: 1e-9, candidates_per_word: 100, antecedents, antecedents_from }),
      twice,
    );
  },
);

describe("sampling the backward pass", () => {
  test("keeps large gradients as they are, and each small one's expected value", () => {
    const gradients = Float32Array.of(0.02, -0.9, 0, -0.05, 0.001, 0.1, 0.07);
    const mean = new Float64Array(gradients.length);
    for (let draw = 0; draw < 1000; draw++) {
      const { rows, values } = sampleGradients(gradients, 0.1, (draw + 0.5) / 1000);
      expect(rows.length).toBeLessThanOrEqual(4);
      expect(values[rows.indexOf(1)]).toBe(gradients[1]);
      for (const [index, row] of rows.entries()) mean[row] += values[index] / 1000;
    }
    expectClose(mean, gradients, 1e-3);
  });

  test.each([{}, { attention: true }])("leaves the loss exact and the gradient near, with %j", (params) => {
    const [exact, sampled] = [0, 0.02].map((sample_below) => {
      const { model, parameters } = build({ ...params, resolver: true, sample_below });
      const { loss, gradient } = parameters.differentiate(() => model.loss(example, noDropout));
      return { loss: valuesOf(loss), gradient: valuesOf(gradient) };
    });
    expect(sampled.loss).toEqual(exact.loss);
    expect(sampled.gradient).not.toEqual(exact.gradient);
    expectClose(sampled.gradient, exact.gradient, 0.05);
  });
});

function partsOf(Part, params) {
  const [settings, parameters] = [resolveSettings({ ...SIZES, ...params }), new Parameters(1)];
  const encoder = new Encoder(parameters, settings, INPUTS);
  const part = new Part(parameters, settings, encoder);
  shake(parameters, 0.3);
  return { parameters, part, encode: (document) => encoder.apply(document, noDropout) };
}

test.each([{}, { width_embedding: true }, { attention: true, width_embedding: true, max_width: 90 }])(
  "blocks of per-word projections give Eq. 7–9 on the concatenation, with %j",
  (params) => {
    const { parameters, part: scorer, encode } = partsOf(SpanScorer, params);
    const long = Array.from({ length: 130 }, (_, index) => `w${index % 17}`);
    const document = new Example({ ...DOCUMENT, sentences: [...DOCUMENT.sentences, long, long.slice(0, 80), ["."]] });
    const spans = allSpans(document, params.max_width ?? 0);
    const labels = new Float32Array(spans.starts.length);
    for (const index of goldIndices(document, spans)) labels[index] = 1;
    const plainLogits = () => tf.reshape(scorer.apply(scorer.representation.apply(encode(document), spans)), [-1]);

    expectClose(scorer.logits(encode(document), spans), valuesOf(plainLogits()), 1e-4);
    const fused = parameters.differentiate(() => scorer.loss(encode(document), spans));
    const plain = parameters.differentiate(() => {
      const logits = plainLogits();
      return tf.sum(tf.sub(tf.log(tf.add(tf.exp(logits), 1)), tf.mul(logits, floats(labels))));
    });
    expectClose(valuesOf(fused.loss), valuesOf(plain.loss), 1e-4);
    expectClose(valuesOf(fused.gradient), valuesOf(plain.gradient), 1e-3);
  },
);

describe("the expected entity ratio", () => {
  test.each([
    ["too many", 1.2],
    ["as many as expected", 0.32],
    ["too few", 0.1],
  ])("charges by the mentions outside its margin, where there are %s", (_, expected) => {
    const probabilities = [0.9, ...new Array(19).fill((10 * expected - 0.9) / 19)];
    const logits = Float32Array.from(probabilities, logit);
    const lossOf = ratioLoss(logits, 10, resolveSettings({ entity_ratio: 0.3 }));
    const total = [0, 7].map((from, block) => {
      const own = logits.slice(from, block ? 20 : 7);
      const labels = new Int32Array(own.length).fill(1 - block, 0, 1);
      return valuesOf(lossOf(floats(own, [own.length, 1]), labels).loss)[0];
    });
    const charge = 0.5 * 10 * Math.max(0, Math.abs(expected - 0.3) - 0.05);
    expect(total[0] + total[1]).toBeCloseTo(charge - Math.log(0.9), 4);
  });

  test("has the gradient of central differences", () => checkModelGradient(build({ entity_ratio: 0.5 })));
});

describe("soft targets and weights", () => {
  const lossOf = (probabilities, gold, params) =>
    valuesOf(spanLoss(floats(probabilities.map(logit), [gold.length, 1]), Int32Array.from(gold), params).loss)[0];

  test("w scales the negatives alone", () => {
    expect(lossOf([0.8, 0.4], [1, 0], { rho: 0, w: 0.3 })).toBeCloseTo(-Math.log(0.8) - 0.3 * Math.log(0.6), 5);
  });

  test("a span model that outputs ρ on a negative has no loss", () => {
    expect(lossOf([0.1], [0], { rho: 0.1, w: 1 })).toBeCloseTo(0, 5);
    expect(lossOf([0.2], [0], { rho: 0.1, w: 1 })).toBeCloseTo(0.1 * Math.log(0.5) + 0.9 * Math.log(0.9 / 0.8), 5);
  });

  test("a tagger that outputs (ρ, ρ, ρ, 1 − 3ρ) on a negative has no loss", () => {
    const { part: tagger } = partsOf(Tagger, { model: "tagger", rho: 0.1, w: 0.5 });
    expect(valuesOf(tagger.loss(tf.log(floats([0.1, 0.1, 0.1, 0.7], [1, 4])), [OUTSIDE]))[0]).toBeCloseTo(0, 5);
  });

  test("a new soft-target span model starts near ρ", () => {
    const [above, below] = build({ rho: 0.1 }).model.decode(example, [0.05, 0.2]).predictions;
    expect([above.detected.starts.length, below.detected.starts.length]).toEqual([
      allSpans(example, 0).starts.length,
      0,
    ]);
  });
});

test("step-by-step decoding follows the probabilities of teacher forcing", () => {
  const { parameters, part: tagger, encode } = partsOf(Tagger, { model: "tagger" });
  shake(parameters, 1);
  const sequences = tagger.decode(encode(example), 1).map((tags, sentence) => ({ sentence, tags }));
  const forced = tagger.logProbabilities(encode(example), sequences).arraySync();
  expect(new Set(sequences.flatMap(({ tags }) => tags)).size).toBeGreaterThan(1);
  for (const { sentence, tags } of sequences) {
    let state = { word: 0, depth: 0, previous: START };
    for (const tag of tags) {
      const row = forced.shift();
      const allowed = row.filter((_, other) => isAllowed(state, other, example.sentences[sentence].length, 12));
      expect(row[tag]).toBeCloseTo(Math.max(...allowed), 4);
      state = advance(state, tag);
    }
  }
});
