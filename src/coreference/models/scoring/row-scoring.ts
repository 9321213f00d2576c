// Scores a block of spans or pairs whose first layer is a sum of a few rows, and goes back from their gradient.
// There are two ways with one result: TensorFlow's ops, and kernels/cpu/scoring.h.
import { compiled, type Kernels, onHost, type ScoringCall } from "../../../tensor/backends/cpu/compiled.js";
import { usesGpu } from "../../../tensor/backends/tensorflow/native.js";
import { product, type SparseMatrix, scatterRows, takeRows } from "../../../tensor/kernels.js";
import { floats, type Tensor, tf, valuesOf } from "../../../tensor/tf.js";
import type { GradientSample } from "./gradient-sample.js";
import type { ScoringHead } from "./scoring-head.js";

/** How many are scored at a time: what stays in a CPU's cache. A GPU needs more, and the kernels cut their own. */
export const BLOCK_SIZE: number = usesGpu || compiled ? 65_536 : 4096;

/** The first layer is mixture × table + extra + (vectors[left] ∘ vectors[right]) × weights. */
export interface Rows {
  mixture: SparseMatrix;
  table: Tensor;
  extra?: Tensor;
  pairs?: { vectors: Tensor; weights: Tensor; left: Int32Array; right: Int32Array };
}

export interface ScoredRows {
  /** [rows, 1] */
  scores: Tensor;
  /** The gradients at the table, at whichever of `extra`, `vectors` and `weights` there are, and at the head. */
  backward(sample: GradientSample): Tensor[];
}

function withOps(head: ScoringHead, { mixture, table, extra, pairs }: Rows): ScoredRows {
  const sides = pairs ? [takeRows(pairs.vectors, pairs.left), takeRows(pairs.vectors, pairs.right)] : [];
  const both = pairs ? [tf.mul(sides[0], sides[1])] : [];
  const terms = [mixture.times(table), ...(extra ? [extra] : []), ...(pairs ? [product(both[0], pairs.weights)] : [])];
  const { scores, activations } = head.forward(terms.reduce((sum, term) => tf.add(sum, term)));

  function backward({ gradient, rows }: GradientSample): Tensor[] {
    const chosen = (tensor: Tensor): Tensor => (rows ? takeRows(tensor, rows) : tensor);
    const [atFirst, ...atHead] = head.backward(gradient, activations.map(chosen));
    const found = [(rows ? mixture.withRows(rows) : mixture).times(atFirst, true)];
    if (extra) found.push(rows ? scatterRows(atFirst, rows, mixture.rows) : atFirst);
    if (pairs) {
      const atBoth = product(atFirst, pairs.weights, false, true);
      const atSide = (side: Int32Array, other: Tensor): Tensor =>
        scatterRows(tf.mul(atBoth, chosen(other)), rows?.map((row) => side[row]) ?? side, pairs.vectors.shape[0]);
      found.push(
        tf.add(atSide(pairs.left, sides[1]), atSide(pairs.right, sides[0])),
        product(chosen(both[0]), atFirst, true),
      );
    }
    return [...found, ...atHead];
  }
  return { scores, backward };
}

function withKernels(kernels: Kernels, head: ScoringHead, { mixture, table, extra, pairs }: Rows): ScoredRows {
  const [hidden, hiddenBias, output, outputBias] = head.weights.map(onHost);
  const call: ScoringCall = {
    ...mixture.entries,
    ...{ table: onHost(table), extra: extra && onHost(extra), hidden, hiddenBias, output, outputBias },
    ...(pairs && {
      left: pairs.left,
      right: pairs.right,
      vectors: onHost(pairs.vectors),
      productWeights: onHost(pairs.weights),
    }),
  };
  const { scores, masks } = kernels.scoreForward(call);

  function backward({ gradient, rows }: GradientSample): Tensor[] {
    const chosen = rows ?? new Int32Array(mixture.rows).map((_, row) => row);
    const found = kernels.scoreBackward({ ...call, masks, chosen, gradient: valuesOf(gradient) });
    return [
      floats(found.atTable, table.shape),
      ...(extra ? [floats(found.atExtra, extra.shape)] : []),
      ...(pairs ? [floats(found.atVectors, pairs.vectors.shape)] : []),
      ...(pairs ? [floats(found.atProductWeights, pairs.weights.shape)] : []),
      ...[found.atHidden, found.atHiddenBias, found.atOutput, found.atOutputBias].map((values, index) =>
        floats(values, head.weights[index].shape),
      ),
    ];
  }
  return { scores: floats(scores, [mixture.rows, 1]), backward };
}

/** Not for use on the tape. */
export function scoreRows(head: ScoringHead, rows: Rows): ScoredRows {
  return compiled ? withKernels(compiled, head, rows) : withOps(head, rows);
}
