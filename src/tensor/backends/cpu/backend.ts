// The `cpu` backend. It makes each op's tensors, and the compiled kernels of kernels/cpu/ fill them.
import { createRequire } from "node:module";
import type {
  AdamMoments,
  AdamStep,
  Backend,
  BinaryTargets,
  FrozenLayer,
  HeadWeights,
  Loss,
  LstmStep,
  LstmWeights,
  ProductOptions,
  Rankings,
  Rows,
  ScoredRows,
  Sequences,
  TagDecoding,
} from "../../backend.js";
import { columnsOf, type Tensor, tf } from "../../library.js";
import type { Mixture } from "../../sparse-matrix.js";
import { customOp } from "../../tape.js";
import type { Device } from "../device/device.js";
import { startOnDevice } from "../device/generic-kernels.js";
import type { DeviceTensors } from "../device/tensors.js";

/** kernels/cpu/addon.cc. Each takes named arguments, and throws a RangeError for a shape or an index that does not fit. */
type Kernels = Record<string, (call: object) => number>;

/** The widest vector of any instruction set, in floats. */
const LANES = 16;

function hostDevice(kernels: Kernels): Device {
  return {
    allocate: (length) => kernels.allocate({ length }),
    free: (address) => kernels.release({ address }),
    upload: (address, values) => kernels.upload({ address, values }),
    download(address, length) {
      const values = new Float32Array(length);
      kernels.download({ address, values });
      return values;
    },
    map: (op, rows, columns, result, a, b) => kernels.map({ op, rows, columns, result, a, b }),
    reduce: (op, outer, length, inner, result, input) => kernels.reduce({ op, outer, length, inner, result, input }),
  };
}

class CpuBackend implements Backend {
  readonly name = "cpu";
  readonly device = "cpu";
  readonly blockSize = 65_536;

  constructor(
    private readonly kernels: Kernels,
    private readonly tensors: DeviceTensors,
    readonly versions: Record<string, string>,
  ) {}

  product(left: Tensor, right: Tensor, options: ProductOptions = {}): Tensor {
    const shape = [left.shape[options.transposeLeft ? 1 : 0], right.shape[options.transposeRight ? 0 : 1]];
    return this.result("product", shape as number[], { left, right, ...options });
  }

  sumOfRows(rows: Tensor): Tensor {
    return this.result("sumOfRows", [columnsOf(rows)], { rows });
  }

  takeRows(table: Tensor, indices: Int32Array): Tensor {
    return this.result("takeRows", [indices.length, columnsOf(table)], { table, indices });
  }

  scatterRows(rows: Tensor, indices: Int32Array, count: number): Tensor {
    return this.result("scatterRows", [count, columnsOf(rows)], { rows, indices });
  }

  mix(mixture: Mixture, dense: Tensor, transposed: boolean): Tensor {
    const shape = [transposed ? mixture.columns : mixture.rows, columnsOf(dense)];
    return this.result("mix", shape, { mixture, dense, transposed });
  }

  lstm({ input, start, constantColumns, ...sequences }: Sequences, weights: LstmWeights[]): Tensor {
    const [lengths, items, hidden] = [Int32Array.from(sequences.lengths), input.shape[0], weights[0].bias.size / 4];
    const inputs = [input, ...weights.flatMap(({ kernel, bias }) => [kernel, bias]), ...(start ? [start] : [])];
    return customOp(inputs, () => {
      const states = this.tensors.empty([items, weights.length * hidden]);
      const directions = weights.map((direction) => ({ ...direction, trace: this.tensors.empty([items, 6 * hidden]) }));
      this.kernels.lstmForward({ input, lengths, start, directions, states });
      return {
        value: states,
        saved: [input, ...directions.flatMap(({ kernel, trace }) => [kernel, trace])],
        backward: (atStates, [input, ...saved]) => {
          const gradients = this.emptyLike(inputs);
          const directions = weights.map((_, index) => {
            const [[kernel, trace], [atKernel, atBias]] = [saved.slice(2 * index), gradients.slice(2 * index + 1)];
            return { kernel, trace, atKernel, atBias };
          });
          const [atInput, atStart] = [gradients[0], start && gradients.at(-1)];
          this.kernels.lstmBackward({ input, lengths, constantColumns, directions, atStates, atInput, atStart });
          return gradients;
        },
      };
    });
  }

  maxPool(rows: Tensor, segments: Int32Array): Tensor {
    return customOp([rows], () => {
      const winners = this.tensors.empty([segments[segments.length - 1] + 1, columnsOf(rows)]);
      return {
        value: this.result("maxPool", winners.shape, { rows, segments, winners }),
        saved: [winners],
        backward: (gradient, [winners]) => [this.result("maxPoolBackward", rows.shape, { gradient, winners })],
      };
    });
  }

  layerNorm(input: Tensor, gain: Tensor, bias: Tensor, epsilon: number): Tensor {
    return customOp([input, gain, bias], () => ({
      value: this.result("layerNorm", input.shape, { input, gain, bias, epsilon }),
      saved: [input, gain],
      backward: (gradient, [input, gain]) => {
        const [atInput, atGain, atBias] = this.emptyLike([input, gain, bias]);
        this.kernels.layerNormBackward({ input, gain, epsilon, gradient, atInput, atGain, atBias });
        return [atInput, atGain, atBias];
      },
    }));
  }

  gelu(input: Tensor): Tensor {
    return customOp([input], () => ({
      value: this.result("gelu", input.shape, { input }),
      saved: [input],
      backward: (gradient, [input]) => [this.result("gelu", input.shape, { input, gradient })],
    }));
  }

  attention(projected: Tensor, lengths: number[], heads: number): Tensor {
    const windows = { lengths: Int32Array.from(lengths), heads };
    return customOp([projected], () => ({
      value: this.result("attention", [projected.shape[0], columnsOf(projected) / 3], { projected, ...windows }),
      saved: [projected],
      backward: (gradient, [projected]) => [
        this.result("attentionBackward", projected.shape, { projected, gradient, ...windows }),
      ],
    }));
  }

  freeze(weights: Tensor, givenBias: Tensor): FrozenLayer {
    const [packed, bias] = [this.packed(weights, true), tf.clone(givenBias)].map(tf.keep);
    return {
      apply: (input, activation) => {
        const result = this.result("packedProduct", [input.shape[0], bias.size], { input, packed, bias });
        if (activation) this.kernels.gelu({ input: result, result });
        return result;
      },
      dispose: () => tf.dispose([packed, bias]),
    };
  }

  lstmSteps({ kernel, bias }: LstmWeights): LstmStep {
    const packed = this.packed(kernel, false);
    return (input, { h, c }) => {
      const [nextH, nextC] = this.emptyLike([h, c]);
      this.kernels.lstmStep({ input, h, c, packed, bias, nextH, nextC });
      return { h: nextH, c: nextC };
    };
  }

  greedyTags(decoding: TagDecoding): number[][] {
    const { lengths, wordTerms, grammar } = decoding;
    const [tags, counts] = [
      new Int32Array(wordTerms.shape[0] * grammar.mostTagsPerWord),
      new Int32Array(lengths.length),
    ];
    this.kernels.greedyTags({ ...decoding, lengths: Int32Array.from(lengths), tags, counts });
    let next = 0;
    return lengths.map((length, sentence) => {
      const first = next;
      next += length * grammar.mostTagsPerWord;
      return Array.from(tags.subarray(first, first + counts[sentence]));
    });
  }

  scoreRows(rows: Rows, head: HeadWeights): ScoredRows {
    const { mixture, table, extra, pairs } = rows;
    const [hidden, hiddenBias, output, outputBias] = head;
    const call = {
      ...{ ...rows, hidden, hiddenBias, output, outputBias },
      masks: this.tensors.empty([mixture.rows, Math.ceil(hiddenBias.size / LANES)]),
      keptFirst: pairs && this.tensors.empty([mixture.rows, hiddenBias.size]),
    };
    return {
      scores: this.result("scoreForward", [mixture.rows, 1], call),
      backward: (gradient, sampleBelow) => {
        const sources = {
          atTable: table,
          ...(extra && { atExtra: extra }),
          ...(pairs && { atVectors: pairs.vectors, atProductWeights: pairs.weights }),
          ...{ atHidden: hidden, atHiddenBias: hiddenBias, atOutput: output, atOutputBias: outputBias },
        };
        const gradients = this.emptyLike(Object.values(sources));
        const named = Object.fromEntries(Object.keys(sources).map((name, index) => [name, gradients[index]]));
        this.kernels.scoreBackward({ ...call, ...named, gradient, sampleBelow });
        return gradients;
      },
    };
  }

  binaryLoss(scores: Tensor, targets: BinaryTargets): Loss {
    const gradient = this.tensors.empty(scores.shape);
    return { loss: this.result("binaryLoss", [], { scores, gradient, ...targets }), gradient };
  }

  rankingLoss(scores: Tensor, rankings: Rankings): Loss {
    const gradient = this.tensors.empty(scores.shape);
    return { loss: this.result("rankingLoss", [], { scores, gradient, ...rankings }), gradient };
  }

  adamStep(step: AdamStep): AdamMoments & { weights: Tensor[] } {
    const parts = step.weights.map((weights, index) => ({
      weights,
      gradient: step.gradients[index],
      stepSize: step.stepSizes[index],
      decay: step.decays[index],
    }));
    this.kernels.adamStep({ ...step, parts });
    return step;
  }

  private result(kernel: string, shape: number[], call: object): Tensor {
    const result = this.tensors.empty(shape);
    this.kernels[kernel]({ ...call, result });
    return result;
  }

  private emptyLike(models: Tensor[]): Tensor[] {
    return models.map(({ shape }) => this.tensors.empty(shape));
  }

  /** The right side of a product, laid out as the kernels read it. */
  private packed(weights: Tensor, transposed: boolean): Tensor {
    const [rows, columns] = transposed ? weights.shape.toReversed() : weights.shape;
    return this.result("pack", [rows, Math.ceil(columns / LANES) * LANES], { weights, transposed });
  }
}

export async function startBackend(): Promise<Backend> {
  const { SWEEP_KERNELS_FILE: file = "", SWEEP_KERNEL_THREADS: threads = "1" } = process.env;
  const kernels: Kernels = createRequire(import.meta.url)(file);
  kernels.useThreads({ count: Number(threads) });
  const instructions = file.match(/(\w+)\.node$/)?.[1] as string;
  return new CpuBackend(kernels, await startOnDevice("cpu", hostDevice(kernels)), { kernels: instructions });
}
