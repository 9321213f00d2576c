// TensorFlow.js itself, before a backend is started. Backends import this; everything else imports tf.ts.
import { createRequire } from "node:module";
import util from "node:util";
import type * as TensorFlow from "@tensorflow/tfjs-core";
import { registerGradients } from "./gradients.js";

export type { Tensor } from "@tensorflow/tfjs-core";

function load(): typeof TensorFlow {
  const require = createRequire(import.meta.url);
  const { SWEEP_NATIVE_MODULE } = process.env;
  if (!SWEEP_NATIVE_MODULE) return require("@tensorflow/tfjs-core");
  // Node 23 removed two helpers that tfjs-node-gpu still calls. That package brings its own copy of the library.
  Object.assign(util, { isArray: Array.isArray, isNullOrUndefined: (value: unknown) => value == null });
  return require(SWEEP_NATIVE_MODULE);
}

export const tf: typeof TensorFlow = load();

tf.enableProdMode();
registerGradients(tf);

/** The tensor may keep a Float32Array that it is given, so do not change that afterwards. */
export function floats(values: ArrayLike<number>, shape: number[] = [values.length]): TensorFlow.Tensor {
  return tf.tensor(values instanceof Float32Array ? values : Float32Array.from(values), shape, "float32");
}

/** On a GPU this waits for all work so far. The values may be the tensor's own, so do not change them. */
export function valuesOf(tensor: TensorFlow.Tensor): Float32Array {
  return tensor.dataSync() as Float32Array;
}

export function columnsOf(matrix: TensorFlow.Tensor): number {
  return matrix.shape[1] as number;
}
