// Putting an op on TensorFlow.js's gradient tape, and keeping work off it.
import type { Primitives } from "./backend.js";
import { type Tensor, tf } from "./library.js";

export interface Forward {
  value: Tensor;
  /** Tensors that `backward` needs. Any other that `forward` made is gone by then, and an input may be. */
  saved?: Tensor[];
  /** One gradient for each input. */
  backward(gradient: Tensor, saved: Tensor[]): Tensor[];
}

/** An op with a hand-written gradient. Nothing that `forward` does is recorded on the tape. */
export function customOp(inputs: Tensor[], forward: () => Forward): Tensor {
  return tf.customGrad((...args) => {
    const { value, saved = [], backward } = forward();
    (args[args.length - 1] as (tensors: Tensor[]) => void)(saved);
    return { value, gradFunc: (gradient, kept) => tf.tidy(() => backward(gradient, kept)) };
  })(...inputs);
}

/** Runs `work` off the tape, and frees the tensors that it makes, save for those that it returns. */
export function withoutGradients<T>(work: () => T): T {
  const engine = tf.engine();
  engine.state.kernelDepth++;
  try {
    return tf.tidy(work as () => Tensor) as T;
  } finally {
    engine.state.kernelDepth--;
  }
}

/** `dense` of ops.ts, on any primitives. */
export function denseLayer(ops: Primitives, input: Tensor, weights: Tensor, bias?: Tensor): Tensor {
  return customOp(bias ? [input, weights, bias] : [input, weights], () => ({
    value: ops.product(input, weights, { bias }),
    saved: [input, weights],
    backward: (gradient, [x, w]) => [
      ops.product(gradient, w, { transposeRight: true }),
      ops.product(x, gradient, { transposeLeft: true }),
      ...(bias ? [ops.sumOfRows(gradient)] : []),
    ],
  }));
}

/** `rows` of ops.ts, on any primitives. */
export function gatherRows(ops: Primitives, table: Tensor, indices: Int32Array): Tensor {
  return customOp([table], () => ({
    value: ops.takeRows(table, indices),
    backward: (gradient) => [ops.scatterRows(gradient, indices, table.shape[0])],
  }));
}
