import { describe, expect, test } from "vitest";
import { Random } from "../../src/support/random.js";
import { Adam } from "../../src/tensor/adam.js";
import { DropoutMasks } from "../../src/tensor/dropout.js";
import { dense, mixRows, rows } from "../../src/tensor/ops.js";
import { Parameters, uniform } from "../../src/tensor/parameters.js";
import { SparseMatrix } from "../../src/tensor/sparse-matrix.js";
import { backend, floats, tf, valuesOf } from "../../src/tensor/tf.js";
import { checkGradients, expectClose, randomTensor } from "./gradient-check.js";

test("the backend is the one that the environment names", () => {
  expect(backend.name).toBe(process.env.SWEEP_BACKEND);
});

describe("gradients match central differences", () => {
  test.each([
    [4, 3, 5],
    [1, 3, 2],
    [4, 3, 1],
  ])("dense %i × %i × %i", (height, inner, width) => {
    const inputs = [randomTensor([height, inner], 1), randomTensor([inner, width], 2), randomTensor([width], 3)];
    checkGradients((x, w, b) => dense(x, w, b), inputs);
    checkGradients((x, w, b) => tf.relu(dense(x, w, b)), inputs);
  });

  test("rows, with one taken twice and one never", () => {
    checkGradients((table) => rows(table, Int32Array.of(2, 0, 2)), [randomTensor([3, 2], 1)]);
  });

  test("mixRows", () => {
    const mixture = new SparseMatrix(2, 3, 3);
    mixture.add(0, 2, 0.5);
    mixture.add(0, 0, -1);
    mixture.add(1, 2, 2);
    expect([...valuesOf(mixRows(mixture, floats([1, 2, 3], [3, 1])))]).toEqual([0.5, 6]);
    checkGradients((table) => mixRows(mixture, table), [randomTensor([3, 2], 1)]);
  });

  test("maxPool, also where rows tie", () => {
    const segments = Int32Array.of(0, 0, 0, 1, 2, 2);
    checkGradients((input) => backend.maxPool(input, segments), [randomTensor([6, 3], 1)]);
    checkGradients(
      (input) => backend.maxPool(rows(input, Int32Array.of(0, 1, 0, 2, 3, 3)), segments),
      [randomTensor([4, 3], 1)],
    );
  });

  test.each([[[3, 1, 5, 2, 1]], [[1]]])("a BiLSTM over lengths %j", (lengths) => {
    const items = lengths.reduce((sum, length) => sum + length);
    const weights = [1, 2].flatMap((seed) => [randomTensor([5, 8], seed), randomTensor([8], -seed)]);
    const constant = randomTensor([items, 1], 4);
    const run = (input, kernel, bias, backKernel, backBias) =>
      backend.lstm({ input: tf.concat([constant, input], 1), lengths, constantColumns: 1 }, [
        { kernel, bias },
        { kernel: backKernel, bias: backBias },
      ]);
    checkGradients(run, [randomTensor([items, 2], 3), ...weights], 1e-2);
  });

  test("an LSTM from given states", () => {
    const run = (input, start, kernel, bias) =>
      backend.lstm({ input, lengths: [2, 1, 4], start, constantColumns: 0 }, [{ kernel, bias }]);
    const inputs = [[7, 3], [3, 2], [5, 8], [8]].map((shape, seed) => randomTensor(shape, seed));
    checkGradients(run, inputs, 1e-2);
  });

  test("joining, cutting and broadcasting", () => {
    const run = (matrix, column, row) => {
      const [left, right] = tf.split(tf.concat([tf.mul(column, matrix), tf.add(matrix, row)], 1), [1, 5], 1);
      return tf.concat([tf.reshape(tf.slice(right, 1, 2), [-1]), tf.reshape(tf.mul(left, 3), [-1])]);
    };
    checkGradients(run, [randomTensor([4, 3], 1), randomTensor([4, 1], 2), randomTensor([3], 3)]);
  });
});

test("a column times a row is their outer product", () => {
  expect([...valuesOf(tf.mul(floats([1, 2, 3], [3, 1]), floats([1, 10], [1, 2])))]).toEqual([1, 10, 2, 20, 3, 30]);
});

test("packed sequences give what each gives alone, step by step", () => {
  const lengths = [4, 1, 9, 2, 3, 3, 1];
  const input = randomTensor([23, 3], 1);
  const directions = [1, 2].map((seed) => ({ kernel: randomTensor([7, 16], seed), bias: randomTensor([16], -seed) }));
  const alone = (steps, weights) => {
    let state = { h: tf.zeros([1, 4]), c: tf.zeros([1, 4]) };
    return steps.map((step) => {
      state = backend.lstmSteps(weights)(step, state);
      return [...valuesOf(state.h)];
    });
  };
  const expected = tf.split(input, lengths).flatMap((sequence) => {
    const steps = tf.split(sequence, sequence.shape[0]);
    const backward = alone(steps.toReversed(), directions[1]).reverse();
    return alone(steps, directions[0]).flatMap((forward, index) => [...forward, ...backward[index]]);
  });
  expectClose(valuesOf(backend.lstm({ input, lengths, constantColumns: 0 }, directions)), expected, 1e-5);
});

test("Adam takes the steps of TensorFlow.js's own, after clipping", () => {
  const parameters = new Parameters(1);
  const weights = parameters.add("weights", [2, 3], uniform(1));
  const unused = parameters.add("unused", [2], 7);
  const reference = tf.variable(floats([...valuesOf(weights.value)], weights.shape));
  const loss = (value) => tf.sum(tf.square(tf.sub(value, 2)));
  const [ours, theirs] = [new Adam(parameters, 7), tf.train.adam(0.2, 0.9, 0.999, 1e-8)];
  for (let step = 0; step < 8; step++) {
    ours.minimise(() => loss(weights.value), 0.2);
    const gradient = tf.grad(loss)(reference);
    const clipped = tf.mul(gradient, Math.min(1, 7 / Math.hypot(...valuesOf(gradient))));
    theirs.applyGradients({ [reference.name]: clipped });
  }
  expectClose(valuesOf(weights.value), valuesOf(reference), 1e-5);
  expect([...valuesOf(unused.value)]).toEqual([7, 7]);
});

test("dropout keeps the mean, draws a new mask each time, and repeats with its seeds", () => {
  const ones = tf.ones([1500, 1000]);
  const dropout = new DropoutMasks(0).drawnWith(new Random(1));
  const [first, second] = [0, 1].map(() => valuesOf(dropout(ones, 0.3)));
  const again = valuesOf(new DropoutMasks(0).drawnWith(new Random(1))(ones, 0.3));
  const share = (holds) => first.reduce((count, _, index) => count + Number(holds(index)), 0) / first.length;
  expect(first.reduce((sum, value) => sum + value) / first.length).toBeCloseTo(1, 2);
  expect(share((index) => first[index] === 0)).toBeCloseTo(0.3, 2);
  expect(share((index) => first[index] === 0 && second[index] === 0)).toBeCloseTo(0.09, 2);
  expect(share((index) => first[index] === again[index])).toBe(1);
});
