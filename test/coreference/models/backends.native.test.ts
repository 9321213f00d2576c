import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findProgram, runProgram } from "../../../src/support/machine/programs.js";
import { compiled } from "../../../src/tensor/backends/cpu/compiled.js";
import { buildKernels, instructionSets } from "../../../src/tensor/install/build-kernels.js";
import { isNative } from "../../../src/tensor/tf.js";
import { expectClose } from "../../tensor/gradient-check.js";

const compiler = findProgram("g++", "c++", "clang++");
// Wider than a tile of any instruction set, and no multiple of a vector.
const WIDE = { hidden: 21, scorer_size: 131, candidate_size: 35, char_filters: 7, candidates_per_word: 1 };

async function gradients(sizes, env) {
  const args = [join(import.meta.dirname, "print-gradients.mjs"), JSON.stringify(sizes)];
  return JSON.parse(
    await runProgram(process.execPath, args, { env: { ...process.env, SWEEP_KERNELS_FILE: "", ...env } }),
  );
}

describe.skipIf(!isNative)("every model's loss and gradient are those of TensorFlow's own ops", async () => {
  const stock = isNative && [await gradients({}, {}), await gradients(WIDE, {})];

  async function expectAgreement(backend, env) {
    for (const [size, sizes] of [{}, WIDE].entries()) {
      const other = await gradients(sizes, env);
      expect([stock[size].backend, other.backend]).toEqual(["tensorflow", backend]);
      for (const [index, { loss, gradient }] of stock[size].models.entries()) {
        expectClose([other.models[index].loss], [loss], 1e-5);
        expectClose(other.models[index].gradient, gradient, 1e-4);
      }
    }
  }

  test("on WASM", () => expectAgreement("wasm", { SWEEP_NATIVE_MODULE: "" }));

  test.skipIf(!compiler).each(instructionSets())("with the %s kernels", async (instructions) => {
    await expectAgreement(instructions, { SWEEP_KERNELS_FILE: await buildKernels(compiler, instructions) });
  });
});

test.skipIf(!compiled)("a kernel refuses a shape or an index that would take it out of bounds", () => {
  const table = { values: new Float32Array(6), shape: [3, 2] };
  const product = { left: table, right: table, transposeLeft: false, transposeRight: false };
  expect(() => compiled.product(product)).toThrow("cannot take right");
  expect(() => compiled.takeRows({ table, indices: Int32Array.of(3) })).toThrow("cannot take indices");
  expect(() => compiled.takeRows({ table, indices: Int32Array.of(-1) })).toThrow("cannot take indices");
  expect(() => compiled.sumOfRows({ rows: { ...table, shape: [4] } })).toThrow("cannot take rows");
});
