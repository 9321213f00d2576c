import { defineConfig } from "vitest/config";
import { computeEnvironment, provideCpuRuntime } from "./src/tensor/install/runtime.js";
import { installedTensorflow } from "./src/tensor/install/tensorflow.js";

const shared = { testTimeout: 120_000, hookTimeout: 300_000 };
// A backend is chosen by the environment that a process starts with, so these files run in processes of their own.
const [onEachBackend, onCpu] = ["test/**/*.tf.test.ts", "test/**/*.native.test.ts"];
const [cpu, tensorflow] = await Promise.all([provideCpuRuntime(console.warn), installedTensorflow()]);
if (!tensorflow)
  console.warn("Skipping the tensorflow backend's tests. `SWEEP_BACKEND=tensorflow sweep setup` installs it.");

const backends = [
  { name: "cpu", include: [onEachBackend, onCpu], runtime: cpu },
  { name: "wasm", include: [onEachBackend], runtime: { backend: "wasm", detail: "", env: {} } as const },
  ...(tensorflow
    ? [{ name: "tensorflow", include: [onEachBackend], runtime: { backend: "tensorflow", ...tensorflow } as const }]
    : []),
];

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: "main", include: ["test/**/*.test.ts"], exclude: [onEachBackend, onCpu] } },
      ...backends.map(({ runtime, ...project }) => ({
        test: { ...shared, ...project, env: computeEnvironment(runtime, 1) },
      })),
    ],
  },
});
