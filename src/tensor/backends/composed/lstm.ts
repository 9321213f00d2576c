// An LSTM over sequences of any lengths, from one that runs over lanes of equal length and starts from zeros.
import type { LstmState, LstmWeights, Primitives, Sequences } from "../../backend.js";
import { columnsOf, floats, type Tensor, tf } from "../../library.js";
import { denseLayer, gatherRows } from "../../tape.js";
import { Packing } from "./packing.js";

export interface LstmKernels {
  /** Each direction's input is [slots, width]; the result is [directions × slots, hidden]. It goes on the tape. */
  lstmOverLanes(inputs: Tensor[], weights: LstmWeights[], packing: Packing, constantColumns: number): Tensor;
  lstmStep(input: Tensor, state: LstmState, weights: LstmWeights): LstmState;
}

type Ops = Primitives & LstmKernels;

/** Enough to shut a gate whatever else feeds it. */
const SHUT = -1e4;

function fromZeros(ops: Ops, { input, lengths, constantColumns }: Sequences, directions: LstmWeights[]): Tensor {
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
    return gatherRows(ops, table, itemOfSlot);
  });
  const states = ops.lstmOverLanes(packed, weights, packing, constantColumns + 1); // [directions × slots, hidden]
  return tf.reshape(gatherRows(ops, states, outputRows), [items, directions.length * hidden]);
}

/**
 * Packed sequences start from zeros. So a first step also reads its sequence's number, one-hot, through the weights
 * that its `start` would have given: the result is that of starting from there.
 */
function fromStart(
  ops: Ops,
  start: Tensor,
  { input, lengths, constantColumns }: Sequences,
  weights: LstmWeights,
): Tensor {
  const firstSteps = new Float32Array(input.shape[0] * lengths.length);
  for (let sequence = 0, item = 0; sequence < lengths.length; item += lengths[sequence++]) {
    firstSteps[item * lengths.length + sequence] = 1;
  }
  const widened = tf.concat([floats(firstSteps, [input.shape[0], lengths.length]), input], 1);
  const recurrent = tf.slice(weights.kernel, columnsOf(input));
  const kernel = tf.concat([denseLayer(ops, start, recurrent), weights.kernel]);
  const sequences = { input: widened, lengths, constantColumns: lengths.length + constantColumns };
  return fromZeros(ops, sequences, [{ kernel, bias: weights.bias }]);
}

export function packedLstm(ops: Ops, sequences: Sequences, directions: LstmWeights[]): Tensor {
  const { start } = sequences;
  return start ? fromStart(ops, start, sequences, directions[0]) : fromZeros(ops, sequences, directions);
}
