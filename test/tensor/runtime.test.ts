import { readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/support/machine/programs.js";
import { scratch, sweep } from "../support/cli.js";

const TINY =
  "task: mentions\nparameters: {corpus: 'sample:2', hidden: 4, scorer_size: 4, embedding_size: 4, epochs: 1}\n";
const PACKAGE = "@tensorflow/tfjs-node-gpu";

function hasPackage() {
  try {
    return Boolean(createRequire(import.meta.url).resolve(PACKAGE));
  } catch {
    return false;
  }
}

/** A project with an empty cache, and only these programs on the PATH. */
function bareMachine(programs: string[] = [], files = {}) {
  const cwd = scratch({ "tiny.yaml": TINY, ...files });
  for (const name of programs) symlinkSync(findProgram(name), join(cwd, name));
  const cache = join(cwd, "a cache");
  const run = (args: string[], env = {}) => sweep(args, { cwd, env: { SWEEP_CACHE: cache, PATH: cwd, ...env } });
  return { cwd, cache, run, trials: async () => JSON.parse((await run(["export", "--format", "json"])).stdout) };
}

test.skipIf(!findProgram("g++"))(
  "a compiler is all that the cpu backend needs, and two processes that set up one cache both get it",
  async () => {
    const { cwd, cache, run, trials } = bareMachine(["as", "ld"]);
    // Optimising takes most of the compiler's time, and is no part of this test.
    writeFileSync(join(cwd, "g++"), `#!/bin/sh\nexec "${findProgram("g++")}" "$@" -Og\n`, { mode: 0o755 });
    for (const { status, stdout } of await Promise.all([run(["setup"]), run(["setup"])])) {
      expect([status, stdout]).toEqual([0, expect.stringMatching(/The cpu backend is ready: .*a cache/)]);
    }
    expect((await run(["run", "tiny.yaml"])).status).toBe(0);
    const trained = await trials();
    expect(trained[0].runtime).toMatchObject({ backend: "cpu", device: "cpu" });

    // The backend is no part of a trial's id.
    expect((await run(["run", "tiny.yaml"], { SWEEP_BACKEND: "wasm" })).status).toBe(0);
    expect(await trials()).toEqual(trained);

    writeFileSync(join(cache, "kernels", readdirSync(join(cache, "kernels"))[0]), "");
    expect((await run(["setup"])).stderr).toMatch(/warning: .* does not load here/);
  },
  600_000,
);

test("without a compiler or conda a trial trains on WASM, with a warning, and records it", async () => {
  const { run, trials } = bareMachine();
  const { status, stderr } = await run(["run", "tiny.yaml"]);
  expect([status, stderr]).toEqual([
    0,
    expect.stringMatching(/WASM backend, which is about \d+ times slower.*sweep setup/),
  ]);
  expect((await trials())[0].runtime).toMatchObject({ backend: "wasm", device: "cpu" });
  expect((await run(["setup"])).status).toBe(1);
});

test.skipIf(hasPackage())("a binding that is there and does not load is not installed", async () => {
  const { cwd, run } = bareMachine([], {
    [`modules/${PACKAGE}/package.json`]: "{}",
    [`modules/${PACKAGE}/lib/napi-v8/tfjs_binding.node`]: "built for another processor",
  });
  const { status, stderr } = await run(["setup"], { NODE_PATH: join(cwd, "modules"), SWEEP_BACKEND: "tensorflow" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("has no binding that loads")]);
});

test.each([
  ["cpu", /The cpu backend cannot be used: none of g\+\+/],
  ["gpu", /SWEEP_BACKEND is "gpu". Set it to one of cpu, cuda, tensorflow, wasm/],
])("SWEEP_BACKEND=%s is an error where it cannot be had", async (SWEEP_BACKEND, message) => {
  const { status, stderr } = await bareMachine().run(["setup"], { SWEEP_BACKEND });
  expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
});
