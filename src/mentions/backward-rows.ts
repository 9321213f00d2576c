// Which of a block's spans or pairs the backward pass goes through. Most are easy, and their gradient is nearly 0.
import { Random } from "../support/random.js";
import { type SparseMatrix, scatterRows, takeRows } from "../tensor/kernels.js";
import { floats, type Tensor, valuesOf } from "../tensor/tf.js";

export interface BackwardRows {
  /** [chosen, 1] */
  gradient: Tensor;
  /** Each cuts something that has a row for every span or pair down to the chosen ones. */
  ofTensor(tensor: Tensor): Tensor;
  ofIndices(indices: Int32Array): Int32Array;
  ofMixture(mixture: SparseMatrix): SparseMatrix;
  /** The reverse of `ofTensor`, with zeros for the other rows. */
  spread(tensor: Tensor): Tensor;
}

/**
 * Keeps each gradient of at least `threshold`. A smaller one is kept with a chance in proportion to its size, and then
 * raised to the threshold, so each keeps its expected value. Draws are evenly spaced from `start`, in [0, 1).
 */
export function sampleGradients(
  gradients: Float32Array,
  threshold: number,
  start: number,
): { rows: Int32Array; values: number[] } {
  const [rows, values]: number[][] = [[], []];
  let owed = start;
  for (let row = 0; row < gradients.length; row++) {
    const chance = Math.abs(gradients[row]) / threshold;
    if (chance < 1) {
      owed += chance;
      if (owed < 1) continue;
      owed -= 1;
    }
    rows.push(row);
    values.push(chance < 1 ? gradients[row] / chance : gradients[row]);
  }
  // No op takes an empty block.
  return rows.length > 0 ? { rows: new Int32Array(rows), values } : { rows: Int32Array.of(0), values: [0] };
}

const same = <T>(value: T): T => value;

/** All rows for a `threshold` of 0; otherwise an unbiased sample, which has to read the gradient back. */
export function backwardRows(gradient: Tensor, threshold: number): BackwardRows {
  if (threshold === 0) return { gradient, ofTensor: same, ofIndices: same, ofMixture: same, spread: same };
  const all = valuesOf(gradient);
  // A hash of the gradient is as good as a draw, and needs no state in a checkpoint.
  const { rows, values } = sampleGradients(all, threshold, new Random(all[0], all[all.length - 1]).uniform());
  return {
    gradient: floats(values, [rows.length, 1]),
    ofTensor: (tensor) => takeRows(tensor, rows),
    ofIndices: (indices) => rows.map((row) => indices[row]),
    ofMixture: (mixture) => mixture.withRows(rows),
    spread: (tensor) => scatterRows(tensor, rows, all.length),
  };
}
