// What a backend gives the models, beside the TensorFlow.js kernels that backends/device/generic-kernels.ts lists.
// Tensors are float32 and row-major, and stay where the backend keeps them. Indices come from the host, as typed arrays,
// which must not change once an op has had them.
// No op reads a value back unless it says so. test/tensor/contract/ holds each op to a plain reference.
import type { Tensor } from "@tensorflow/tfjs-core";
import type { Mixture } from "./sparse-matrix.js";

export const BACKEND_NAMES = ["cpu", "cuda", "tensorflow", "wasm"] as const;

export type BackendName = (typeof BACKEND_NAMES)[number];

export interface ProductOptions {
  transposeLeft?: boolean;
  transposeRight?: boolean;
  /** [columns], added to each row. */
  bias?: Tensor;
}

/** A dense layer that is not trained, in whatever layout its backend multiplies fastest. It outlives `tf.tidy`. */
export interface FrozenLayer {
  /** input × weightsᵀ + bias, and then the activation. It has no gradient. */
  apply(input: Tensor, activation?: "gelu"): Tensor;
  dispose(): void;
}

/** Gates are in the order input, forget, cell, output. */
export interface LstmWeights {
  /** [inputs + hidden, 4 × hidden] */
  kernel: Tensor;
  /** [4 × hidden] */
  bias: Tensor;
}

export interface LstmState {
  h: Tensor;
  c: Tensor;
}

export type LstmStep = (input: Tensor, state: LstmState) => LstmState;

export interface Sequences {
  /** [items, inputs]: one sequence after another. */
  input: Tensor;
  /** Each is at least 1. */
  lengths: number[];
  /** So many of the input's first columns need no gradient. They may be given any. */
  constantColumns: number;
  /** [sequences, hidden]: the first h of a run in one direction, in place of zeros. */
  start?: Tensor;
}

/** Which tags may follow which, as a state machine that starts in state 0. Some tag is allowed wherever it gets to. */
export interface TagGrammar {
  /** [2, states, tags]: the next state, or -1 for a tag that is not allowed. The second half is for a last word. */
  transitions: Int32Array;
  /** [tags]: 1 for a tag that moves on to the next word, else 0. */
  moves: Int32Array;
  /** No word gets more tags than this. */
  mostTagsPerWord: number;
}

/**
 * An LSTM that reads its own previous tag, one-hot over tags + 1 inputs, of which the last stands for "none yet".
 * A step's scores are relu(h × fromDecoder + wordTerms[word]), and with `last` that × last.weights + last.bias.
 */
export interface TagDecoding {
  decoder: LstmWeights;
  /** [sentences, hidden]: the first h. The first c is zeros. */
  start: Tensor;
  /** The words of each sentence. */
  lengths: number[];
  /** [words, size] */
  wordTerms: Tensor;
  /** [hidden, size] */
  fromDecoder: Tensor;
  last?: { weights: Tensor; bias: Tensor };
  grammar: TagGrammar;
}

/** Rows whose first layer is z = mixture × table + extra + (vectors[left] ∘ vectors[right]) × weights. */
export interface Rows {
  mixture: Mixture;
  /** [mixture's columns, size] */
  table: Tensor;
  /** [rows, size] */
  extra?: Tensor;
  pairs?: { vectors: Tensor; weights: Tensor; left: Int32Array; right: Int32Array };
}

/** W [size, size], b [size], V [size, 1] and c [1] of the score relu(relu(z) × W + b) × V + c. */
export type HeadWeights = [hidden: Tensor, hiddenBias: Tensor, output: Tensor, outputBias: Tensor];

export interface ScoredRows {
  /** [rows, 1] */
  scores: Tensor;
  /**
   * From the [rows, 1] gradient at the scores, those at the table, at whichever of `extra`, `vectors` and `weights`
   * there are, and at the head's four. With `sampleBelow` over 0 it goes back from the sample that gradient-sample.ts
   * defines. It is called at most once, within the `tf.tidy` that scored.
   */
  backward(gradient: Tensor, sampleBelow: number): Tensor[];
}

export interface Loss {
  /** A scalar. */
  loss: Tensor;
  /** At the scores, in their shape. */
  gradient: Tensor;
}

export interface BinaryTargets {
  /** 1 for a positive, whose target and weight are 1; 0 for a negative. */
  labels: Int32Array;
  negativeTarget: number;
  negativeWeight: number;
  /** Taken off a negative's cross-entropy before it is weighted. */
  negativeFloor: number;
}

/** Runs of scores. Each run also has a dummy that scores 0, which is right when nothing else in the run is. */
export interface Rankings {
  /** Where each run starts, and then the number of scores. No run is empty. */
  firsts: Int32Array;
  /** 1 for each score that is right, else 0. */
  labels: Int32Array;
}

export interface AdamMoments {
  /** Each is one vector over all weights, in their order. */
  mean: Tensor;
  square: Tensor;
}

/**
 * With g = gradient × clipNorm / max(‖all gradients‖, clipNorm): mean ← β₁·mean + g, square ← β₂·square + g², and
 * weight ← (1 − decay) × weight − stepSize × mean / (√square + ε).
 */
export interface AdamStep extends AdamMoments {
  weights: Tensor[];
  /** One for each of `weights`. A missing one is zeros. */
  gradients: (Tensor | undefined)[];
  /** Each has one for each of `weights`. */
  stepSizes: number[];
  decays: number[];
  beta1: number;
  beta2: number;
  epsilon: number;
  clipNorm: number;
}

/** Ops without a gradient of their own, which ops.ts and the models' fused losses are built from. */
export interface Primitives {
  product(left: Tensor, right: Tensor, options?: ProductOptions): Tensor;
  /** [rows, n] → [n] */
  sumOfRows(matrix: Tensor): Tensor;
  takeRows(table: Tensor, indices: Int32Array): Tensor;
  /** The adjoint of `takeRows`: row `r` of `rows` is added to row `indices[r]` of a result of `count` rows. */
  scatterRows(rows: Tensor, indices: Int32Array, count: number): Tensor;
  /** mixture × dense, or mixtureᵀ × dense. */
  mix(mixture: Mixture, dense: Tensor, transposed: boolean): Tensor;
}

export interface Backend extends Primitives {
  readonly name: BackendName;
  /** `emulator` is the tests' stand-in for a card. */
  readonly device: "cpu" | "gpu" | "emulator";
  /** Whatever decides a sum's last digits, for a trial's record. */
  readonly versions: Record<string, string>;
  /** How many spans or pairs `scoreRows` should be given at a time. */
  readonly blockSize: number;

  // These five go on the tape, with a gradient at each tensor that they take (see `customOp` in tape.ts).

  /** Runs each sequence forwards and, given a second set of weights, backwards too: [items, directions × hidden]. */
  lstm(sequences: Sequences, directions: LstmWeights[]): Tensor;
  /**
   * The column-wise maximum of each run of rows. `segments` numbers the runs 0, 1, 2… without a gap. Rows that tie
   * get the gradient once between them.
   */
  maxPool(input: Tensor, segments: Int32Array): Tensor;
  /** Each row less its mean, over √(its variance + ε), × gain + bias. */
  layerNorm(input: Tensor, gain: Tensor, bias: Tensor, epsilon: number): Tensor;
  /** x · (1 + erf(x / √2)) / 2 */
  gelu(input: Tensor): Tensor;
  /**
   * softmax(Q Kᵀ / √(width / heads)) V, for each head, within each window. `projected` is [items, 3 × width]: all
   * heads' queries, then keys, then values, for one window after another. The result is [items, width].
   */
  attention(projected: Tensor, lengths: number[], heads: number): Tensor;

  // The rest are not for use on the tape.

  /** `weights` is [outputs, inputs], as PyTorch stores it. The caller may then dispose of both tensors. */
  freeze(weights: Tensor, bias: Tensor): FrozenLayer;
  /** Single steps, for a beam search. They can be taken until the enclosing `tf.tidy` ends. */
  lstmSteps(weights: LstmWeights): LstmStep;
  /** Each sentence's tags: at every step the allowed one that scores highest, or the first of several. It reads them back. */
  greedyTags(decoding: TagDecoding): number[][];
  scoreRows(rows: Rows, head: HeadWeights): ScoredRows;
  /** Σ weight × (softplus(logit) − target × logit − floor), over [n, 1] logits. */
  binaryLoss(logits: Tensor, targets: BinaryTargets): Loss;
  /** Σ over runs of logSumExp(all) − logSumExp(the right ones), over [n, 1] scores. */
  rankingLoss(scores: Tensor, rankings: Rankings): Loss;
  /** Gives the very tensors that it was given, changed in place, or new ones. */
  adamStep(step: AdamStep): AdamMoments & { weights: Tensor[] };
  /**
   * Queues the read of a scalar, on a backend that queues its work. The function that it gives waits for that value,
   * and not for what was queued after it. One such read may be under way at a time.
   */
  startReading?(scalar: Tensor): () => number;
  /** The files of the kernels that have been launched, in the order of their first use. */
  kernelsUsed?(): string[];
}
