// Which of a block's spans or pairs the backward pass goes through. Most are easy, and their gradient is nearly 0.

/** In [0, 1), from the bits of the first and the last gradient: as good as a draw, with no state to checkpoint. */
export function sampleStart(gradients: Float32Array): number {
  const [first, last] = new Int32Array(Float32Array.of(gradients[0], gradients[gradients.length - 1]).buffer);
  return (Math.imul(Math.imul(first, 0x9e3779b1) ^ last, 0x85ebca6b) >>> 8) / 2 ** 24;
}

/**
 * Keeps each gradient of at least `threshold`. A smaller one is kept with a chance in proportion to its size, and then
 * raised to the threshold, so each keeps its expected value. It is kept where `start` plus the running sum of those
 * chances passes a whole number.
 */
export function sampleGradients(
  gradients: Float32Array,
  threshold: number,
  start: number = sampleStart(gradients),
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
