// Differentiable ops over the backend's primitives. TensorFlow.js's own gradients for these are slow, or missing.
import type { Mixture } from "./sparse-matrix.js";
import { customOp, denseLayer, gatherRows } from "./tape.js";
import { backend, type Tensor, tf } from "./tf.js";

export { withoutGradients } from "./tape.js";

/** A loss that works out its gradients along with its value, so that it need keep no activations. */
export function fusedLoss(inputs: Tensor[], compute: () => { loss: Tensor; gradients: Tensor[] }): Tensor {
  return customOp(inputs, () => {
    const { loss, gradients } = compute();
    return { value: loss, saved: gradients, backward: (scale, saved) => saved.map((part) => tf.mul(part, scale)) };
  });
}

export function dense(input: Tensor, weights: Tensor, bias?: Tensor): Tensor {
  return denseLayer(backend, input, weights, bias);
}

export function rows(table: Tensor, indices: Int32Array): Tensor {
  return gatherRows(backend, table, indices);
}

/** Weighted sums of a table's rows. */
export function mixRows(mixture: Mixture, table: Tensor): Tensor {
  return customOp([table], () => ({
    value: backend.mix(mixture, table, false),
    backward: (gradient) => [backend.mix(mixture, gradient, true)],
  }));
}

/** Holds each value between −limit and limit. The library's own has a gradient that needs boolean tensors. */
export function clip(input: Tensor, limit: number): Tensor {
  return customOp([input], () => ({
    value: tf.minimum(tf.maximum(input, -limit), limit),
    saved: [input],
    backward: (gradient, [x]) => [tf.mul(gradient, tf.step(tf.sub(limit ** 2, tf.square(x))))],
  }));
}

/** Sums what `compute` gives for each block, holding one block's tensors at a time. */
export function sumOverBlocks<Block>(blocks: Block[], compute: (block: Block) => Tensor[]): Tensor[] {
  let totals: Tensor[] = [];
  for (const block of blocks) {
    const earlier = totals;
    totals = tf.tidy(() => compute(block).map((part, index) => (earlier[index] ? tf.add(earlier[index], part) : part)));
    tf.dispose(earlier);
  }
  return totals;
}
