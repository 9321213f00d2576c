// The ops of src/tensor/backend.ts. Each function adds the tests of one op at one size.
import assert from "node:assert/strict";
import { TAG_GRAMMAR } from "../../../dist/src/coreference/models/tagging/tags.js";
import { Random } from "../../../dist/src/support/random.js";
import { sampleGradients } from "../../../dist/src/tensor/gradient-sample.js";
import { ChosenSums, RangeSums, RunningSums, SpanSums } from "../../../dist/src/tensor/mixtures.js";
import { dense, fusedLoss, mixRows, rows } from "../../../dist/src/tensor/ops.js";
import { SparseMatrix } from "../../../dist/src/tensor/sparse-matrix.js";
import { customOp } from "../../../dist/src/tensor/tape.js";
import { backend, floats, tf, valuesOf } from "../../../dist/src/tensor/tf.js";
import { assertClose, check, compare, layer, randomInputs, randomValues } from "./compare.mjs";
import * as plain from "./reference.mjs";

const FORWARD_ONLY = { gradients: false };

function randomIndices(count, limit, seed) {
  const random = new Random(seed);
  return Int32Array.from({ length: count }, () => random.below(limit));
}

/** A sparse matrix with up to four entries a row, some rows empty, and the same as a dense one. */
function randomMixture(height, width) {
  const [random, sparse] = [new Random("mixture"), new SparseMatrix(height, width, 4 * height)];
  const full = Array.from({ length: height }, (_, row) => {
    const values = new Array(width).fill(0);
    for (const weight of randomValues([(row + 2) % 5], 0.5, random)) {
      const column = random.below(width);
      sparse.add(row, column, weight);
      values[column] += weight;
    }
    return values;
  });
  return { sparse, full };
}

/** Its gradients run `product` with either side transposed, and `sumOfRows`. */
export function product(height, inner, width) {
  const [size, inputs] = [`${height} × ${inner} × ${width}`, [[height, inner], layer(inner, width), [width]]];
  compare(`product of ${size}`, inputs, dense, plain.product);
  for (const activation of [undefined, "gelu"]) {
    const frozen = (input, weights, bias) => {
      const given = [tf.transpose(weights), tf.mul(bias, 1)];
      const made = backend.freeze(...given);
      tf.dispose(given);
      const result = made.apply(input, activation);
      made.dispose();
      return result;
    };
    const reference = (...values) => plain.cellwise(plain.product(...values), activation ? plain.gelu : (x) => x);
    compare(`freeze of ${size}, with ${activation ?? "no activation"}`, inputs, frozen, reference, FORWARD_ONLY);
  }
}

/** Their gradients run `scatterRows`, and `mix` transposed. */
export function takeAndMix(taken, height, width) {
  const [indices, { sparse, full }] = [randomIndices(taken, height, "rows"), randomMixture(taken, height)];
  const cases = {
    takeRows: [(table) => rows(table, indices), (table) => plain.take(table, indices)],
    mix: [(table) => mixRows(sparse, table), (table) => plain.product(full, table)],
  };
  for (const [name, both] of Object.entries(cases)) {
    compare(`${name} of ${taken} from ${height} × ${width}`, [[height, width]], ...both);
  }
}

/** Over sequences of these lengths, with spans of at most `widest` items, less the first and the last `cut`. */
export function regularMixtures(lengths, widest, cut, width) {
  const firsts = Int32Array.from([...lengths, 0], (_, run) => plain.sum(lengths.slice(0, run)));
  const items = lengths.flatMap((length, run) => Array.from({ length }, () => [firsts[run], firsts[run + 1]]));
  const sums = items.map(([first], item) => items.map((_, other) => Number(first <= other && other <= item)));
  const mixtures = { "running sums": [new RunningSums(firsts), sums] };

  const ends = items.map(([, after], start) => [...items.keys()].slice(start, Math.min(after, start + widest)));
  const firstRows = Int32Array.from([...ends, []], (_, item) => ends.slice(0, item).flat().length - cut);
  const follows = Int32Array.from(items, ([first], item) => item > first);
  const spans = ends.flatMap((own, start) => own.map((end) => [start, end])).slice(cut, cut ? -cut : undefined);
  for (const parts of [2, 3]) {
    const full = spans.map(([start, end]) =>
      items.flatMap((_, item) => {
        const share = ((item === end) - (item === start - 1) * follows[start]) / (end - start + 1);
        return [item === start, item === end, share].slice(0, parts).map(Number);
      }),
    );
    mixtures[`span sums of ${parts} parts`] = [new SpanSums(spans.length, firstRows, follows, parts), full];
  }
  const [spanStarts, spanEnds] = [0, 1].map((side) => Int32Array.from(spans, (span) => span[side]));
  mixtures["range sums"] = [
    new RangeSums(spanStarts, spanEnds, items.length),
    spans.map(([start, end]) => items.map((_, item) => Number(start <= item && item <= end))),
  ];
  const chosen = [widest, 1, items.length].map((size) => ({ size, indices: randomIndices(spans.length, size, size) }));
  mixtures["chosen sums"] = [
    new ChosenSums(chosen),
    spans.map((_, row) => chosen.flatMap(({ size, indices }) => new Array(size).fill(0).with(indices[row], 1))),
  ];
  for (const [name, [mixture, full]] of Object.entries(mixtures)) {
    const both = [(table) => mixRows(mixture, table), (table) => plain.product(full, table)];
    compare(`${name} over ${lengths} × ${width}`, [[mixture.columns, width]], ...both);
  }
}

export function maxPool(lengths, width) {
  const segments = Int32Array.from(lengths.flatMap((length, run) => new Array(length).fill(run)));
  // Rows that are taken twice tie.
  const sources = randomIndices(segments.length, segments.length, "ties").sort();
  compare(
    `maxPool of runs of ${lengths} × ${width}`,
    [[segments.length, width]],
    (input) => backend.maxPool(rows(input, sources), segments),
    (input) => plain.maxPool(plain.take(input, sources), lengths),
  );
}

export function lstm(lengths, width, hidden) {
  const [items, size] = [plain.sum(lengths), `${width} → ${hidden} over ${lengths}`];
  const weights = [layer(width + hidden, 4 * hidden), [4 * hidden]];
  const constant = randomValues([items, 1], 1, new Random("constant"));
  const directions = (kernel, bias, ...back) => [
    { kernel, bias },
    { kernel: back[0], bias: back[1] },
  ];
  compare(
    `lstm both ways, ${size}`,
    [[items, width - 1], ...weights, ...weights],
    (learned, ...both) => {
      const input = tf.concat([tf.tensor(constant), learned], 1);
      return backend.lstm({ input, lengths, constantColumns: 1 }, directions(...both));
    },
    (learned, ...both) => {
      const input = learned.map((row, item) => [...constant[item], ...row]);
      return plain.lstm(input, lengths, directions(...both));
    },
  );
  compare(
    `lstm from a start, ${size}`,
    [[items, width], [lengths.length, hidden], ...weights],
    (input, start, kernel, bias) => backend.lstm({ input, lengths, start, constantColumns: 0 }, [{ kernel, bias }]),
    (input, start, kernel, bias) => plain.lstm(input, lengths, [{ kernel, bias }], start),
  );
  compare(
    `lstmSteps, ${size}`,
    [[items, width], [items, hidden], [items, hidden], ...weights],
    (input, h, c, kernel, bias) => {
      const next = backend.lstmSteps({ kernel, bias })(input, { h, c });
      return tf.concat([next.h, next.c], 1);
    },
    (input, h, c, kernel, bias) => input.map((row, at) => plain.lstmStep(row, [h[at], c[at]], kernel, bias).flat()),
    FORWARD_ONLY,
  );
}

/** With `size` there is a last layer. Without one, the relu makes scores tie. */
export function greedyTags(lengths, hidden, size) {
  check(`greedyTags of ${hidden} → ${size ?? "tags"} over ${lengths}`, (random) => {
    const [tags, width] = [TAG_GRAMMAR.moves.length, size ?? TAG_GRAMMAR.moves.length];
    const decoder = [[tags + 1 + hidden, 4 * hidden], [4 * hidden]].map((shape) => ({ shape, spread: hidden ** -0.5 }));
    const given = [[lengths.length, hidden], [plain.sum(lengths), width], layer(hidden, width)];
    const values = randomInputs([...decoder, ...given, layer(width, tags), { shape: [tags], spread: 0.1 }], random);
    const decoding = ([kernel, bias, start, wordTerms, fromDecoder, weights, lastBias]) => ({
      ...{ decoder: { kernel, bias }, start, lengths, wordTerms, fromDecoder, grammar: TAG_GRAMMAR },
      last: size && { weights, bias: lastBias },
    });
    const found = backend.greedyTags(decoding(values.map((nested) => tf.tensor(nested))));
    assert.deepEqual(found, plain.greedyTags(decoding(values)));
  });
}

/** With `width`, the rows are pairs of vectors of that width. */
export function scoreRows(count, size, { extra = false, width = 0 } = {}) {
  const name = `scoreRows of ${count} × ${size}${extra ? " with extra" : ""}${width ? ` with pairs of ${width}` : ""}`;
  const { sparse, full } = randomMixture(count, 23);
  const [left, right] = ["left", "right"].map((side) => randomIndices(count, 9, side));
  const inputs = [
    [23, size],
    ...(extra ? [[count, size]] : []),
    ...(width ? [[9, width], layer(width, size)] : []),
    ...[layer(size, size), { shape: [size], spread: 0.3 }, layer(size, 1), [1]],
  ];
  const argumentsOf = (mixture, [table, ...rest]) => {
    const pairs = width ? { vectors: rest.at(-6), weights: rest.at(-5), left, right } : undefined;
    return [{ mixture, table, extra: extra ? rest[0] : undefined, pairs }, rest.slice(-4)];
  };
  const score = (tensors) => backend.scoreRows(...argumentsOf(sparse, tensors));
  compare(
    name,
    inputs,
    (...tensors) =>
      customOp(tensors, () => ({
        value: score(tensors).scores,
        backward: (gradient) => score(tensors).backward(gradient, 0),
      })),
    (...values) => plain.scoreRows(...argumentsOf(full, values)),
  );

  check(`${name} goes back from the sample`, (random) => {
    const tensors = randomInputs(inputs, random).map((nested) => tf.tensor(nested));
    const all = Float32Array.from(randomValues([count], 1, random));
    for (const threshold of [1.5, 1e9]) {
      const [sample, kept] = [sampleGradients(all, threshold), new Float32Array(count)];
      for (const [index, row] of sample.rows.entries()) kept[row] = sample.values[index];
      const expected = score(tensors).backward(floats(kept, [count, 1]), 0);
      const found = score(tensors).backward(floats(all, [count, 1]), threshold);
      for (const [index, gradient] of found.entries()) {
        assertClose(gradient, [...valuesOf(expected[index])], `gradient ${index}`);
      }
    }
  });
}

export function losses(lengths) {
  const count = plain.sum(lengths);
  const labels = randomIndices(count, 4, "labels").map((draw) => draw === 0);
  const targets = { labels, negativeTarget: 0.1, negativeWeight: 0.3, negativeFloor: 0.25 };
  const firsts = Int32Array.from([...lengths, 0], (_, run) => plain.sum(lengths.slice(0, run)));
  const cases = {
    binaryLoss: [targets, (scores) => plain.binaryLoss(scores, targets)],
    rankingLoss: [{ firsts, labels }, (scores) => plain.rankingLoss(scores, lengths, labels)],
  };
  for (const [name, [given, reference]] of Object.entries(cases)) {
    const op = (scores) =>
      fusedLoss([scores], () => {
        const { loss, gradient } = backend[name](scores, given);
        return { loss, gradients: [gradient] };
      });
    for (const spread of [2, 50]) {
      compare(`${name} over ${lengths}, of scores near ${spread}`, [{ shape: [count, 1], spread }], op, reference);
    }
  }
}

export function layerNormAndGelu(height, width) {
  compare(
    `layerNorm of ${height} × ${width}`,
    [[height, width], [width], [width]],
    (input, gain, bias) => backend.layerNorm(tf.add(input, 3), gain, bias, 0.01),
    (input, gain, bias) => plain.layerNorm(input, gain, bias, 0.01),
  );
  compare(
    `gelu of ${height} × ${width}`,
    [{ shape: [height, width], spread: 2 }],
    (input) => backend.gelu(input),
    (input) => plain.cellwise(input, plain.gelu),
  );
}

export function attention(lengths, heads, size) {
  compare(
    `attention of ${heads} × ${size} over ${lengths}`,
    [[plain.sum(lengths), 3 * heads * size]],
    (projected) => backend.attention(projected, lengths, heads),
    (projected) => plain.attention(projected, lengths, heads),
  );
}

/** The second tensor has no gradient. */
export function adamStep(sizes, clipNorm) {
  check(`adamStep of ${sizes}, clipped at ${clipNorm}`, (random) => {
    const [weights, gradients] = [0, 1].map(() => sizes.map((size) => randomValues([size], 1, random)));
    const [mean, roots] = [0, 1].map(() => randomValues([plain.sum(sizes)], 1, random));
    const square = roots.map((root) => Math.fround(root ** 2));
    const [stepSizes, settings] = [sizes.map((_, at) => 0.1 + at), { beta1: 0.9, beta2: 0.99, epsilon: 0.1, clipNorm }];
    const found = backend.adamStep({
      ...{
        ...settings,
        stepSizes,
        decays: stepSizes.map((size) => size / 10),
        mean: floats(mean),
        square: floats(square),
      },
      weights: weights.map((values) => floats(values)),
      gradients: gradients.map((values) => floats(values)).with(1, undefined),
    });
    gradients[1].fill(0);
    const expected = plain.adamStep({
      ...{ ...settings, mean, square, weights: weights.flat(), gradient: gradients.flat() },
      stepSizes: sizes.flatMap((size, at) => new Array(size).fill(stepSizes[at])),
      decays: sizes.flatMap((size, at) => new Array(size).fill(stepSizes[at] / 10)),
    });
    assertClose(tf.concat(found.weights), expected.weights, "the weights");
    for (const moment of ["mean", "square"]) assertClose(found[moment], expected[moment], `the ${moment}`);
  });
}
