// Small cases that between them launch every kernel of a card. Each brings in as few new ones as it can, so that the
// first to go wrong says which kernel is at fault.
import { Random } from "../../support/random.js";
import type { HeadWeights } from "../../tensor/backend.js";
import { ChosenSums, RunningSums, SpanSums } from "../../tensor/mixtures.js";
import { SparseMatrix } from "../../tensor/sparse-matrix.js";
import { backend, floats, type Tensor, tf } from "../../tensor/tf.js";
import { TAG_GRAMMAR } from "../models/tagging/tags.js";

const random = new Random("kernels");

function values(shape: number[], spread = 1): Tensor {
  const drawn = new Float32Array(tf.util.sizeFromShape(shape));
  for (let at = 0; at < drawn.length; at++) drawn[at] = spread * (2 * random.uniform() - 1);
  return floats(drawn, shape);
}

const layer = (inputs: number, outputs: number): Tensor => values([inputs, outputs], inputs ** -0.5);
const indices = (count: number, limit: number): Int32Array => new Int32Array(count).map(() => random.below(limit));

type Cases = Record<string, () => Tensor[]>;

/** An op on one input, and then its gradient. */
function bothWays(name: string, shape: number[], op: (input: Tensor) => Tensor): Cases {
  const loss = (input: Tensor): Tensor => {
    const result = op(input);
    return tf.sum(tf.mul(result, values(result.shape)));
  };
  return { [name]: () => [op(values(shape))], [`${name} backwards`]: () => [tf.grad(loss)(values(shape))] };
}

function products(rows: number, depth: number, columns: number): Cases {
  const size = `${rows} × ${depth} × ${columns}`;
  const product = (transposeLeft: boolean, transposeRight: boolean) => (): Tensor[] => {
    const left = values(transposeLeft ? [depth, rows] : [rows, depth]);
    const right = values(transposeRight ? [columns, depth] : [depth, columns]);
    return [backend.product(left, right, { transposeLeft, transposeRight, bias: values([columns]) })];
  };
  return {
    [`a product of ${size}`]: product(false, false),
    [`a product of ${size} with its left side transposed`]: product(true, false),
    [`a product of ${size} with its right side transposed`]: product(false, true),
  };
}

function lstm(hidden: number, lengths: number[]): Cases {
  const items = lengths.reduce((sum, length) => sum + length);
  return bothWays(`an LSTM of ${hidden} units`, [items, 7], (input) =>
    backend.lstm({ input, lengths, constantColumns: 0 }, [
      { kernel: layer(7 + hidden, 4 * hidden), bias: values([4 * hidden]) },
    ]),
  );
}

function scoring(isPairs: boolean, sampleBelow?: number): Tensor[] {
  const [rows, size] = [53, 21];
  const mixture = new SparseMatrix(rows, 9, rows);
  for (let row = 0; row < rows; row++) mixture.add(row, random.below(9), 1);
  const sides = { left: indices(rows, 9), right: indices(rows, 9) };
  const pairs = isPairs ? { vectors: values([9, 5]), weights: layer(5, size), ...sides } : undefined;
  const head: HeadWeights = [layer(size, size), values([size]), layer(size, 1), values([1])];
  const { scores, backward } = backend.scoreRows({ mixture, table: values([9, size]), pairs }, head);
  return sampleBelow === undefined ? [scores] : backward(values([rows, 1]), sampleBelow);
}

function greedyTags(hidden: number): Tensor[] {
  const decoder = { kernel: layer(5 + hidden, 4 * hidden), bias: values([4 * hidden]) };
  const given = { start: values([2, hidden]), wordTerms: values([9, 4]), fromDecoder: layer(hidden, 4) };
  return [floats(backend.greedyTags({ decoder, lengths: [6, 3], grammar: TAG_GRAMMAR, ...given }).flat())];
}

function adam(): Tensor[] {
  const [weights, gradients] = [0, 1].map(() => [values([1500]), values([35])]);
  const moments = { mean: values([1535]), square: tf.exp(values([1535])) };
  const rates = { stepSizes: [1, 2], decays: [0.1, 0], beta1: 0.9, beta2: 0.99, epsilon: 0.1, clipNorm: 9 };
  return backend.adamStep({ weights, gradients, ...moments, ...rates }).weights;
}

const spans = new SpanSums(7, Int32Array.of(0, 3, 5, 6, 7), Int32Array.of(0, 1, 1, 0), 3);

export const KERNEL_CASES: Cases = {
  arithmetic: () => [tf.sigmoid(tf.mul(values([33, 19]), values([19])))],
  "a sum of rows": () => [backend.sumOfRows(values([700, 19]))],
  ...products(70, 37, 131),
  ...products(2043, 3, 1019),
  "taking rows": () => [backend.takeRows(values([9, 19]), indices(31, 9))],
  "scattering rows": () => [backend.scatterRows(values([700, 19]), indices(700, 3), 3)],
  "running sums": () => [backend.mix(new RunningSums(Int32Array.of(0, 3, 4)), values([4, 19]), false)],
  "chosen sums": () => {
    const [first, second, third] = [3, 4, 5].map((size) => ({ size, indices: indices(9, size) }));
    return [backend.mix(new ChosenSums([first, second, third]), values([12, 19]), false)];
  },
  "span sums": () => [backend.mix(spans, values([12, 19]), false)],
  "span sums backwards": () => [backend.mix(spans, values([7, 19]), true)],
  ...bothWays("pooling", [5, 19], (input) => backend.maxPool(input, Int32Array.of(0, 0, 0, 1, 2))),
  ...bothWays("a layer norm", [9, 147], (input) => backend.layerNorm(input, values([147]), values([147]), 0.01)),
  ...bothWays("gelu", [9, 19], (input) => backend.gelu(input)),
  ...bothWays("attention", [41, 42], (input) => backend.attention(input, [5, 36], 2)),
  // On one block, on a team of blocks, and step by step.
  ...lstm(100, [5, 1, 3]),
  ...lstm(200, [5, 1, 3]),
  ...lstm(801, [2]),
  "an LSTM's step": () => {
    const step = backend.lstmSteps({ kernel: layer(26, 84), bias: values([84]) });
    return Object.values(step(values([3, 5]), { h: values([3, 21]), c: values([3, 21]) }));
  },
  "greedy tags": () => greedyTags(200),
  "scoring spans": () => scoring(false),
  "scoring spans backwards": () => scoring(false, 0),
  "scoring spans backwards from a sample": () => scoring(false, 0.7),
  "scoring pairs backwards": () => scoring(true, 0),
  "the binary loss": () => {
    const negatives = { negativeTarget: 0.1, negativeWeight: 0.3, negativeFloor: 0.2 };
    return Object.values(backend.binaryLoss(values([300, 1]), { labels: indices(300, 2), ...negatives }));
  },
  "the ranking loss": () =>
    Object.values(backend.rankingLoss(values([50, 1]), { firsts: Int32Array.of(0, 1, 9, 50), labels: indices(50, 2) })),
  "Adam's step": adam,
};
