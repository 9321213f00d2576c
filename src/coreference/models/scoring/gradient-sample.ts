// Which of a block's spans or pairs the backward pass goes through. Most are easy, and their gradient is nearly 0.
import { Random } from "../../../support/random.js";
import { floats, type Tensor, valuesOf } from "../../../tensor/tf.js";

export interface GradientSample {
  /** [chosen rows, 1] */
  gradient: Tensor;
  /** All of them, where this is missing. */
  rows?: Int32Array;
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

/** All rows for a `threshold` of 0; otherwise an unbiased sample, which has to read the gradient back. */
export function gradientSample(gradient: Tensor, threshold: number): GradientSample {
  if (threshold === 0) return { gradient };
  const all = valuesOf(gradient);
  // A hash of the gradient is as good as a draw, and needs no state in a checkpoint.
  const { rows, values } = sampleGradients(all, threshold, new Random(all[0], all[all.length - 1]).uniform());
  return { gradient: floats(values, [rows.length, 1]), rows };
}
