// Lee et al.'s loss: minus the log of the probability that all of an anaphor's right antecedents share.
import type { Loss } from "../../../tensor/backend.js";
import { backend, type Tensor } from "../../../tensor/tf.js";
import type { PairBlock } from "./pairs.js";

/**
 * The summed loss of a block's [pairs, 1] scores, and its gradient. The dummy antecedent scores 0, and is right for an
 * anaphor with no other right one in reach. `entities` gives each candidate's annotated entity.
 */
export function rankingLoss(scores: Tensor, block: PairBlock, entities: (number | undefined)[]): Loss {
  const { firstAnaphor, antecedentCounts, antecedents } = block;
  const [firsts, labels] = [new Int32Array(antecedentCounts.length + 1), new Int32Array(antecedents.length)];
  for (const [row, count] of antecedentCounts.entries()) {
    firsts[row + 1] = firsts[row] + count;
    const entity = entities[firstAnaphor + row];
    if (entity === undefined) continue;
    for (let pair = firsts[row]; pair < firsts[row + 1]; pair++)
      labels[pair] = Number(entities[antecedents[pair]] === entity);
  }
  return backend.rankingLoss(scores, { firsts, labels });
}
