// Coarse-to-fine pruning (Lee, He and Zettlemoyer 2018): a bilinear score, cheap enough for all pairs of a document,
// chooses each anaphor's antecedents. It is added to their final score, which is how it learns.
import { dense, rows } from "../../../tensor/ops.js";
import { type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { type Tensor, tf, valuesOf } from "../../../tensor/tf.js";
import { BINS, bin } from "../spans/spans.js";
import { bestNearestFirst, type PairBlock } from "./pairs.js";
import { MATCHES, type WordMatch } from "./word-match.js";

/** The most pairs that are scored at a time. */
export const COARSE_CELLS: number = 2 ** 22;

export class CoarseScorer {
  private readonly bilinear: Parameter;
  /** A term for each distance and word match. At first it prefers what is near, and what has the same words. */
  private readonly priors: Parameter;

  constructor(parameters: Parameters, size: number) {
    this.bilinear = parameters.add("pairs/coarse", [size, size], uniform(size ** -0.5));
    const prior = (_: unknown, index: number): number => 0.4 * Math.floor(index / BINS) - 0.2 * (index % BINS);
    this.priors = parameters.add("pairs/coarse_priors", [MATCHES * BINS, 1], prior);
  }

  /**
   * Puts the best antecedents in place of the nearest ones in `block`, and gives their [pairs, 1] scores.
   * `vectors` is [candidates, size].
   */
  choose(block: PairBlock, vectors: Tensor, mentionScores: Tensor, match?: WordMatch): Tensor {
    const { firstAnaphor, antecedentCounts, antecedents } = block;
    const columns = firstAnaphor + antecedentCounts.length;
    // Adam moves all of the matrix's entries alike, which without this scale would drown the other scores.
    const bilinear = tf.mul(this.bilinear.value, 1 / this.bilinear.shape[0]);
    const anaphors = dense(tf.slice(vectors, firstAnaphor, antecedentCounts.length), bilinear);
    const all = tf.reshape(dense(anaphors, tf.transpose(tf.slice(vectors, 0, columns))), [-1, 1]);
    const [products, mentions, priors] = [all, mentionScores, this.priors.value].map(valuesOf);

    const [cells, priorRows] = [new Int32Array(antecedents.length), new Int32Array(antecedents.length)];
    const [scores, priorOf] = [new Float32Array(columns), new Int32Array(columns)];
    let pair = 0;
    for (const [row, count] of antecedentCounts.entries()) {
      const anaphor = firstAnaphor + row;
      for (let other = 0; other < anaphor; other++) {
        priorOf[other] = (match?.(anaphor, other) ?? 0) * BINS + bin(anaphor - other);
        scores[other] = products[row * columns + other] + mentions[other] + priors[priorOf[other]];
      }
      for (const antecedent of bestNearestFirst(scores.subarray(0, anaphor), count)) {
        antecedents[pair] = antecedent;
        cells[pair] = row * columns + antecedent;
        priorRows[pair++] = priorOf[antecedent];
      }
    }
    return tf.add(rows(all, cells), rows(this.priors.value, priorRows));
  }
}
