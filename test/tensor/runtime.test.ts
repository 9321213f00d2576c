import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findConda } from "../../src/support/machine/programs.js";
import { describeRuntime } from "../../src/tensor/install/runtime.js";
import { scratch, sweep } from "../support/cli.js";

const packaged = (await describeRuntime()).detail.includes("its own libtensorflow");

test.skipIf(packaged || !findConda())(
  "two processes that set up one empty cache at once install it once, and damaged kernels there are passed over",
  async () => {
    const env = { SWEEP_CACHE: join(scratch(), "a cache") };
    const runs = await Promise.all([sweep(["setup"], { env }), sweep(["setup"], { env })]);
    for (const { status, stdout } of runs)
      expect([status, stdout]).toEqual([0, expect.stringContaining(env.SWEEP_CACHE)]);
    expect(runs.filter(({ stderr }) => stderr.includes("Installing libtensorflow"))).toHaveLength(1);

    const kernels = join(env.SWEEP_CACHE, "kernels");
    writeFileSync(join(kernels, readdirSync(kernels)[0]), "");
    const { status, stderr } = await sweep(["setup"], { env });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/without the compiled kernels: .* does not load here/)]);
  },
  600_000,
);

test.skipIf(packaged)("without conda a trial trains on WASM, with a warning, and records it", async () => {
  const cwd = scratch({
    "tiny.yaml":
      "task: mentions\nparameters: {corpus: 'sample:2', hidden: 4, scorer_size: 4, embedding_size: 4, epochs: 1}\n",
  });
  const options = { cwd, env: { SWEEP_CACHE: join(cwd, "cache"), PATH: cwd } };
  const { status, stderr } = await sweep(["run", "tiny.yaml"], options);
  expect(stderr).toMatch(/WASM backend, which is about \d+ times slower.*sweep setup/);
  expect(status).toBe(0);
  const [trial] = JSON.parse((await sweep(["export", "--format", "json"], options)).stdout);
  expect(trial.runtime).toMatchObject({ backend: "wasm", device: "cpu" });
  expect((await sweep(["setup"], options)).status).toBe(1);
});
