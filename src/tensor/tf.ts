// Starts the backend that this process's environment names (see install/runtime.ts). Only processes that compute import it.
import type { Backend, BackendName } from "./backend.js";

export { columnsOf, floats, type Tensor, tf, valuesOf } from "./library.js";

const BACKENDS: Record<string, () => Promise<{ startBackend(): Promise<Backend> }>> = {
  cpu: () => import("./backends/cpu/backend.js"),
  cuda: () => import("./backends/cuda/backend.js"),
  tensorflow: () => import("./backends/tensorflow/backend.js"),
  wasm: () => import("./backends/wasm/backend.js"),
};

export const backend: Backend = await (
  await BACKENDS[(process.env.SWEEP_BACKEND || "wasm") as BackendName]()
).startBackend();
