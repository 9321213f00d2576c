// What the backend leaves on disk, and picks up again.
import { readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createTask } from "../../src/coreference/task.js";
import { loadCheckpoint } from "../../src/coreference/training/checkpoint.js";
import { cachePath } from "../../src/support/machine/cache.js";
import { machineCode, programOf, THREADS } from "../../src/tensor/backends/cuda/card/machine-code.js";
import { computeEnvironment, provideCpuRuntime } from "../../src/tensor/install/runtime.js";
import { scratch } from "../support/cli.js";
import { emulator, runEmulated, SLOW } from "./support.js";

const SIZES = { embedding_size: 6, char_filters: 2, hidden: 21, scorer_size: 12 };

test.skipIf(!emulator)("a checkpoint goes from cpu to cuda and back, and ends as an unbroken run", SLOW, async () => {
  const task = createTask({ directory: ".", notify() {} });
  const { inputs, payload } = await task.prepare({ ...SIZES, corpus: "sample:4", window: 2, epochs: 3 });
  const folder = scratch();
  for (const { name, path } of inputs) symlinkSync(path, join(folder, name));
  const onCpu = computeEnvironment(await provideCpuRuntime(console.warn), 1);
  const train = async (env, checkpointFolder, after, until) => {
    const request = { folder, params: payload, checkpointFolder, segment: { after, until } };
    expect((await runEmulated(["train.mjs", JSON.stringify(request)], env)).trim()).toBe(env.SWEEP_BACKEND);
    return loadCheckpoint(checkpointFolder);
  };
  const expected = await train(onCpu, scratch(), 0, 3);
  const shared = scratch();
  await train(onCpu, shared, 0, 1);
  await train(emulator, shared, 1, 2);
  const found = await train(onCpu, shared, 2, 3);

  const arraysOf = ({ weights, optimiser, curve }) => ({
    weights: Object.values(weights).flatMap(({ values }) => [...values]),
    means: [...optimiser.mean],
    squares: [...optimiser.square],
    losses: curve.map(({ metrics }) => metrics["train/loss"]),
  });
  expect([found.optimiser.steps, expected.optimiser.steps]).toEqual([6, 6]);
  const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));
  for (const [name, wanted] of Object.entries(arraysOf(expected))) {
    const differences = arraysOf(found)[name].map((value, at) => value - wanted[at]);
    expect(norm(differences) / norm(wanted), name).toBeLessThan(1e-4);
  }
});

test("a kernel is compiled once, and again if its file in the cache is empty", () => {
  vi.stubEnv("SWEEP_CACHE", scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  const nvrtc = { path: "nvrtc", version: 12_090, compile: vi.fn(() => ({ code: Buffer.from("code") })) };
  const load = () => String(machineCode(nvrtc, programOf({ file: "map", sizes: { THREADS } }, 90)));
  expect([load(), load(), nvrtc.compile.mock.calls.length]).toEqual(["code", "code", 1]);
  truncateSync(cachePath("kernels", "cuda", readdirSync(cachePath("kernels", "cuda"))[0]));
  expect(load()).toBe("code");
});
