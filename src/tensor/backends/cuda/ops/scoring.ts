// Scoring spans and pairs, and the two losses on their scores. A block's layers fit in a large card's L2 cache.
import type { BinaryTargets, HeadWeights, Loss, Rankings, Rows, ScoredRows } from "../../../backend.js";
import { columnsOf, type Tensor } from "../../../library.js";
import { THREADS } from "../card/machine-code.js";
import { Kernel } from "../kernel.js";
import { addressOf, requireBelow, requireThat, summed, tensors, withUploaded } from "../tensors.js";
import { mix } from "./mix.js";
import { product } from "./product.js";
import { placesByKey, takeRows } from "./rows.js";

const [headForward, headBackward] = [new Kernel("head-forward"), new Kernel("head-backward")];
const pairsBackward = new Kernel("pairs-backward");
const sampleGradient = new Kernel("sample-gradient", { THREADS: 1024 });
const [binaryKernel, rankingKernel] = [new Kernel("binary-loss"), new Kernel("ranking-loss")];

/** The rows that one thread of head-backward.cu takes. */
const RUN_LENGTH = 32;

function sampled(gradient: Tensor, threshold: number): Tensor {
  if (threshold === 0) return gradient;
  const result = tensors.empty(gradient.shape);
  const args = { gradient: addressOf(gradient), sampled: addressOf(result), rows: gradient.size, threshold };
  sampleGradient.launch({ x: 1 }, args);
  return result;
}

/** The gradient at the second layer before its relu, and those at the hidden bias, the output and the output's bias. */
function throughLastLayer(gradient: Tensor, second: Tensor, output: Tensor): Tensor[] {
  const [rows, size] = second.shape as number[];
  const [runs, atSecond] = [Math.ceil(rows / RUN_LENGTH), tensors.empty(second.shape)];
  const all = summed(runs, [2 * size + 1], (sums) =>
    headBackward.eachCell({
      gradient: addressOf(gradient),
      second: addressOf(second),
      output: addressOf(output),
      atSecond: addressOf(atSecond),
      sums,
      count: runs * size,
      rows,
      size,
      runLength: RUN_LENGTH,
    }),
  );
  return [atSecond, tensors.view(all, 0, [size]), tensors.view(all, size, [size, 1]), tensors.view(all, 2 * size, [1])];
}

function throughPairs({ vectors, left, right }: NonNullable<Rows["pairs"]>, atProducts: Tensor): Tensor {
  const [asLeft, asRight] = [left, right].map((side) => placesByKey(side, vectors.shape[0]));
  const atVectors = tensors.empty(vectors.shape);
  withUploaded([asLeft.firstEntries, asLeft.indices, left, asRight.firstEntries, asRight.indices, right], (at) =>
    pairsBackward.eachCell({
      firstsAsLeft: at[0],
      pairsAsLeft: at[1],
      left: at[2],
      firstsAsRight: at[3],
      pairsAsRight: at[4],
      right: at[5],
      vectors: addressOf(vectors),
      atProducts: addressOf(atProducts),
      atVectors: addressOf(atVectors),
      count: atVectors.size,
      columns: columnsOf(vectors),
    }),
  );
  return atVectors;
}

export function scoreRows({ mixture, table, extra, pairs }: Rows, head: HeadWeights): ScoredRows {
  const [hidden, hiddenBias, output, outputBias] = head;
  const [rows, size] = [mixture.rows, columnsOf(table)];
  requireThat(output.size === size && columnsOf(hidden) === size, "the head");
  requireThat(!extra || extra.size === rows * size, "extra");
  requireThat(!pairs || (pairs.left.length === rows && pairs.right.length === rows), "pairs");

  const mixed = mix(mixture, table, false, { addend: extra, rectify: !pairs });
  const paired = pairs && { ...pairs, products: takeRows(pairs.vectors, pairs.left, pairs.right) };
  const first = paired ? product(paired.products, paired.weights, { addend: mixed, rectify: true }) : mixed;
  if (paired) mixed.dispose();
  const second = product(first, hidden, { bias: hiddenBias, rectify: true });
  const scores = tensors.empty([rows, 1]);
  headForward.eachRow({
    second: addressOf(second),
    output: addressOf(output),
    outputBias: addressOf(outputBias),
    scores: addressOf(scores),
    rows,
    size,
  });

  // Each large matrix is freed after its last use, so that the next takes its place in the cache.
  function backward(gradient: Tensor, sampleBelow: number): Tensor[] {
    requireThat(gradient.size === rows, "gradient");
    const [atSecond, ...atLastLayer] = throughLastLayer(sampled(gradient, sampleBelow), second, output);
    second.dispose();
    const atHidden = product(first, atSecond, { transposeLeft: true });
    const atFirst = product(atSecond, hidden, { transposeRight: true, gate: first });
    first.dispose();
    atSecond.dispose();
    const atPairs: Tensor[] = [];
    if (paired) {
      const atWeights = product(paired.products, atFirst, { transposeLeft: true });
      paired.products.dispose();
      const atProducts = product(atFirst, paired.weights, { transposeRight: true });
      atPairs.push(throughPairs(paired, atProducts), atWeights);
      atProducts.dispose();
    }
    const atTable = mix(mixture, atFirst, true);
    if (!extra) atFirst.dispose();
    return [atTable, ...(extra ? [atFirst] : []), ...atPairs, atHidden, ...atLastLayer];
  }
  return { scores, backward };
}

export function binaryLoss(logits: Tensor, { labels, ...negatives }: BinaryTargets): Loss {
  requireThat(labels.length === logits.size, "labels");
  const gradient = tensors.empty(logits.shape);
  const args = { ...negatives, logits: addressOf(logits), gradient: addressOf(gradient), count: logits.size };
  const loss = summed(Math.ceil(logits.size / THREADS), [], (losses) =>
    withUploaded([labels], ([at]) => binaryKernel.eachCell({ ...args, labels: at, losses })),
  );
  return { loss, gradient };
}

export function rankingLoss(scores: Tensor, { firsts, labels }: Rankings): Loss {
  requireThat(labels.length === scores.size, "labels");
  requireBelow(firsts, scores.size + 1, "firsts");
  const gradient = tensors.empty(scores.shape);
  const args = { scores: addressOf(scores), gradient: addressOf(gradient), rows: firsts.length - 1 };
  const loss = summed(args.rows, [], (losses) =>
    withUploaded([firsts, labels], (at) => rankingKernel.eachRow({ ...args, firsts: at[0], labels: at[1], losses })),
  );
  return { loss, gradient };
}
