import type { BinaryTargets, Loss, Primitives, Rankings } from "../../backend.js";
import { floats, type Tensor, tf } from "../../library.js";

const IMPOSSIBLE = -1e9;

export function binaryLoss(logits: Tensor, { labels, ...negative }: BinaryTargets): Loss {
  const column = (ofPositive: number, ofNegative: number): Tensor =>
    floats(
      new Float32Array(labels).map((label) => (label ? ofPositive : ofNegative)),
      logits.shape,
    );
  const [target, weight] = [column(1, negative.negativeTarget), column(1, negative.negativeWeight)];
  const crossEntropy = tf.sub(tf.softplus(logits), tf.mul(target, logits));
  return {
    loss: tf.sum(tf.mul(weight, tf.sub(crossEntropy, column(0, negative.negativeFloor)))),
    gradient: tf.mul(weight, tf.sub(tf.sigmoid(logits), target)),
  };
}

/** Lays the runs out as the rows of a padded matrix, each with its dummy first. */
export function rankingLoss({ takeRows }: Primitives, scores: Tensor, { firsts, labels }: Rankings): Loss {
  const lengths = firsts.subarray(1).map((after, run) => after - firsts[run]);
  const shape = [lengths.length, 1 + lengths.reduce((longest, length) => Math.max(longest, length))];
  const [dummy, padding] = [labels.length, labels.length + 1];
  const sources = new Int32Array(shape[0] * shape[1]).fill(padding);
  const wrongness = new Float32Array(sources.length).fill(IMPOSSIBLE);
  const cellOfScore = new Int32Array(labels.length);
  for (let run = 0; run < shape[0]; run++) {
    const dummyCell = run * shape[1];
    sources[dummyCell] = dummy;
    wrongness[dummyCell] = 0;
    for (let score = firsts[run], cell = dummyCell + 1; score < firsts[run + 1]; score++, cell++) {
      sources[cell] = score;
      cellOfScore[score] = cell;
      if (labels[score]) [wrongness[cell], wrongness[dummyCell]] = [0, IMPOSSIBLE];
    }
  }
  const all = tf.reshape(takeRows(tf.concat([scores, floats([0, IMPOSSIBLE], [2, 1])]), sources), shape);
  const right = tf.add(all, floats(wrongness, shape));
  return {
    loss: tf.sum(tf.sub(tf.logSumExp(all, 1), tf.logSumExp(right, 1))),
    gradient: takeRows(tf.reshape(tf.sub(tf.softmax(all), tf.softmax(right)), [-1, 1]), cellOfScore),
  };
}
