// The native LSTM: TensorFlow's BlockLSTMV2 forwards, and a hand-written pass backwards. BlockLSTMGradV2 forms the
// weights' gradient anew at every step, and takes twice as long as one product over all steps.
import type { LstmState, LstmWeights } from "../../backend.js";
import { columnsOf, type Tensor, tf } from "../../library.js";
import { customOp } from "../../tape.js";
import type { Packing } from "../composed/packing.js";
import { attribute, type Handle, inSession, type Session } from "./native.js";
import { primitives } from "./primitives.js";

const { product, sumOfRows } = primitives;

/** What BlockLSTMV2 gives, each [steps, lanes, hidden]. */
type Trace<T> = [inputGate: T, c: T, forget: T, outputGate: T, candidate: T, tanhC: T, h: T];
const TRACE_LENGTH = 7;

function blockLstm(input: Tensor, { h, c }: LstmState, { kernel, bias }: LstmWeights): Trace<Tensor> {
  const noPeephole = tf.zeros([bias.size / 4]);
  const tensors = [input, c, h, kernel, noPeephole, noPeephole, noPeephole, bias];
  return inSession((session) => {
    const inputs = [session.int64([input.shape[0]], []), ...tensors.map((tensor) => session.handle(tensor))];
    const attributes = [attribute.float("cell_clip", 0), attribute.bool("use_peephole", false)];
    return session.runMany("BlockLSTMV2", inputs, attributes, TRACE_LENGTH).map((handle) => session.tensor(handle));
  }) as Trace<Tensor>;
}

export function fusedLstmStep(input: Tensor, state: LstmState, weights: LstmWeights): LstmState {
  const [, c, , , , , h] = blockLstm(tf.reshape(input, [1, ...input.shape]), state, weights);
  return { h: tf.reshape(h, state.h.shape), c: tf.reshape(c, state.c.shape) };
}

/** [steps, …] → the same one step later, with zeros first. */
function delayed(sequence: Tensor): Tensor {
  const [steps, ...rest] = sequence.shape;
  const zeros = tf.zeros([1, ...rest]);
  return steps === 1 ? zeros : tf.concat([zeros, tf.slice(sequence, 0, steps - 1)]);
}

/** The factors of the backward recurrence that need no loop. */
function localDerivatives(session: Session, trace: Trace<Tensor>): { forget: Handle; cell: Handle; gates: Handle } {
  const [inputGate, , forget, outputGate, candidate, tanhC] = trace.map((tensor) => session.handle(tensor));
  const gates = [
    session.run("SigmoidGrad", [inputGate, candidate]),
    session.run("SigmoidGrad", [forget, session.handle(delayed(trace[1]))]),
    session.run("TanhGrad", [candidate, inputGate]),
    session.run("SigmoidGrad", [outputGate, tanhC]),
  ];
  const joined = session.concat(gates, session.int32([2], []));
  session.free(...gates);
  return { forget, cell: session.run("TanhGrad", [tanhC, outputGate]), gates: joined };
}

/** The gradient at the gates before their activations, [steps, lanes, 4 × hidden] a direction, from one shared loop. */
function gateGradients(outputs: Tensor[], traces: Trace<Tensor>[], recurrent: Tensor[]): Tensor[] {
  const steps = outputs[0].shape[0];
  return inSession((session) => {
    // Each step's tensors are [directions, lanes, …].
    const byStep = (parts: Handle[]): Handle[] => session.unstack(session.stack(parts, 1), steps);
    const local = traces.map((trace) => localDerivatives(session, trace));
    const fromAbove = byStep(outputs.map((tensor) => session.handle(tensor)));
    const [forget, cell, gates] = (["forget", "cell", "gates"] as const).map((key) => byStep(local.map((l) => l[key])));
    const weights = session.handle(tf.stack(recurrent.map((matrix) => tf.transpose(matrix))));
    const lastAxis = session.int32([2], []);

    const result: Handle[] = new Array(steps);
    let carried: Handle | undefined;
    for (let step = steps - 1; step >= 0; step--) {
      const dh =
        carried === undefined
          ? fromAbove[step]
          : session.run("AddV2", [session.run("BatchMatMulV2", [result[step + 1], weights]), fromAbove[step]]);
      const throughH = session.run("Mul", [dh, cell[step]]);
      const dc = carried === undefined ? throughH : session.run("AddV2", [throughH, carried]);
      carried = session.run("Mul", [dc, forget[step]]);
      const spread = session.concat([dc, dc, dc, dh], lastAxis);
      result[step] = session.run("Mul", [spread, gates[step]]);
      session.free(spread, dh, dc, throughH);
    }
    return session.unstack(session.stack(result, 1), outputs.length).map((handle) => session.tensor(handle));
  });
}

/** Each input is [slots, width]; the result is [directions × slots, hidden]. */
export function fusedLstm(inputs: Tensor[], weights: LstmWeights[], packing: Packing, constantColumns: number): Tensor {
  const { steps, lanes, slots } = packing;
  const [directions, width, hidden] = [inputs.length, columnsOf(inputs[0]), weights[0].bias.size / 4];
  const kernels = weights.map(({ kernel }) => kernel);

  return customOp([...inputs, ...kernels, ...weights.map(({ bias }) => bias)], () => {
    const zeros = tf.zeros([lanes, hidden]);
    const traces = inputs.map((input, direction) =>
      blockLstm(tf.reshape(input, [steps, lanes, width]), { h: zeros, c: zeros }, weights[direction]),
    );
    return {
      value: tf.reshape(tf.concat(traces.map((trace) => trace[6])), [directions * slots, hidden]),
      saved: traces.flatMap((trace, direction) => [inputs[direction], kernels[direction], ...trace]),
      backward(gradient, saved) {
        const parts = inputs.map((_, direction) => {
          const [input, kernel, ...trace] = saved.slice(
            direction * (TRACE_LENGTH + 2),
            (direction + 1) * (TRACE_LENGTH + 2),
          );
          return { input, kernel, trace: trace as Trace<Tensor> };
        });
        const atGates = gateGradients(
          tf.unstack(tf.reshape(gradient, [directions, steps, lanes, hidden])),
          parts.map(({ trace }) => trace),
          parts.map(({ kernel }) => tf.slice(kernel, width)),
        ).map((tensor) => tf.reshape(tensor, [slots, 4 * hidden]));

        const inputGradients = parts.map(({ input, kernel }, direction) => {
          if (constantColumns === width) return tf.zerosLike(input);
          const learned = product(atGates[direction], tf.slice(kernel, constantColumns, width - constantColumns), {
            transposeRight: true,
          });
          return tf.concat([tf.zeros([slots, constantColumns]), learned], 1);
        });
        const kernelGradients = parts.map(({ input, trace }, direction) => {
          const read = tf.concat([input, tf.reshape(delayed(trace[6]), [slots, hidden])], 1);
          return product(read, atGates[direction], { transposeLeft: true });
        });
        return [...inputGradients, ...kernelGradients, ...atGates.map(sumOfRows)];
      },
    };
  });
}
