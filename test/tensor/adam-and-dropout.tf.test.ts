import { expect, test } from "vitest";
import { Random } from "../../src/support/random.js";
import { Adam } from "../../src/tensor/adam.js";
import { DropoutMasks } from "../../src/tensor/dropout.js";
import { Parameters, uniform } from "../../src/tensor/parameters.js";
import { backend, floats, tf, valuesOf } from "../../src/tensor/tf.js";
import { expectClose } from "./close.js";

test("the backend is the one that the environment names", () => {
  expect(backend.name).toBe(process.env.SWEEP_BACKEND);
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
