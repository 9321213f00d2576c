// Holds an op, and its gradients, to its reference.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Random } from "../../../dist/src/support/random.js";
import { tf, valuesOf } from "../../../dist/src/tensor/tf.js";
import { sum } from "./reference.mjs";

const TOLERANCE = 5e-5;

const flat = (nested) => [nested].flat(3);
const dot = (left, right) => sum(left.map((value, at) => value * right[at]));

/** Nested lists of values that single precision holds exactly. */
export function randomValues(shape, spread, random) {
  if (shape.length === 0) return Math.fround(spread * random.normal());
  return Array.from({ length: shape[0] }, () => randomValues(shape.slice(1), spread, random));
}

/** A matrix of weights whose products stay near 1, so that no gate saturates. */
export function layer(inputs, outputs) {
  return { shape: [inputs, outputs], spread: inputs ** -0.5 };
}

/** Each input is a shape, or `{shape, spread}`. */
export function randomInputs(inputs, random) {
  return inputs.map((input) => randomValues(input.shape ?? input, input.spread ?? 1, random));
}

export function assertClose(tensor, expected, what = "the result") {
  const [actual, wanted] = [valuesOf(tensor), flat(expected)];
  assert.equal(actual.length, wanted.length, `the size of ${what}`);
  const allowed = TOLERANCE * wanted.reduce((largest, value) => Math.max(largest, Math.abs(value)), 0);
  const at = wanted.findIndex((value, index) => !(Math.abs(value - actual[index]) <= allowed));
  assert.equal(at, -1, `${what} has ${actual[at]} at ${at}, and the reference ${wanted[at]}`);
}

/** A test that gets a generator of its own, and must leave no tensor behind. */
export function check(name, work) {
  test(name, () => {
    const counts = () => [tf.memory().numTensors, tf.backend().numDataIds()];
    const before = counts();
    tf.tidy(() => void work(new Random(name)));
    assert.deepEqual(counts(), before, "tensors are left behind");
  });
}

function shifted(values, direction, by) {
  return Array.isArray(values) ? values.map((part, at) => shifted(part, direction[at], by)) : values + by * direction;
}

/**
 * `op` takes a tensor for each of `inputs`, and `reference` nested lists. Each input's gradient is compared with the
 * reference's central difference along a random direction, which an error in any one element would miss by its size.
 */
export function compare(name, inputs, op, reference, { gradients = true } = {}) {
  check(name, (random) => {
    const values = randomInputs(inputs, random);
    const tensors = values.map((nested) => tf.tensor(nested));
    const result = op(...tensors);
    const expected = reference(...values);
    assert.deepEqual(result.shape, tf.tensor(expected).shape);
    assertClose(result, expected);
    if (!gradients) return;

    const fromAbove = randomValues(result.shape, 1, random);
    for (const [index, tensor] of tf.grads(op)(tensors, tf.tensor(fromAbove)).entries()) {
      assert.deepEqual(tensor.shape, tensors[index].shape);
      const [gradient, direction, step] = [[...valuesOf(tensor)], randomValues(tensor.shape, 1, random), 1e-8];
      const lossAt = (by) =>
        dot(flat(reference(...values.with(index, shifted(values[index], direction, by)))), flat(fromAbove));
      const [slope, wanted] = [dot(gradient, flat(direction)), (lossAt(step) - lossAt(-step)) / (2 * step)];
      const allowed = TOLERANCE * (Math.sqrt(dot(gradient, gradient)) + 0.1);
      assert.ok(Math.abs(slope - wanted) <= allowed, `input ${index} has slope ${slope}, and the reference ${wanted}`);
    }
    for (const [index, tensor] of tensors.entries()) assertClose(tensor, values[index], `input ${index} afterwards`);
  });
}
