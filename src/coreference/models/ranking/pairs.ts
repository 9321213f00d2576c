// The pairs of a candidate and one of its possible antecedents, in blocks, with their features. No tensors.

import { type Mixture, SparseMatrix } from "../../../tensor/sparse-matrix.js";
import type { Cluster } from "../../corpus/document.js";
import { highest } from "../highest.js";
import type { Example } from "../input/example.js";
import { BINS, bin, type Spans } from "../spans/spans.js";
import type { WordMatch } from "./word-match.js";

/** How many values each pair feature has. The first is the fastest to change among their combinations. */
export const PAIR_FEATURES = { distance: BINS, sentenceDistance: BINS + 1, speaker: 3 };

export interface PairBlock {
  /** The block holds every pair of these anaphors: each one's antecedents, nearest first. */
  firstAnaphor: number;
  antecedentCounts: number[];
  anaphors: Int32Array;
  antecedents: Int32Array;
}

export function pairBlocks(candidates: number, maxAntecedents: number, blockSize: number): PairBlock[] {
  const anaphorsPerBlock = Math.ceil(blockSize / maxAntecedents);
  const blocks: PairBlock[] = [];
  for (let firstAnaphor = 1; firstAnaphor < candidates; firstAnaphor += anaphorsPerBlock) {
    const antecedentCounts = Array.from({ length: Math.min(anaphorsPerBlock, candidates - firstAnaphor) }, (_, row) =>
      Math.min(firstAnaphor + row, maxAntecedents),
    );
    const pairs = antecedentCounts.reduce((sum, count) => sum + count);
    const block = {
      firstAnaphor,
      antecedentCounts,
      anaphors: new Int32Array(pairs),
      antecedents: new Int32Array(pairs),
    };
    let pair = 0;
    for (const [row, count] of antecedentCounts.entries()) {
      for (let distance = 1; distance <= count; distance++) {
        block.anaphors[pair] = firstAnaphor + row;
        block.antecedents[pair++] = firstAnaphor + row - distance;
      }
    }
    blocks.push(block);
  }
  return blocks;
}

/** The indices of the `count` highest scores, last first. Of equal ones the later are taken. */
export function bestNearestFirst(scores: Float32Array, count: number): number[] {
  const cut = highest(scores, count);
  let ties = count;
  for (let index = 0; index < scores.length; index++) if (scores[index] > cut) ties--;
  const best: number[] = [];
  for (let index = scores.length - 1; index >= 0 && best.length < count; index--) {
    // A NaN passes, so that a model that has diverged still gets to its loss.
    if (!(scores[index] <= cut) || (scores[index] === cut && ties-- > 0)) best.push(index);
  }
  return best;
}

/** [combinations, all features' values]: sums the rows of each combination of features that have these `sizes`. */
export function featureCombinations(sizes: number[]): Mixture {
  const count = sizes.reduce((product, size) => product * size);
  const columns = sizes.reduce((sum, size) => sum + size);
  const matrix = new SparseMatrix(count, columns, count * sizes.length);
  for (let combination = 0; combination < count; combination++) {
    let [first, rest] = [0, combination];
    for (const size of sizes) {
      matrix.add(combination, first + (rest % size), 1);
      [first, rest] = [first + size, Math.floor(rest / size)];
    }
  }
  return matrix;
}

/** Each pair's row of `featureCombinations`, over `PAIR_FEATURES` and then the word match, if there is one. */
export function pairFeatures(
  { sentenceOf, speakers }: Example,
  { starts, ends }: Spans,
  { anaphors, antecedents }: PairBlock,
  match?: WordMatch,
): Int32Array {
  const { distance, sentenceDistance, speaker } = PAIR_FEATURES;
  const sentences = starts.map((start) => sentenceOf[start]);
  const voices = sentences.map((sentence) => (speakers[sentence] ? speakers.indexOf(speakers[sentence]) : -1));
  const combinations = new Int32Array(anaphors.length);
  for (let pair = 0; pair < anaphors.length; pair++) {
    const anaphor = anaphors[pair];
    const antecedent = antecedents[pair];
    const apart = starts[anaphor] <= ends[antecedent] ? BINS : bin(sentences[anaphor] - sentences[antecedent]);
    const voice = voices[anaphor] < 0 || voices[antecedent] < 0 ? 2 : Number(voices[anaphor] === voices[antecedent]);
    const matched = match ? match(anaphor, antecedent) : 0;
    combinations[pair] =
      bin(anaphor - antecedent) + distance * (apart + sentenceDistance * (voice + speaker * matched));
  }
  return combinations;
}

/**
 * Links each anaphor to its likeliest antecedent, unless none beats the dummy's score of 0. `byEntity` first adds up the
 * probabilities of one entity's mentions, as the loss does. Singletons are left out.
 */
export function linkCandidates(
  { starts, ends }: Spans,
  blocks: PairBlock[],
  scores: Float32Array,
  byEntity = false,
): Cluster[] {
  const clusterOf: Cluster[] = [[[starts[0], ends[0]]]];
  let next = 0;
  for (const { antecedentCounts, antecedents } of blocks) {
    let pair = 0;
    for (const count of antecedentCounts) {
      const totals = new Map<Cluster, number>();
      let [best, bestScore]: [Cluster, number] = [[], 0];
      for (const end = pair + count; pair < end; pair++, next++) {
        const cluster = clusterOf[antecedents[pair]];
        const score = byEntity ? logSum(totals.get(cluster) ?? -Infinity, scores[next]) : scores[next];
        if (byEntity) totals.set(cluster, score);
        if (score > bestScore) [best, bestScore] = [cluster, score];
      }
      best.push([starts[clusterOf.length], ends[clusterOf.length]]);
      clusterOf.push(best);
    }
  }
  return [...new Set(clusterOf)].filter((cluster) => cluster.length > 1);
}

function logSum(a: number, b: number): number {
  return Math.max(a, b) + Math.log1p(Math.exp(-Math.abs(a - b)));
}
