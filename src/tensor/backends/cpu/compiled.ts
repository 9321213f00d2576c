// The compiled kernels of kernels/, where this process trains on one CPU thread and has them (see runtime.ts).
import { createRequire } from "node:module";
import { type Tensor, valuesOf } from "../../tf.js";
import { usesGpu } from "../tensorflow/native.js";
import { registerHostOps } from "./host-ops.js";
import { allocate } from "./step-memory.js";

export interface HostMatrix {
  values: Float32Array;
  shape: number[];
}

/** Entries in order of rows. `positions` has each one's row and column. */
export interface MixtureEntries {
  rows: number;
  columns: number;
  positions: Int32Array;
  weights: Float32Array;
}

type Arrays<Name extends string> = Record<Name, Float32Array>;
type Matrices<Name extends string> = Record<Name, HostMatrix>;

export type ScoringCall = MixtureEntries &
  Matrices<"table" | "hidden" | "hiddenBias" | "output" | "outputBias"> &
  Partial<Matrices<"extra" | "vectors" | "productWeights"> & Record<"left" | "right", Int32Array>>;

interface LstmCall {
  lengths: Int32Array;
  direction: number;
  kernel: HostMatrix;
}

export interface Kernels {
  product(
    call: Matrices<"left" | "right"> & { bias?: HostMatrix; transposeLeft: boolean; transposeRight: boolean },
  ): Arrays<"result">;
  add(call: Matrices<"left" | "right">): Arrays<"result">;
  times(call: Matrices<"left" | "right">): Arrays<"result">;
  copyColumns(call: Matrices<"from" | "to"> & Record<"fromColumn" | "toColumn" | "columns", number>): void;
  takeRows(call: { table: HostMatrix; indices: Int32Array }): Arrays<"result">;
  scatterRows(call: { rows: HostMatrix; indices: Int32Array; count: number }): Arrays<"result">;
  sumOfRows(call: Matrices<"rows">): Arrays<"result">;
  maxOfRuns(call: { rows: HostMatrix; segments: Int32Array }): { result: Float32Array; winners: Int32Array };
  mix(call: MixtureEntries & { dense: HostMatrix; transposed: boolean }): Arrays<"result">;
  lstmForward(call: LstmCall & Matrices<"input" | "bias" | "states"> & { start?: HostMatrix }): Arrays<"trace">;
  lstmBackward(
    call: LstmCall & Matrices<"atStates" | "atInput"> & Arrays<"trace"> & { constantColumns: number },
  ): Arrays<"atKernel" | "atBias" | "atStart">;
  lstmPrepare(call: Matrices<"kernel">): Arrays<"prepared">;
  lstmStep(call: Matrices<"input" | "h" | "c" | "bias"> & Arrays<"prepared">): Arrays<"h" | "c">;
  scoreForward(call: ScoringCall): { scores: Float32Array; masks: Int32Array };
  /** It gives gradients for `extra` and for pairs only where the call has them. */
  scoreBackward(
    call: ScoringCall & { masks: Int32Array; chosen: Int32Array; gradient: Float32Array },
  ): Arrays<`at${"Table" | "Extra" | "Vectors" | "ProductWeights" | "Hidden" | "HiddenBias" | "Output" | "OutputBias"}`>;
  adamStep(
    call: Arrays<"gradient" | "weights" | "mean" | "square"> &
      Record<"beta1" | "beta2" | "clipNorm" | "epsilon" | "stepSize", number>,
  ): void;
}

function load(file: string): Kernels {
  const addon: Record<string, (call: object, memory: typeof allocate) => unknown> = createRequire(import.meta.url)(
    file,
  );
  const bound = Object.entries(addon).map(([name, kernel]) => [name, (call: object) => kernel(call, allocate)]);
  const kernels: Kernels = Object.fromEntries(bound);
  registerHostOps(kernels);
  return kernels;
}

const file = usesGpu ? undefined : process.env.SWEEP_KERNELS_FILE;

export const compiled: Kernels | undefined = file ? load(file) : undefined;

/** The instruction set that they were built for, which decides a sum's last digits. */
export const compiledFor: string | undefined = file?.match(/(\w+)\.node$/)?.[1];

/** Costs a copy only where a TensorFlow op has had the tensor. The values are the tensor's own: do not change them. */
export function onHost(tensor: Tensor): HostMatrix {
  return { values: valuesOf(tensor), shape: tensor.shape };
}
