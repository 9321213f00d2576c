// The contract suite, and then the sizes at which only the `cuda` backend takes another path. It also runs on a card.
import "../tensor/contract/run.mjs";
import assert from "node:assert/strict";
import { after, before, describe } from "node:test";
import { card } from "../../dist/src/tensor/backends/cuda/kernel.js";
import { backend, floats, tf, valuesOf } from "../../dist/src/tensor/tf.js";
import { check } from "../tensor/contract/compare.mjs";
import * as ops from "../tensor/contract/ops.mjs";

/** Small whole numbers, whose sums are exact in any order. */
function wholeNumbers(count, random) {
  return new Float32Array(count).map(() => random.below(7) - 3);
}

function assertSame(tensor, expectedAt) {
  const wrong = valuesOf(tensor).findIndex((value, at) => value !== expectedAt(at));
  assert.equal(wrong, -1, `the value at ${wrong} is wrong`);
}

for (const options of [{}, { transposeLeft: true }, { transposeRight: true }]) {
  check(`product in large tiles, with ${JSON.stringify(options)}`, (random) => {
    const [rows, depth, columns] = [2043, 11, 1019];
    const [left, right] = [rows * depth, depth * columns].map((count) => wholeNumbers(count, random));
    const stored = (matrix, transposed) => (transposed ? tf.transpose(matrix) : matrix);
    const found = backend.product(
      stored(floats(left, [rows, depth]), options.transposeLeft),
      stored(floats(right, [depth, columns]), options.transposeRight),
      options,
    );
    assertSame(found, (at) => {
      let sum = 0;
      for (let deep = 0; deep < depth; deep++)
        sum += left[Math.floor(at / columns) * depth + deep] * right[deep * columns + (at % columns)];
      return sum;
    });
  });
}

check("sums that take two launches", (random) => {
  const values = wholeNumbers(5000 * 9, random);
  const sumOf = (column) => values.reduce((sum, value, at) => sum + (at % 9 === column ? value : 0), 0);
  assertSame(backend.sumOfRows(floats(values, [5000, 9])), sumOf);
  assertSame(tf.max(floats(values.with(40_000, 9))), () => 9);
});

check("uploads that go round the pinned memory, while earlier ones are still queued", () => {
  const arrays = [5_000_001, 1_500_000, 1_500_000].map((count, index) =>
    new Float32Array(count).map((_, at) => at + index),
  );
  const tensors = arrays.map((values) => floats(values, [values.length, 1]));
  for (const tensor of tensors) backend.takeRows(tensor, Int32Array.of(0));
  for (const [index, tensor] of tensors.entries()) assertSame(tensor, (at) => at + index);
});

check("a scalar that is read early keeps the value that it had then", () => {
  const scalar = tf.add(floats([2]), floats([3]));
  const read = backend.startReading(scalar);
  scalar.dispose();
  assertSame(tf.add(floats([4]), floats([5])), () => 9);
  assert.equal(read(), 5);
});

check("an index out of bounds never reaches the card", () => {
  const table = tf.zeros([3, 2]);
  for (const index of [-1, 3]) {
    assert.throws(() => backend.takeRows(table, Int32Array.of(index)), /cannot take indices/);
    assert.throws(() => backend.scatterRows(table, Int32Array.of(0, 1, index), 3), /cannot take indices/);
  }
});

// A row that is added up in pieces; a weight's gradient that is cut along its depth; more rows than a block has threads.
ops.takeAndMix(700, 3, 5);
ops.product(700, 5, 3);
ops.scoreRows(1100, 3, { width: 2 });
// The largest LSTM that one block runs.
ops.lstm([3, 2], 3, 100);
ops.greedyTags([3, 5], 100, 37);

/** The tests of `add` run as if the card had these `facts`. */
function onCardWith(facts, add) {
  describe(JSON.stringify(facts), () => {
    const real = { ...card.facts };
    before(() => Object.assign(card.facts, facts));
    after(() => Object.assign(card.facts, real));
    add();
  });
}

// Teams of three blocks that take several sequences each, and then no teams at all.
for (const processors of [6, 2]) {
  onCardWith({ processors }, () => {
    ops.lstm([2, 4, 1, 3, 1], 3, 101);
    ops.greedyTags([2, 4, 1, 3, 1], 101);
  });
}
