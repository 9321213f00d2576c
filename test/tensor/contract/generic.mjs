// The TensorFlow.js ops that a model may use: src/tensor/backends/device/generic-kernels.ts.
import assert from "node:assert/strict";
import { clip } from "../../../dist/src/tensor/ops.js";
import { floats, tf, valuesOf } from "../../../dist/src/tensor/tf.js";
import { assertClose, check, compare } from "./compare.mjs";
import { cellwise, logSumExp, sigmoid, sum, transpose } from "./reference.mjs";

const MATRIX = [5, 19];
const positive = (x) => tf.add(tf.square(x), 0.5);

const UNARY = {
  neg: [tf.neg, (x) => -x],
  exp: [tf.exp, Math.exp],
  sigmoid: [(x) => tf.sigmoid(tf.mul(x, 9)), (x) => sigmoid(9 * x)],
  relu: [tf.relu, (x) => Math.max(x, 0)],
  log: [(x) => tf.log(positive(x)), (x) => Math.log(x * x + 0.5)],
  sqrt: [(x) => tf.sqrt(positive(x)), (x) => Math.sqrt(x * x + 0.5)],
  reciprocal: [(x) => tf.reciprocal(positive(x)), (x) => 1 / (x * x + 0.5)],
  clip: [(x) => clip(x, 0.7), (x) => Math.min(Math.max(x, -0.7), 0.7)],
};
for (const [name, [op, plain]] of Object.entries(UNARY)) compare(name, [MATRIX], op, (x) => cellwise(x, plain));

const BINARY = {
  add: [tf.add, (a, b) => a + b],
  sub: [tf.sub, (a, b) => a - b],
  mul: [tf.mul, (a, b) => a * b],
  div: [(a, b) => tf.div(a, positive(b)), (a, b) => a / (b * b + 0.5)],
};
const BROADCASTS = [
  [MATRIX, (b, r, c) => b[r][c]],
  [[19], (b, _, c) => b[c]],
  [[5, 1], (b, r) => b[r][0]],
  [[], (b) => b],
];
for (const [name, [op, plain]] of Object.entries(BINARY)) {
  for (const [shape, cell] of BROADCASTS) {
    const reference = (a, b) => cellwise(a, (value, r, c) => plain(value, cell(b, r, c)));
    compare(`${name} with [${shape}]`, [MATRIX, shape], op, reference);
  }
}

const ON_A_MATRIX = {
  "sum of all": [(x) => tf.sum(x), (x) => sum(x.flat())],
  "sum of each row": [(x) => tf.sum(x, 1), (x) => x.map(sum)],
  "sum of each column": [(x) => tf.sum(x, 0, true), (x) => [transpose(x).map(sum)]],
  logSoftmax: [(x) => tf.logSoftmax(x), (x) => cellwise(x, (value, r) => value - logSumExp(x[r]))],
  transpose: [(x) => tf.transpose(x), transpose],
  reshape: [(x) => tf.reshape(x, [-1]), (x) => x.flat()],
  "slice of rows": [(x) => tf.slice(x, 1, 3), (x) => x.slice(1, 4)],
  "slice of columns": [(x) => tf.slice(x, [0, 2], [5, 7]), (x) => x.map((row) => row.slice(2, 9))],
  "a column times a row": [
    (x) => tf.mul(tf.slice(x, [0, 0], [5, 1]), tf.slice(x, 0, 1)),
    (x) => cellwise(x, (_, r, c) => x[r][0] * x[0][c]),
  ],
  "split and concat of rows": [(x) => tf.concat(tf.split(x, [2, 3]).toReversed()), (x) => [...x.slice(2), x[0], x[1]]],
  "split and concat of columns": [
    (x) => tf.concat(tf.split(x, [1, 18], 1).toReversed(), 1),
    (x) => x.map(([first, ...rest]) => [...rest, first]),
  ],
  "unstack and stack": [(x) => tf.stack(tf.unstack(x), 1), transpose],
};
for (const [name, [op, plain]] of Object.entries(ON_A_MATRIX)) compare(name, [MATRIX], op, plain);

check("ones and zerosLike", () => {
  assertClose(tf.ones([3]), [1, 1, 1]);
  assertClose(tf.zerosLike(floats([NaN, 2])), [0, 0]);
});

check("NaN comes through, so that a run that diverges shows it", () => {
  for (const op of [tf.exp, tf.sum, (x) => tf.mul(x, 0)]) assert.ok(Number.isNaN(valuesOf(op(floats([NaN, 1])))[0]));
});
