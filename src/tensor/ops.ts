// Differentiable ops on matrices. TensorFlow.js's own gradients for these are slow, or missing on WASM.
import { maxOfRuns, product, type SparseMatrix, scatterRows, sumOfRows, takeRows, throughRelu } from "./kernels.js";
import { type Tensor, tf } from "./tf.js";

interface Forward {
  value: Tensor;
  /** Tensors that `backward` needs. Any other that `forward` made is gone by then. */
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

/** A loss that works out its gradients along with its value, so that it need keep no activations. */
export function fusedLoss(inputs: Tensor[], compute: () => { loss: Tensor; gradients: Tensor[] }): Tensor {
  return customOp(inputs, () => {
    const { loss, gradients } = compute();
    return { value: loss, saved: gradients, backward: (scale, saved) => saved.map((part) => tf.mul(part, scale)) };
  });
}

/** Runs `work` off the tape, and frees the tensors that it makes. */
export function withoutGradients<T>(work: () => T): T {
  const engine = tf.engine();
  engine.state.kernelDepth++;
  engine.startScope();
  try {
    return work();
  } finally {
    engine.endScope();
    engine.state.kernelDepth--;
  }
}

export function dense(input: Tensor, weights: Tensor, bias?: Tensor, activation?: "relu"): Tensor {
  return customOp(bias ? [input, weights, bias] : [input, weights], () => {
    const linear = bias ? tf.add(product(input, weights), bias) : product(input, weights);
    const value = activation ? tf.relu(linear) : linear;
    return {
      value,
      saved: activation ? [input, weights, value] : [input, weights],
      backward(outer, [x, w, output]) {
        const gradient = activation ? throughRelu(outer, output) : outer;
        const linearParts = [product(gradient, w, false, true), product(x, gradient, true)];
        return bias ? [...linearParts, sumOfRows(gradient)] : linearParts;
      },
    };
  });
}

export function rows(table: Tensor, indices: Int32Array): Tensor {
  return customOp([table], () => ({
    value: takeRows(table, indices),
    backward: (gradient) => [scatterRows(gradient, indices, table.shape[0])],
  }));
}

/** Weighted sums of a table's rows. */
export function mixRows(mixture: SparseMatrix, table: Tensor): Tensor {
  return customOp([table], () => ({
    value: mixture.times(table),
    backward: (gradient) => [mixture.times(gradient, true)],
  }));
}

/** Max-pools each run of rows. Rows that tie share the gradient. */
export function maxPool(input: Tensor, segments: Int32Array): Tensor {
  return customOp([input], () => {
    const value = maxOfRuns(input, segments);
    return {
      value,
      saved: [input, value],
      backward(gradient, [x, maxima]) {
        const winners = tf.add(tf.sign(tf.sub(x, takeRows(maxima, segments))), 1);
        const share = tf.div(gradient, scatterRows(winners, segments, maxima.shape[0]));
        return [tf.mul(winners, takeRows(share, segments))];
      },
    };
  });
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
