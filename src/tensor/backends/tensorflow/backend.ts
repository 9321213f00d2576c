// The `tensorflow` backend: libtensorflow through tfjs-node-gpu, on a card if its build finds one.
import type { Backend } from "../../backend.js";
import { composedBackend } from "../composed/backend.js";
import { fusedLstm, fusedLstmStep } from "./fused-lstm.js";
import { nativeVersion, usesGpu } from "./native.js";
import { maxOfRuns, primitives } from "./primitives.js";

export async function startBackend(): Promise<Backend> {
  return composedBackend({
    name: "tensorflow",
    device: usesGpu ? "gpu" : "cpu",
    versions: { tensorflow: nativeVersion },
    // A CPU is fastest on what stays in its cache.
    blockSize: usesGpu ? 65_536 : 4096,
    ...primitives,
    maxOfRuns,
    lstmOverLanes: fusedLstm,
    lstmStep: fusedLstmStep,
  });
}
