// Loads the TensorFlow.js that this process's environment selects (see runtime.ts). Only trial processes import it.
import { createRequire } from "node:module";
import util from "node:util";
import type * as TensorFlow from "@tensorflow/tfjs";

export type { Tensor } from "@tensorflow/tfjs";

const require = createRequire(import.meta.url);
const nativeModule = process.env.SWEEP_NATIVE_MODULE;

function loadNative(module: string): typeof TensorFlow {
  // Node 23 removed two helpers that the package still calls.
  Object.assign(util, { isArray: Array.isArray, isNullOrUndefined: (value: unknown) => value == null });
  return require(module);
}

async function loadWasm(): Promise<typeof TensorFlow> {
  const library: typeof TensorFlow = require("@tensorflow/tfjs");
  require("@tensorflow/tfjs-backend-wasm");
  if (!(await library.setBackend("wasm"))) throw new Error("The WASM backend of TensorFlow.js did not start.");
  return library;
}

export const isNative: boolean = Boolean(nativeModule);

export const tf: typeof TensorFlow = nativeModule ? loadNative(nativeModule) : await loadWasm();

tf.enableProdMode();

export function floats(values: ArrayLike<number>, shape: number[] = [values.length]): TensorFlow.Tensor {
  return tf.tensor(values instanceof Float32Array ? values : Float32Array.from(values), shape, "float32");
}

export function integers(values: ArrayLike<number>, shape: number[] = [values.length]): TensorFlow.Tensor {
  return tf.tensor(values instanceof Int32Array ? values : Int32Array.from(values), shape, "int32");
}

export function valuesOf(tensor: TensorFlow.Tensor): Float32Array {
  return tensor.dataSync() as Float32Array;
}

export function columnsOf(matrix: TensorFlow.Tensor): number {
  return matrix.shape[1] as number;
}
