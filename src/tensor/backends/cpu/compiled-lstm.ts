// The LSTM in the compiled kernels: kernels/cpu/lstm.h.

import type { LstmStep, LstmWeights, Sequences } from "../../lstm.js";
import { customOp } from "../../ops.js";
import { floats, type Tensor } from "../../tf.js";
import { type Kernels, onHost } from "./compiled.js";
import { allocate } from "./step-memory.js";

export function compiledLstm(kernels: Kernels, sequences: Sequences, directions: LstmWeights[]): Tensor {
  const { input, start, constantColumns } = sequences;
  const lengths = Int32Array.from(sequences.lengths);
  const shape = [input.shape[0], (directions.length * directions[0].bias.size) / 4];
  const weights = directions.flatMap(({ kernel, bias }) => [kernel, bias]);

  return customOp([input, ...weights, ...(start ? [start] : [])], () => {
    const states = { values: allocate(shape[0] * shape[1]), shape };
    const shared = { input: onHost(input), start: start && onHost(start), states };
    const runs = directions.map(({ kernel, bias }, direction) => {
      const call = { lengths, direction, kernel: onHost(kernel) };
      return { ...call, ...kernels.lstmForward({ ...call, ...shared, bias: onHost(bias) }) };
    });
    return {
      value: floats(states.values, shape),
      backward(gradient) {
        const [atStates, atInput] = [onHost(gradient), { values: allocate(input.size).fill(0), shape: input.shape }];
        const found = runs.map((run) => kernels.lstmBackward({ ...run, atStates, atInput, constantColumns }));
        return [
          floats(atInput.values, input.shape),
          ...found.flatMap(({ atKernel, atBias }) => [floats(atKernel, weights[0].shape), floats(atBias)]),
          ...(start ? [floats(found[0].atStart, start.shape)] : []),
        ];
      },
    };
  });
}

export function compiledLstmStep(kernels: Kernels, weights: LstmWeights): LstmStep {
  const shared = { ...kernels.lstmPrepare({ kernel: onHost(weights.kernel) }), bias: onHost(weights.bias) };
  return (input, state) => {
    const { h, c } = kernels.lstmStep({ ...shared, input: onHost(input), h: onHost(state.h), c: onHost(state.c) });
    return { h: floats(h, state.h.shape), c: floats(c, state.c.shape) };
  };
}
