import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { createTask } from "../../src/coreference/task.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { findProgram, runProgram } from "../../src/support/machine/programs.js";
import { TRAINED_FOLDER } from "../../src/task/protocol.js";
import { buildKernels, instructionSets } from "../../src/tensor/install/cpu.js";
import { computeEnvironment } from "../../src/tensor/install/runtime.js";
import { scratch } from "../support/cli.js";
import { expectClose } from "./close.js";
import { provideRuntimes } from "./runtimes.js";

const runtimes = await provideRuntimes();
const [best, ...others] = runtimes;

function runOn(runtime, args: string[], { threads = 1, env = {}, cwd = import.meta.dirname } = {}) {
  return runProgram(process.execPath, args, {
    cwd,
    env: { ...process.env, ...computeEnvironment(runtime, threads), ...env },
  });
}

describe("the contract holds", () => {
  const expectContract = async (...how) =>
    expect(await runOn(how[0], ["--test-reporter=tap", "contract/run.mjs"], how[1])).toMatch(/# pass \d{3}\n# fail 0/);

  test.each(runtimes)("on $backend", (runtime) => expectContract(runtime));

  // Each set is compiled for this test, so by default only the machine's best and the common one are.
  const sets = instructionSets().filter(
    (name, at) => process.env.SWEEP_TEST_ALL_KERNELS || at === 0 || name === "avx2",
  );
  test.skipIf(best.backend !== "cpu").each(sets)(
    "with the %s kernels on three threads",
    async (instructions) => {
      await expectContract(best, { threads: 3, env: { SWEEP_KERNELS_FILE: await buildKernels(instructions) } });
    },
    600_000,
  );

  // clang is a Mac's compiler.
  test.skipIf(best.backend !== "cpu" || !findProgram("clang++"))(
    "with kernels that clang compiled",
    async () => {
      vi.stubEnv("CXX", "clang++");
      const file = await buildKernels().finally(vi.unstubAllEnvs);
      expect(readFileSync(file).includes("clang version")).toBe(true);
      await expectContract(best, { threads: 3, env: { SWEEP_KERNELS_FILE: file } });
    },
    600_000,
  );
});

test.each(others)(`every model's loss and gradient on $backend are those on ${best.backend}`, async (runtime) => {
  // Wider than a tile of any instruction set, and no multiple of a vector.
  const sizes = { hidden: 21, scorer_size: 131, candidate_size: 35, char_filters: 7, candidates_per_word: 1 };
  const gradientsOn = async (one) => JSON.parse(await runOn(one, ["print-gradients.mjs", JSON.stringify(sizes)]));
  const [expected, found] = [await gradientsOn(best), await gradientsOn(runtime)];
  expect([expected.backend, found.backend]).toEqual([best.backend, runtime.backend]);
  for (const [index, { loss, gradient }] of expected.models.entries()) {
    expectClose([found.models[index].loss], [loss], 1e-5);
    expectClose(found.models[index].gradient, gradient, 1e-4);
  }
});

// Release 0.1.0 trained this on TensorFlow. The fixtures are its checkpoint after 8 epochs, and its model after 12.
const RELEASED = {
  params: {
    ...{ corpus: "sample:4", resolver: true, learning_rate: 0.02, schedule: "exponential", tau: [0.2] },
    ...{ embedding_size: 6, char_filters: 2, hidden: 8, scorer_size: 12, candidate_size: 6 },
  },
  laterLosses: [1.007265, 0.974475, 0.943914, 0.844922],
  metrics: { "dev/conll_f1": 3.105984, "test/conll_f1": 2.756655, "test/detector_f1": 14.666667 },
};

describe("what the release or one backend stored opens on the others", () => {
  const fixture = (name) => join(import.meta.dirname, "fixtures", name);

  /** Trains up to `epochs` from the checkpoint in that folder, or scores `model`. */
  async function trial(runtime, { epochs = 12, checkpoint = scratch(), model = "" }) {
    const { inputs, payload } = await createTask({ directory: ".", notify() {} }).prepare({
      ...RELEASED.params,
      epochs,
    });
    const cwd = scratch();
    for (const { name, path } of inputs) symlinkSync(path, join(cwd, name));
    if (model) {
      mkdirSync(join(cwd, TRAINED_FOLDER));
      copyFileSync(model, join(cwd, TRAINED_FOLDER, "model.safetensors"));
    }
    const args = [join(packageRoot, "dist/src/coreference/training/process.js"), JSON.stringify({ payload })];
    const env = { SWEEP_SEED: "1", SWEEP_CHECKPOINT_DIR: checkpoint, SWEEP_OUTPUT_DIR: cwd };
    const printed = await runOn(runtime, args, { cwd, env });
    const lines = printed
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines[0].backend).toBe(runtime.backend);
    const losses = lines.filter(({ step }) => step).map((line) => line["train/loss"]);
    return { losses, metrics: lines.at(-1).metrics, model: join(cwd, "model.safetensors") };
  }

  test("a checkpoint goes from each to the next, with the losses of an unbroken run", async () => {
    const checkpoint = scratch({ "checkpoint.safetensors": readFileSync(fixture("checkpoint.safetensors")) });
    for (const [index, loss] of RELEASED.laterLosses.entries()) {
      const { losses } = await trial(runtimes[index % runtimes.length], { epochs: 9 + index, checkpoint });
      expect(losses.slice(8 + index)).toEqual([expect.closeTo(loss, 3)]);
    }
  });

  test("a model goes from each to the next, with the same scores", async () => {
    let model = fixture("model.safetensors");
    for (const runtime of [...runtimes, best]) {
      const scored = await trial(runtime, { model });
      for (const [name, value] of Object.entries(RELEASED.metrics)) expect(scored.metrics[name]).toBeCloseTo(value, 5);
      model = scored.model;
    }
  });
});
