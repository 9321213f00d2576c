import { defineConfig } from "vitest/config";
import { computeEnvironment, provideRuntime } from "./src/tensor/install/runtime.js";

const shared = { testTimeout: 120_000, hookTimeout: 300_000 };
// TensorFlow's environment must be set before a process starts, so these files run in processes of their own.
const [onEachBackend, onNative] = ["test/**/*.tf.test.ts", "test/**/*.native.test.ts"];
const native = computeEnvironment(await provideRuntime(console.warn), 1);

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: "main", include: ["test/**/*.test.ts"], exclude: [onEachBackend, onNative] } },
      { test: { ...shared, name: "kernels", include: [onEachBackend, onNative], env: native } },
      { test: { ...shared, name: "native", include: [onEachBackend], env: { ...native, SWEEP_KERNELS_FILE: "" } } },
      { test: { ...shared, name: "wasm", include: [onEachBackend], env: { SWEEP_NATIVE_MODULE: "" } } },
    ],
  },
});
