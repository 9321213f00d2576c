// LSTMs. What the inputs add to the gates is one product for all steps, and the recurrence is one launch.
import type { LstmStep, LstmWeights, Sequences, TagDecoding } from "../../../backend.js";
import { columnsOf, type Tensor } from "../../../library.js";
import { customOp } from "../../../tape.js";
import { greedyTags as greedyTagsByStep } from "../../composed/tagging.js";
import { card, Kernel } from "../kernel.js";
import { addressesOf, addressIfAny, addressOf, requireThat, tensors, withScratch } from "../tensors.js";
import { type Matrix, matrixOf, multiply, product } from "./product.js";
import { type Recurrence, recurrenceFor } from "./recurrence.js";
import { sumOfRows, takeRows } from "./rows.js";
import { launchTeams, planTeams } from "./teams.js";

const stepKernel = new Kernel("lstm-step");

const sumOf = (lengths: number[]): number => lengths.reduce((sum, length) => sum + length, 0);

/** The directions' tensors as a batch, from row `first` on. Any two addresses are an even step apart. */
function batchOf(parts: Tensor[], first = 0): Matrix & { step: number } {
  const [address, stride] = [addressOf(parts[0]), parts[0].shape.at(-1) as number];
  return { address: address + 4 * first * stride, stride, step: (addressOf(parts[parts.length - 1]) - address) / 4 };
}

/** A matrix that has each direction's columns side by side, as a batch. */
function byDirection(matrix: Tensor, directions: number, transposed = false): Matrix {
  return { ...matrixOf(matrix, transposed), step: columnsOf(matrix) / directions };
}

class LstmRun {
  private readonly items: number;
  private readonly width: number;
  private readonly recurrence: Recurrence;

  constructor(
    private readonly sequences: Sequences,
    private readonly hidden: number,
    private readonly directions: number,
  ) {
    [this.items, this.width] = sequences.input.shape as number[];
    this.recurrence = recurrenceFor(hidden, sequences.lengths, directions);
  }

  /** The states, and then what `backward` needs besides the input and the kernels. */
  forward(kernels: Tensor[], biases: Tensor[]): Tensor[] {
    const { items, width, hidden, directions } = this;
    const { input, start } = this.sequences;
    const gates = tensors.empty([items, directions * 4 * hidden]);
    const [states, cells, earlierStates] = [0, 1, 2].map(() => tensors.empty([items, directions * hidden]));
    const bias = batchOf(biases);
    multiply({
      left: matrixOf(input),
      right: batchOf(kernels),
      result: byDirection(gates, directions),
      rows: items,
      columns: 4 * hidden,
      depth: width,
      batch: directions,
      bias: bias.address,
      biasStep: bias.step,
    });
    this.recurrence.forward(batchOf(kernels, width), addressesOf({ gates, states, cells, earlierStates }), start);
    return [states, gates, cells, earlierStates];
  }

  /** The gradients at the input, at the kernels, at the biases, and at the start if there is one. */
  backward(atStates: Tensor, [input, gates, cells, earlierStates, ...kernels]: Tensor[]): Tensor[] {
    const { items, width, hidden, directions } = this;
    const atGates = tensors.empty(gates.shape);
    const trace = addressesOf({ gates, cells, atStates, atGates });
    const atStart = this.recurrence.backward(batchOf(kernels, width), trace, this.sequences.start !== undefined);

    const atKernels = tensors.empty([directions, width + hidden, 4 * hidden]);
    const kernelSize = (width + hidden) * 4 * hidden;
    const intoRows = (first: number, rows: number, left: Matrix): void => {
      const result = { ...batchOf([atKernels], first), step: kernelSize };
      const right = byDirection(atGates, directions);
      multiply({ left, right, result, rows, columns: 4 * hidden, depth: items, batch: directions });
    };
    intoRows(0, width, matrixOf(input, true));
    intoRows(width, hidden, byDirection(earlierStates, directions, true));
    const atBiases = sumOfRows(atGates);
    return [
      this.atInput(atGates, kernels),
      ...kernels.map(({ shape }, direction) => tensors.view(atKernels, direction * kernelSize, shape)),
      ...kernels.map((_, direction) => tensors.view(atBiases, direction * 4 * hidden, [4 * hidden])),
      ...(atStart ? [atStart] : []),
    ];
  }

  private atInput(atGates: Tensor, kernels: Tensor[]): Tensor {
    const { items, width, hidden } = this;
    const { constantColumns } = this.sequences;
    const atInput = tensors.empty([items, width]);
    card.stream.fill(addressOf(atInput), 0, atInput.size);
    const result = { address: addressOf(atInput) + 4 * constantColumns, stride: width };
    for (const [direction, kernel] of kernels.entries()) {
      multiply({
        left: { ...matrixOf(atGates), address: addressOf(atGates) + 4 * direction * 4 * hidden },
        right: { ...batchOf([kernel], constantColumns), transposed: true },
        result,
        addend: result.address,
        rows: items,
        columns: width - constantColumns,
        depth: 4 * hidden,
      });
    }
    return atInput;
  }
}

export function lstm(sequences: Sequences, directions: LstmWeights[]): Tensor {
  const { input, lengths, start } = sequences;
  const [kernels, biases] = [directions.map(({ kernel }) => kernel), directions.map(({ bias }) => bias)];
  const hidden = biases[0].size / 4;
  const kernelSize = (columnsOf(input) + hidden) * 4 * hidden;
  requireThat(sumOf(lengths) === input.shape[0], "lengths");
  requireThat(directions.length <= 2 && kernels.every(({ size }) => size === kernelSize), "kernel");
  requireThat(!start || (directions.length === 1 && start.size === lengths.length * hidden), "start");
  const run = new LstmRun(sequences, hidden, directions.length);
  return customOp([input, ...kernels, ...biases, ...(start ? [start] : [])], () => {
    const [value, ...trace] = run.forward(kernels, biases);
    return {
      value,
      saved: [input, ...trace, ...kernels],
      backward: (gradient, saved) => run.backward(gradient, saved),
    };
  });
}

export function lstmSteps({ kernel, bias }: LstmWeights): LstmStep {
  const hidden = bias.size / 4;
  return (input, state) => {
    const [rows, width] = input.shape as number[];
    requireThat(kernel.shape[0] === width + hidden, "kernel");
    requireThat(state.h.size === rows * hidden && state.c.size === rows * hidden, "the state");
    const [h, c] = [tensors.empty([rows, hidden]), tensors.empty([rows, hidden])];
    withScratch(rows * 4 * hidden, (gates) => {
      const shared = { result: { address: gates, stride: 4 * hidden }, rows, columns: 4 * hidden };
      multiply({ ...shared, left: matrixOf(input), right: matrixOf(kernel), depth: width, bias: addressOf(bias) });
      multiply({ ...shared, left: matrixOf(state.h), right: batchOf([kernel], width), depth: hidden, addend: gates });
      const addresses = addressesOf({ earlierCells: state.c, states: h, cells: c });
      stepKernel.eachCell({ gates, ...addresses, count: h.size, hidden });
    });
    return { h, c };
  };
}

export function greedyTags(decoding: TagDecoding): number[][] {
  const { decoder, start, lengths, wordTerms, fromDecoder, last, grammar } = decoding;
  const plan = planTeams(columnsOf(start), 1);
  if (!plan) {
    return greedyTagsByStep(
      { product, takeRows, lstmStep: (input, state) => lstmSteps(decoder)(input, state) },
      decoding,
    );
  }
  const { transitions, moves, mostTagsPerWord } = grammar;
  const [words, size] = wordTerms.shape as number[];
  requireThat(sumOf(lengths) === words && start.size === lengths.length * plan.HIDDEN, "lengths");
  requireThat(decoder.kernel.shape[0] === moves.length + 1 + plan.HIDDEN, "kernel");
  const sizes = { ...plan, TAGS: moves.length, SIZE: size };
  const written = new Uint8Array(words * mostTagsPerWord);
  withScratch(Math.ceil(written.length / 4), (tags) => {
    const work = { file: "greedy-tags", sizes, lengths, directions: 1, vectors: 1, arrays: [transitions, moves] };
    launchTeams(work, (at) => ({
      ...addressesOf({ ...decoder, start, wordTerms, fromDecoder }),
      lastWeights: addressIfAny(last?.weights),
      lastBias: addressIfAny(last?.bias),
      transitions: at[0],
      states: transitions.length / (2 * moves.length),
      moves: at[1],
      mostTagsPerWord,
      tags,
    }));
    card.stream.read(tags, written);
  });

  let after = 0;
  return lengths.map((length) => {
    const tags: number[] = [];
    let at = after;
    after += length * mostTagsPerWord;
    for (let word = 0; word < length && at < after; word += moves[written[at++]]) tags.push(written[at]);
    return tags;
  });
}
