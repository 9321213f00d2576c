// Matrix primitives without gradients: a compiled kernel, a TensorFlow op, or a stand-in where WASM lacks one.
import { compiled, type MixtureEntries, onHost } from "./backends/cpu/compiled.js";
import { attribute, nativeOp } from "./backends/tensorflow/native.js";
import { columnsOf, floats, integers, isNative, type Tensor, tf, valuesOf } from "./tf.js";

export function product(a: Tensor, b: Tensor, transposeA = false, transposeB = false): Tensor {
  if (compiled) {
    const call = { left: onHost(a), right: onHost(b), transposeLeft: transposeA, transposeRight: transposeB };
    return floats(compiled.product(call).result, [
      transposeA ? columnsOf(a) : a.shape[0],
      transposeB ? b.shape[0] : columnsOf(b),
    ]);
  }
  // Eigen takes five times as long over an outer product as over the same broadcast.
  if (a.shape[transposeA ? 0 : 1] === 1) return tf.mul(tf.reshape(a, [-1, 1]), tf.reshape(b, [1, -1]));
  if (isNative) {
    const flags = [attribute.bool("transpose_a", transposeA), attribute.bool("transpose_b", transposeB)];
    return nativeOp("MatMul", [a, b], flags);
  }
  // WASM's product is ten times slower with a transpose flag than after an explicit transpose.
  return tf.matMul(transposeA ? tf.transpose(a) : a, transposeB ? tf.transpose(b) : b);
}

export function productWithBias(a: Tensor, b: Tensor, bias: Tensor): Tensor {
  if (!compiled) return tf.add(product(a, b), bias);
  const call = { left: onHost(a), right: onHost(b), bias: onHost(bias), transposeLeft: false, transposeRight: false };
  return floats(compiled.product(call).result, [a.shape[0], bias.size]);
}

/** [rows, n] → [n] */
export function sumOfRows(matrix: Tensor): Tensor {
  if (compiled) return floats(compiled.sumOfRows({ rows: onHost(matrix) }).result);
  return isNative ? nativeOp("BiasAddGrad", [matrix]) : tf.sum(matrix, 0);
}

/** The gradient through a relu, from its output. These two ops take a third of the time of `ReluGrad`. */
export function throughRelu(gradient: Tensor, output: Tensor): Tensor {
  return tf.mul(gradient, tf.sign(output));
}

export function takeRows(table: Tensor, indices: Int32Array): Tensor {
  if (compiled)
    return floats(compiled.takeRows({ table: onHost(table), indices }).result, [indices.length, columnsOf(table)]);
  if (!isNative) return tf.gather(table, integers(indices));
  return nativeOp("GatherV2", [table, (session) => session.int32(indices), (session) => session.int32([0], [])]);
}

/** The adjoint of `takeRows`: row `r` of `rows` is added to row `indices[r]` of the result. */
export function scatterRows(rows: Tensor, indices: Int32Array, count: number): Tensor {
  if (compiled)
    return floats(compiled.scatterRows({ rows: onHost(rows), indices, count }).result, [count, columnsOf(rows)]);
  if (isNative) {
    return nativeOp("UnsortedSegmentSum", [rows, (session) => session.int32(indices), (s) => s.int32([count], [])]);
  }
  const selection = new SparseMatrix(indices.length, count, indices.length);
  for (const [row, index] of indices.entries()) selection.add(row, index, 1);
  return selection.times(rows, true);
}

/** The column-wise maximum of each run of rows. `segments` numbers the runs 0, 1, 2… without a gap. */
export function maxOfRuns(rows: Tensor, segments: Int32Array): Tensor {
  if (isNative) return nativeOp("SegmentMax", [rows, (session) => session.int32(segments)]);
  const [width, values] = [columnsOf(rows), valuesOf(rows)];
  const count = segments[segments.length - 1] + 1;
  const result = new Float32Array(count * width).fill(-Infinity);
  for (const [row, segment] of segments.entries()) {
    for (let column = 0; column < width; column++) {
      result[segment * width + column] = Math.max(result[segment * width + column], values[row * width + column]);
    }
  }
  return floats(result, [count, width]);
}

/** A constant matrix with few entries. One product with it does the work of several gathers and additions. */
export class SparseMatrix {
  private readonly positions: Int32Array;
  private readonly weights: Float32Array;
  private size = 0;

  constructor(
    readonly rows: number,
    readonly columns: number,
    capacity: number,
  ) {
    this.positions = new Int32Array(2 * capacity);
    this.weights = new Float32Array(capacity);
  }

  /** Rows must come in order. */
  add(row: number, column: number, weight: number): void {
    this.positions[2 * this.size] = row;
    this.positions[2 * this.size + 1] = column;
    this.weights[this.size++] = weight;
  }

  get entries(): MixtureEntries {
    const { rows, columns, size } = this;
    return { rows, columns, positions: this.positions.subarray(0, 2 * size), weights: this.weights.subarray(0, size) };
  }

  /** The matrix of just these rows, which must rise. */
  withRows(rows: Int32Array): SparseMatrix {
    const newRows = new Int32Array(this.rows).fill(-1);
    for (let index = 0; index < rows.length; index++) newRows[rows[index]] = index;
    const result = new SparseMatrix(rows.length, this.columns, this.size);
    for (let entry = 0; entry < this.size; entry++) {
      const row = newRows[this.positions[2 * entry]];
      if (row >= 0) result.add(row, this.positions[2 * entry + 1], this.weights[entry]);
    }
    return result;
  }

  times(dense: Tensor, transposed = false): Tensor {
    if (compiled) {
      const { result } = compiled.mix({ ...this.entries, dense: onHost(dense), transposed });
      return floats(result, [transposed ? this.columns : this.rows, columnsOf(dense)]);
    }
    if (!isNative) return this.timesInJavaScript(dense, transposed);
    const weights = floats(this.weights.subarray(0, this.size));
    const result = nativeOp(
      "SparseTensorDenseMatMul",
      [
        (session) => session.int32(this.positions.subarray(0, 2 * this.size), [this.size, 2]),
        weights,
        (session) => session.int64([this.rows, this.columns]),
        dense,
      ],
      [attribute.bool("adjoint_a", transposed)],
    );
    weights.dispose();
    return result;
  }

  private timesInJavaScript(dense: Tensor, transposed: boolean): Tensor {
    const [width, values] = [columnsOf(dense), valuesOf(dense)];
    const height = transposed ? this.columns : this.rows;
    const result = new Float32Array(height * width);
    for (let entry = 0; entry < this.size; entry++) {
      const target = this.positions[2 * entry + (transposed ? 1 : 0)] * width;
      const source = this.positions[2 * entry + (transposed ? 0 : 1)] * width;
      const weight = this.weights[entry];
      for (let column = 0; column < width; column++) result[target + column] += weight * values[source + column];
    }
    return floats(result, [height, width]);
  }
}
