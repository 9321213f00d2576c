import { expect } from "vitest";
import { Random } from "../../src/support/random.js";
import { floats, tf, valuesOf } from "../../src/tensor/tf.js";

export function randomTensor(shape: number[], seed: number | string) {
  const random = new Random(seed);
  return floats(
    Float32Array.from({ length: tf.util.sizeFromShape(shape) }, () => random.normal() / 2),
    shape,
  );
}

export function expectClose(actual, expected, tolerance: number) {
  expect(actual.length).toBe(expected.length);
  const scale = expected.reduce((largest, value) => Math.max(largest, Math.abs(value)), 1e-6);
  const error = expected.reduce((largest, value, index) => Math.max(largest, Math.abs(value - actual[index])), 0);
  expect(error / scale).toBeLessThan(tolerance);
}

/** Compares every element of the gradient of a random projection of `op`'s output with a central difference. */
export function checkGradients(op, inputs, step = 2e-3) {
  const projected = (...tensors) => {
    const output = op(...tensors);
    return tf.sum(tf.mul(output, randomTensor(output.shape, "projection")));
  };
  const gradients = tf.grads(projected)(inputs);
  for (const [which, input] of inputs.entries()) {
    const shifted = (index, by) => {
      const values = valuesOf(input).slice();
      values[index] += by;
      return tf.tidy(() => valuesOf(projected(...inputs.with(which, floats(values, input.shape))))[0]);
    };
    const numeric = valuesOf(input).map((_, index) => (shifted(index, step) - shifted(index, -step)) / (2 * step));
    expectClose(valuesOf(gradients[which]), numeric, 5e-3);
  }
}
