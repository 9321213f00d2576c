import { defineConfig } from "vitest/config";
import { computeEnvironment } from "./src/tensor/install/runtime.js";
import { provideRuntimes } from "./test/tensor/runtimes.js";

const shared = { testTimeout: 120_000, hookTimeout: 300_000 };
// A backend is chosen by the environment that a process starts with, so these files run in processes of their own.
const [onEachBackend, onBestBackend] = ["test/**/*.tf.test.ts", "test/**/*.native.test.ts"];
const backends = (await provideRuntimes()).map((runtime, index) => ({
  name: runtime.backend,
  include: index === 0 ? [onEachBackend, onBestBackend] : [onEachBackend],
  env: computeEnvironment(runtime, 1),
}));

// Node reads these certificates whenever it starts, which can take five times as long as the rest of its start. The
// tests start it thousands of times, and it downloads nothing in them.
delete process.env.NODE_EXTRA_CA_CERTS;

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      { test: { ...shared, name: "main", include: ["test/**/*.test.ts"], exclude: [onEachBackend, onBestBackend] } },
      ...backends.map((project) => ({ test: { ...shared, ...project } })),
    ],
  },
});
