// LSTMs over many sequences at once. Gates are in the order input, forget, cell, output.
import { compiled } from "./backends/cpu/compiled.js";
import { compiledLstm, compiledLstmStep } from "./backends/cpu/compiled-lstm.js";
import { fusedLstm, fusedLstmStep } from "./backends/tensorflow/fused-lstm.js";
import { dense, rows } from "./ops.js";
import { Packing } from "./packing.js";
import { columnsOf, floats, isNative, type Tensor, tf } from "./tf.js";

export interface LstmWeights {
  /** [inputs + hidden, 4 × hidden] */
  kernel: Tensor;
  /** [4 × hidden] */
  bias: Tensor;
}

export interface LstmState {
  h: Tensor;
  c: Tensor;
}

export interface Sequences {
  /** [items, inputs]: one sequence after another. */
  input: Tensor;
  lengths: number[];
  /** So many of the input's first columns need no gradient. */
  constantColumns: number;
  /** [sequences, hidden]: the first h of a run in one direction, in place of zeros. */
  start?: Tensor;
}

export type LstmStep = (input: Tensor, state: LstmState) => LstmState;

/** Enough to shut a gate whatever else feeds it. */
const SHUT = -1e4;

function portableStep(input: Tensor, { h, c }: LstmState, { kernel, bias }: LstmWeights): LstmState {
  const [inputGate, forget, cell, output] = tf.split(dense(tf.concat([input, h], 1), kernel, bias), 4, 1);
  const next = tf.add(tf.mul(tf.sigmoid(forget), c), tf.mul(tf.sigmoid(inputGate), tf.tanh(cell)));
  return { h: tf.mul(tf.sigmoid(output), tf.tanh(next)), c: next };
}

/** Single steps, for decoding. They have no gradient. */
export function lstmSteps(weights: LstmWeights): LstmStep {
  if (compiled) return compiledLstmStep(compiled, weights);
  return (input, state) => (isNative ? fusedLstmStep : portableStep)(input, state, weights);
}

function portableLstm(inputs: Tensor[], weights: LstmWeights[], { steps, lanes }: Packing): Tensor {
  const outputs = inputs.flatMap((input, direction) => {
    const zeros = tf.zeros([lanes, weights[direction].bias.size / 4]);
    let state: LstmState = { h: zeros, c: zeros };
    // The gradient of `unstack` throws where there is one part.
    return (steps === 1 ? [input] : tf.unstack(tf.reshape(input, [steps, lanes, -1]))).map((step) => {
      state = portableStep(step, state, weights[direction]);
      return state.h;
    });
  });
  return tf.reshape(tf.stack(outputs), [inputs.length * steps * lanes, -1]);
}

function packedLstm({ input, lengths, constantColumns }: Sequences, directions: LstmWeights[]): Tensor {
  const packing = new Packing(lengths);
  const [items, width, hidden] = [input.shape[0], columnsOf(input), directions[0].bias.size / 4];

  // A slot between sequences reads an extra input that shuts the input and forget gates, which zeroes the state.
  const gap = floats(new Float32Array(width + 1).fill(1, 0, 1), [1, width + 1]);
  const table = tf.concat([tf.concat([tf.zeros([items, 1]), input], 1), gap]);
  const shutGates = floats(new Float32Array(4 * hidden).fill(SHUT, 0, 2 * hidden), [1, 4 * hidden]);
  const weights = directions.map(({ kernel, bias }) => ({ kernel: tf.concat([shutGates, kernel]), bias }));

  const outputRows = new Int32Array(items * directions.length);
  const packed = directions.map((_, direction) => {
    const itemOfSlot = new Int32Array(packing.slots).fill(items);
    for (const [item, slot] of packing.slotsOfItems(direction === 1).entries()) {
      itemOfSlot[slot] = item;
      outputRows[item * directions.length + direction] = direction * packing.slots + slot;
    }
    return rows(table, itemOfSlot);
  });
  const states = isNative
    ? fusedLstm(packed, weights, packing, constantColumns + 1)
    : portableLstm(packed, weights, packing); // [directions × slots, hidden]
  return tf.reshape(rows(states, outputRows), [items, directions.length * hidden]);
}

/**
 * Packed sequences start from zeros. So a first step also reads its sequence's number, one-hot, through the weights
 * that its `start` would have given: the result is that of starting from there.
 */
function packedLstmFrom(start: Tensor, { input, lengths, constantColumns }: Sequences, weights: LstmWeights): Tensor {
  const firstSteps = new Float32Array(input.shape[0] * lengths.length);
  for (let sequence = 0, item = 0; sequence < lengths.length; item += lengths[sequence++]) {
    firstSteps[item * lengths.length + sequence] = 1;
  }
  const widened = tf.concat([floats(firstSteps, [input.shape[0], lengths.length]), input], 1);
  const recurrent = tf.slice(weights.kernel, columnsOf(input));
  const kernel = tf.concat([dense(start, recurrent), weights.kernel]);
  const sequences = { input: widened, lengths, constantColumns: lengths.length + constantColumns };
  return packedLstm(sequences, [{ kernel, bias: weights.bias }]);
}

/** Runs each sequence forwards and, given a second set of weights, backwards too: [items, directions × hidden]. */
export function lstm(sequences: Sequences, directions: LstmWeights[]): Tensor {
  if (compiled) return compiledLstm(compiled, sequences, directions);
  return sequences.start
    ? packedLstmFrom(sequences.start, sequences, directions[0])
    : packedLstm(sequences, directions);
}
