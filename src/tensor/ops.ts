// Differentiable ops on matrices. TensorFlow.js's own gradients for these are slow, or missing on WASM.
import { compiled, type Kernels, onHost } from "./backends/cpu/compiled.js";
import { allocate, inStepMemory } from "./backends/cpu/step-memory.js";
import {
  maxOfRuns,
  product,
  productWithBias,
  type SparseMatrix,
  scatterRows,
  sumOfRows,
  takeRows,
  throughRelu,
} from "./kernels.js";
import { columnsOf, floats, type Tensor, tf, valuesOf } from "./tf.js";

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

/** Runs a whole pass without gradients. What it gives must hold no tensor's values. */
export function inference<T>(work: () => T): T {
  return inStepMemory(() => withoutGradients(work));
}

export function dense(input: Tensor, weights: Tensor, bias?: Tensor): Tensor {
  return customOp(bias ? [input, weights, bias] : [input, weights], () => ({
    value: bias ? productWithBias(input, weights, bias) : product(input, weights),
    saved: [input, weights],
    backward(gradient, [x, w]) {
      const linearParts = [product(gradient, w, false, true), product(x, gradient, true)];
      return bias ? [...linearParts, sumOfRows(gradient)] : linearParts;
    },
  }));
}

export function relu(input: Tensor): Tensor {
  return customOp([input], () => {
    const value = tf.relu(input);
    return { value, saved: [value], backward: (gradient, [output]) => [throughRelu(gradient, output)] };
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

function compiledMaxPool(kernels: Kernels, input: Tensor, segments: Int32Array): Forward {
  const { result, winners } = kernels.maxOfRuns({ rows: onHost(input), segments });
  return {
    value: floats(result, [result.length / columnsOf(input), columnsOf(input)]),
    backward(gradient) {
      const [atMaxima, atInput] = [valuesOf(gradient), allocate(input.size).fill(0)];
      for (let index = 0; index < winners.length; index++) atInput[winners[index]] = atMaxima[index];
      return [floats(atInput, input.shape)];
    },
  };
}

/** Max-pools each run of rows. Rows that tie get the gradient once between them. */
export function maxPool(input: Tensor, segments: Int32Array): Tensor {
  return customOp([input], () => {
    if (compiled) return compiledMaxPool(compiled, input, segments);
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
