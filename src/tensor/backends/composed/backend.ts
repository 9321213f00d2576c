// The coarse ops, composed of TensorFlow.js's own and a few primitives: what `tensorflow` and `wasm` have in common.
import type { AdamStep, Backend, FrozenLayer, Primitives } from "../../backend.js";
import { type Tensor, tf } from "../../library.js";
import { customOp } from "../../tape.js";
import { binaryLoss, rankingLoss } from "./losses.js";
import { type LstmKernels, packedLstm } from "./lstm.js";
import { scoreRows } from "./scoring.js";
import { greedyTags } from "./tagging.js";

export interface Foundation
  extends Primitives,
    LstmKernels,
    Pick<Backend, "name" | "device" | "versions" | "blockSize"> {
  /** The forward half of `Backend.maxPool`. */
  maxOfRuns(rows: Tensor, segments: Int32Array): Tensor;
}

function maxPool(ops: Foundation, input: Tensor, segments: Int32Array): Tensor {
  return customOp([input], () => {
    const value = ops.maxOfRuns(input, segments);
    return {
      value,
      saved: [input, value],
      backward(gradient, [x, maxima]) {
        const winners = tf.add(tf.sign(tf.sub(x, ops.takeRows(maxima, segments))), 1);
        const share = tf.div(gradient, ops.scatterRows(winners, segments, maxima.shape[0]));
        return [tf.mul(winners, ops.takeRows(share, segments))];
      },
    };
  });
}

function layerNorm(input: Tensor, gain: Tensor, bias: Tensor, epsilon: number): Tensor {
  const centred = tf.sub(input, tf.mean(input, 1, true));
  const deviation = tf.sqrt(tf.add(tf.mean(tf.square(centred), 1, true), epsilon));
  return tf.add(tf.mul(tf.div(centred, deviation), gain), bias);
}

function gelu(input: Tensor): Tensor {
  return tf.mul(tf.mul(input, 0.5), tf.add(tf.erf(tf.mul(input, Math.SQRT1_2)), 1));
}

function attention(projected: Tensor, lengths: number[], heads: number): Tensor {
  let first = 0;
  const windows = lengths.map((length) => {
    const window = tf.reshape(tf.slice(projected, first, length), [length, 3, heads, -1]);
    first += length;
    const [queries, keys, values] = tf.unstack(tf.transpose(window, [1, 2, 0, 3])); // each [heads, length, size]
    const scores = tf.mul(tf.matMul(queries, keys, false, true), (keys.shape[2] as number) ** -0.5);
    return tf.reshape(tf.transpose(tf.matMul(tf.softmax(scores), values), [1, 0, 2]), [length, -1]);
  });
  return tf.concat(windows);
}

function freeze(ops: Primitives, givenWeights: Tensor, givenBias: Tensor): FrozenLayer {
  const [weights, bias] = [tf.transpose(givenWeights), tf.clone(givenBias)].map(tf.keep);
  return {
    apply: (input, activation) =>
      tf.tidy(() => {
        const result = ops.product(input, weights, { bias });
        return activation ? gelu(result) : result;
      }),
    dispose: () => tf.dispose([weights, bias]),
  };
}

/** On all weights as one vector, so that it is a dozen ops and two for each tensor. */
function adamStep({ weights, gradients, stepSizes, clipNorm, ...step }: AdamStep): ReturnType<Backend["adamStep"]> {
  const gradient = tf.concat(weights.map((own, index) => tf.reshape(gradients[index] ?? tf.zerosLike(own), [-1])));
  const clipped = tf.mul(gradient, tf.div(clipNorm, tf.maximum(tf.sqrt(tf.sum(tf.square(gradient))), clipNorm)));
  const mean = tf.add(tf.mul(step.mean, step.beta1), clipped);
  const square = tf.add(tf.mul(step.square, step.beta2), tf.square(clipped));
  const sizes = weights.map(({ size }) => size);
  const directions = tf.split(tf.div(mean, tf.add(tf.sqrt(square), step.epsilon)), sizes);
  const moves = weights.map(({ shape }, index) => tf.reshape(tf.mul(directions[index], stepSizes[index]), shape));
  return {
    weights: weights.map((own, index) => tf.sub(tf.mul(own, 1 - step.decays[index]), moves[index])),
    mean,
    square,
  };
}

export function composedBackend(ops: Foundation): Backend {
  return {
    ...ops,
    ...{ layerNorm, gelu, attention, binaryLoss, adamStep },
    lstm: (sequences, directions) => packedLstm(ops, sequences, directions),
    maxPool: (input, segments) => maxPool(ops, input, segments),
    freeze: (weights, bias) => freeze(ops, weights, bias),
    lstmSteps: (weights) => (input, state) => ops.lstmStep(input, state, weights),
    greedyTags: (decoding) => greedyTags(ops, decoding),
    scoreRows: (rows, head) => scoreRows(ops, rows, head),
    rankingLoss: (scores, rankings) => rankingLoss(ops, scores, rankings),
  };
}
