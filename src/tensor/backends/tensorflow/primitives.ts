// The primitives as TensorFlow's own ops, which TensorFlow.js lacks or wraps slowly.
import type { Primitives } from "../../backend.js";
import { floats, type Tensor, tf } from "../../library.js";
import { attribute, nativeOp } from "./native.js";

export const primitives: Primitives = {
  product(left, right, { transposeLeft = false, transposeRight = false, bias } = {}) {
    const flags = [attribute.bool("transpose_a", transposeLeft), attribute.bool("transpose_b", transposeRight)];
    // Eigen takes five times as long over an outer product as over the same broadcast.
    const result =
      left.shape[transposeLeft ? 0 : 1] === 1
        ? tf.mul(tf.reshape(left, [-1, 1]), tf.reshape(right, [1, -1]))
        : nativeOp("MatMul", [left, right], flags);
    return bias ? tf.add(result, bias) : result;
  },

  sumOfRows: (matrix) => nativeOp("BiasAddGrad", [matrix]),

  takeRows: (table, indices) =>
    nativeOp("GatherV2", [table, (session) => session.int32(indices), (session) => session.int32([0], [])]),

  scatterRows: (rows, indices, count) =>
    nativeOp("UnsortedSegmentSum", [
      rows,
      (session) => session.int32(indices),
      (session) => session.int32([count], []),
    ]),

  mix(mixture, dense, transposed) {
    const { firstEntries, indices, weights } = mixture.entries;
    const positions = new Int32Array(2 * indices.length);
    for (let row = 0, entry = 0; entry < indices.length; entry++) {
      while (firstEntries[row + 1] <= entry) row++;
      positions[2 * entry] = row;
      positions[2 * entry + 1] = indices[entry];
    }
    return tf.tidy(() =>
      nativeOp(
        "SparseTensorDenseMatMul",
        [
          (session) => session.int32(positions, [indices.length, 2]),
          floats(weights),
          (session) => session.int64([mixture.rows, mixture.columns]),
          dense,
        ],
        [attribute.bool("adjoint_a", transposed)],
      ),
    );
  },
};

export function maxOfRuns(rows: Tensor, segments: Int32Array): Tensor {
  return nativeOp("SegmentMax", [rows, (session) => session.int32(segments)]);
}
