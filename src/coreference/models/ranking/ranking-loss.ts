// Lee et al.'s loss: minus the log of the probability that all of an anaphor's right antecedents share.
import { takeRows } from "../../../tensor/kernels.js";
import { floats, type Tensor, tf } from "../../../tensor/tf.js";
import type { PairBlock } from "./pairs.js";

const IMPOSSIBLE = -1e9;

/**
 * The summed loss of a block's [pairs, 1] scores, and its gradient. The dummy antecedent scores 0, and is right for an
 * anaphor with no other right one in reach. `entities` gives each candidate's annotated entity.
 */
export function rankingLoss(
  scores: Tensor,
  block: PairBlock,
  entities: (number | undefined)[],
): { loss: Tensor; gradient: Tensor } {
  const { firstAnaphor, antecedentCounts, antecedents } = block;
  const shape = [antecedentCounts.length, 1 + Math.max(...antecedentCounts)];
  const [dummy, padding] = [antecedents.length, antecedents.length + 1];
  const sources = new Int32Array(shape[0] * shape[1]).fill(padding);
  const wrongness = new Float32Array(sources.length).fill(IMPOSSIBLE);
  const cellOfPair = new Int32Array(antecedents.length);
  let pair = 0;
  for (const [row, count] of antecedentCounts.entries()) {
    const entity = entities[firstAnaphor + row];
    sources[row * shape[1]] = dummy;
    wrongness[row * shape[1]] = 0;
    for (let cell = row * shape[1] + 1; cell <= row * shape[1] + count; cell++, pair++) {
      sources[cell] = pair;
      cellOfPair[pair] = cell;
      if (entity === undefined || entities[antecedents[pair]] !== entity) continue;
      wrongness[cell] = 0;
      wrongness[row * shape[1]] = IMPOSSIBLE;
    }
  }
  const all = tf.reshape(takeRows(tf.concat([scores, floats([0, IMPOSSIBLE], [2, 1])]), sources), shape);
  const right = tf.add(all, floats(wrongness, shape));
  return {
    loss: tf.sum(tf.sub(tf.logSumExp(all, 1), tf.logSumExp(right, 1))),
    gradient: takeRows(tf.reshape(tf.sub(tf.softmax(all), tf.softmax(right)), [-1, 1]), cellOfPair),
  };
}
