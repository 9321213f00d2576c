// Holds each model on the `cuda` backend to the same model on the CPU. It also runs on a card.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { runProgram } from "../../dist/src/support/machine/programs.js";
import { computeEnvironment, provideCpuRuntime } from "../../dist/src/tensor/install/runtime.js";

async function modelsWith(env) {
  const script = join(import.meta.dirname, "print-models.mjs");
  return JSON.parse(await runProgram(process.execPath, [script], { env: { ...process.env, ...env } }));
}

const onCard = await modelsWith({ SWEEP_BACKEND: "cuda" });
const onCpu = await modelsWith(computeEnvironment(await provideCpuRuntime(console.warn), 1));

for (const [name, expected] of Object.entries(onCpu)) {
  test(name, () => {
    const { loss, gradients, decoded } = onCard[name];
    assert.ok(Math.abs(loss / expected.loss - 1) < 5e-5, `the loss is ${loss}, and ${expected.loss} on the CPU`);
    assert.deepEqual(decoded, expected.decoded);
    for (const [index, digest] of expected.gradients.entries()) {
      const error = Math.max(...digest.map((value, at) => Math.abs(value - gradients[index][at])));
      assert.ok(error < 1e-3 * digest[0] + 1e-6, `gradient ${index} has ${gradients[index]}, and ${digest} on the CPU`);
    }
  });
}
