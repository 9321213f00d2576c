// The `wasm` backend: TensorFlow.js's own, with plain JavaScript where that lacks an op. It needs nothing installed.
import { createRequire } from "node:module";
import type { Backend, LstmState, LstmWeights, Primitives } from "../../backend.js";
import { columnsOf, floats, type Tensor, tf, valuesOf } from "../../library.js";
import { SparseMatrix } from "../../sparse-matrix.js";
import { denseLayer } from "../../tape.js";
import { composedBackend } from "../composed/backend.js";
import type { Packing } from "../composed/packing.js";

const primitives: Primitives = {
  product(left, right, { transposeLeft, transposeRight, bias } = {}) {
    // The product is ten times slower with a transpose flag than after an explicit transpose.
    const result = tf.matMul(transposeLeft ? tf.transpose(left) : left, transposeRight ? tf.transpose(right) : right);
    return bias ? tf.add(result, bias) : result;
  },

  sumOfRows: (matrix) => tf.sum(matrix, 0),

  takeRows: (table, indices) => tf.gather(table, tf.tensor1d(indices, "int32")),

  scatterRows(rows, indices, count) {
    const selection = new SparseMatrix(indices.length, count, indices.length);
    for (const [row, index] of indices.entries()) selection.add(row, index, 1);
    return primitives.mix(selection, rows, true);
  },

  mix(mixture, dense, transposed) {
    const { firstEntries, indices, weights } = mixture.entries;
    const [height, width, values] = [transposed ? mixture.columns : mixture.rows, columnsOf(dense), valuesOf(dense)];
    const result = new Float32Array(height * width);
    for (let row = 0; row < mixture.rows; row++) {
      for (let entry = firstEntries[row]; entry < firstEntries[row + 1]; entry++) {
        const target = (transposed ? indices[entry] : row) * width;
        const source = (transposed ? row : indices[entry]) * width;
        for (let column = 0; column < width; column++)
          result[target + column] += weights[entry] * values[source + column];
      }
    }
    return floats(result, [height, width]);
  },
};

function maxOfRuns(rows: Tensor, segments: Int32Array): Tensor {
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

function lstmStep(input: Tensor, { h, c }: LstmState, { kernel, bias }: LstmWeights): LstmState {
  const gates = denseLayer(primitives, tf.concat([input, h], 1), kernel, bias);
  const [inputGate, forget, cell, output] = tf.split(gates, 4, 1);
  const next = tf.add(tf.mul(tf.sigmoid(forget), c), tf.mul(tf.sigmoid(inputGate), tf.tanh(cell)));
  return { h: tf.mul(tf.sigmoid(output), tf.tanh(next)), c: next };
}

function lstmOverLanes(inputs: Tensor[], weights: LstmWeights[], { steps, lanes }: Packing): Tensor {
  const outputs = inputs.flatMap((input, direction) => {
    const zeros = tf.zeros([lanes, weights[direction].bias.size / 4]);
    let state: LstmState = { h: zeros, c: zeros };
    return tf.unstack(tf.reshape(input, [steps, lanes, -1])).map((step) => {
      state = lstmStep(step, state, weights[direction]);
      return state.h;
    });
  });
  return tf.reshape(tf.stack(outputs), [inputs.length * steps * lanes, -1]);
}

export async function startBackend(): Promise<Backend> {
  createRequire(import.meta.url)("@tensorflow/tfjs-backend-wasm");
  if (!(await tf.setBackend("wasm"))) throw new Error("The WASM backend of TensorFlow.js did not start.");
  const identity = { name: "wasm", device: "cpu", versions: {}, blockSize: 4096 } as const;
  return composedBackend({ ...identity, ...primitives, maxOfRuns, lstmOverLanes, lstmStep });
}
