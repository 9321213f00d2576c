// Adam on all weights in place, in three launches: kernels/cuda/adam.h.
import type { AdamStep, Backend } from "../../../backend.js";
import { Kernel } from "../kernel.js";
import { addressIfAny, addressOf, requireThat, summed, withUploaded } from "../tensors.js";

/** The values that a block takes. */
const SHARE = 1024;
const WEIGHT_BYTES = 40;

const [gradientSquares, stepKernel] = [new Kernel("gradient-squares", { SHARE }), new Kernel("adam-step", { SHARE })];

export function adamStep(step: AdamStep): ReturnType<Backend["adamStep"]> {
  const { weights, gradients, stepSizes, mean, square, beta1, beta2, epsilon, clipNorm } = step;
  const table = new DataView(new ArrayBuffer(WEIGHT_BYTES * weights.length));
  let [blocks, moments] = [0, 0];
  for (const [index, weight] of weights.entries()) {
    const [gradient, at] = [gradients[index], WEIGHT_BYTES * index];
    requireThat(!gradient || gradient.size === weight.size, "gradients");
    table.setBigUint64(at, BigInt(addressOf(weight)), true);
    table.setBigUint64(at + 8, BigInt(addressIfAny(gradient) ?? 0), true);
    table.setInt32(at + 16, blocks, true);
    table.setInt32(at + 20, moments, true);
    table.setInt32(at + 24, weight.size, true);
    table.setFloat32(at + 28, stepSizes[index], true);
    table.setFloat32(at + 32, 1 - step.decays[index], true);
    blocks += Math.ceil(weight.size / SHARE);
    moments += weight.size;
  }
  requireThat(mean.size === moments && square.size === moments, "the moments");

  withUploaded([new Uint8Array(table.buffer)], ([at]) => {
    const all = { weights: at, weightCount: weights.length };
    const squaredNorm = summed(blocks, [], (squares) => gradientSquares.launch({ x: blocks }, { ...all, squares }));
    const addresses = { squaredNorm: addressOf(squaredNorm), means: addressOf(mean), squares: addressOf(square) };
    stepKernel.launch({ x: blocks }, { ...all, ...addresses, beta1, beta2, epsilon, clipNorm });
    squaredNorm.dispose();
  });
  return { weights, mean, square };
}
