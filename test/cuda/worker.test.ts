// The command line on a machine whose one card is the emulator.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { generateSample } from "../../src/coreference/corpus/sample/sample.js";
import { writeDocuments } from "../../src/coreference/corpus/write.js";
import { checkCard } from "../../src/coreference/self-check/check.js";
import { packageRoot } from "../../src/support/machine/package.js";
import { runScript } from "../../src/support/machine/script.js";
import { kernelSources } from "../../src/tensor/backends/cuda/card/machine-code.js";
import { tinyEncoder } from "../coreference/pretrained/tiny-encoder.mjs";
import { scratch, sweep } from "../support/cli.js";
import { emulator, pathWithNvidiaSmi, runEmulated, SLOW } from "./support.js";

const SIZES = "embedding_size: 6, char_filters: 2, hidden: 21, scorer_size: 12, candidate_size: 6, antecedents: 10";

function project(parameters = "") {
  const corpus = Object.entries(generateSample(4)).map(([split, documents]) => [
    `corpus/${split}/all.conll`,
    writeDocuments(documents.slice(0, split === "train" ? 2 : 1), "conll"),
  ]);
  const file = `task: mentions\nparameters: {corpus: corpus, resolver: true, epochs: 2, tau: [0.02], ${SIZES}, ${parameters}}`;
  return scratch({ ...Object.fromEntries(corpus), "s.yaml": file });
}

/** No cache has what it makes of a corpus. */
function newEncoder() {
  const files = tinyEncoder();
  return scratch({
    ...files,
    "config.json": JSON.stringify({ ...JSON.parse(files["config.json"]), id: randomUUID() }),
  });
}

/** Nothing asks for `cuda`: it is the default where there is a card. */
function withCard(env = {}) {
  const PATH = pathWithNvidiaSmi("echo '0, GPU-00, Emulated'");
  return { ...emulator, SWEEP_BACKEND: undefined, CUDA_VISIBLE_DEVICES: undefined, PATH, ...env };
}

async function trialsOf(cwd: string) {
  return JSON.parse((await sweep(["export", "--format", "json"], { cwd })).stdout);
}

async function doctor(env) {
  const { status, stdout } = await sweep(["doctor", "--json"], { cwd: scratch(), env });
  const lines = JSON.parse(stdout).checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]);
  return { status, ...Object.fromEntries(lines) };
}

describe.skipIf(!emulator)("with an emulated card", SLOW, () => {
  test("a sweep trains on cuda as it does on the CPU, and either model predicts on the other backend", async () => {
    const [onCard, onCpu] = [project(), project()];
    for (const [cwd, ...flags] of [[onCard], [onCpu, "--device", "cpu"]]) {
      const { status, stderr } = await sweep(["run", "s.yaml", ...flags], { cwd, env: withCard() });
      expect(status, stderr).toBe(0);
    }
    const [[found], [expected]] = [await trialsOf(onCard), await trialsOf(onCpu)];
    expect(found.runtime).toMatchObject({ backend: "cuda", device: "emulator" });
    expect([expected.runtime.device, expected.id]).toEqual(["cpu", found.id]);
    for (const name of ["train/loss", "dev/detector_f1", "test/detector_recall"]) {
      expect(found.metrics[name]).toBeCloseTo(expected.metrics[name], 3);
    }

    const predict = (cwd, env) => sweep(["predict", found.id, "corpus/test"], { cwd, env });
    const [fromCpu, fromCard] = [await predict(onCard, {}), await predict(onCpu, emulator)];
    expect([fromCpu.status, fromCpu.stdout]).toEqual([0, expect.stringContaining("#begin document")]);
    expect(fromCard).toEqual(fromCpu);

    const full = await predict(onCpu, { ...emulator, EMULATED_MEGABYTES: "0" });
    expect([full.status, full.stderr]).toEqual([2, expect.stringMatching(/^[^\n]*The card is out of memory[^\n]*\n$/)]);
  });

  test("an encoder's layers are tuned on cuda as they are on the CPU", async () => {
    const parameters = `encoder: ${newEncoder()}, tuned_layers: 1, window: 3`;
    const losses: number[] = [];
    // Only the driver says that there is a card, and the first run encodes the corpus.
    const onCard = { ...emulator, SWEEP_BACKEND: undefined, CUDA_VISIBLE_DEVICES: undefined };
    for (const env of [onCard, {}]) {
      const cwd = project(parameters);
      const { status, stderr } = await sweep(["run", "s.yaml"], { cwd, env });
      expect(status, stderr).toBe(0);
      expect(stderr.includes("Encoding the corpus on Host emulator")).toBe(env === onCard);
      const [{ runtime, steps }] = await trialsOf(cwd);
      expect(runtime.backend === "cuda").toBe(env === onCard);
      losses.push(steps[1].metrics["train/loss"]);
    }
    expect(losses[0]).toBeCloseTo(losses[1], 3);
  });

  test.each([
    ["computes wrongly", { EMULATED_DROP: "pairsBackward" }, /self-check failed: The card computes wrongly/],
    ["would be left idle", { SWEEP_BACKEND: "wasm" }, /self-check failed: The wasm backend would train on the CPU/],
  ])("a card that %s gets no trial", async (_, env, message) => {
    const cwd = project();
    const { status, stderr } = await sweep(["run", "s.yaml"], { cwd, env: withCard(env) });
    expect(stderr).toMatch(message);
    expect(status).not.toBe(0);
    expect((await trialsOf(cwd)).filter(({ attempts }) => attempts > 0)).toEqual([]);
  });

  test("a new card has every kernel checked, once, and one that differs is named", async () => {
    const uuid = `GPU-${randomUUID()}`;
    const check = (env) => {
      for (const [name, value] of Object.entries({ ...emulator, ...env })) vi.stubEnv(name, value);
      return checkCard(uuid, () => {}).finally(vi.unstubAllEnvs);
    };
    // No training step of the self-check launches this one.
    const faulty = { EMULATED_DROP: "layerNormBackward" };
    await expect(check(faulty)).rejects.toThrow("in the kernel layer-norm-backward.cu: a layer norm backwards differs");
    expect(await check({})).toBeLessThan(1e-4);
    expect(await check(faulty)).toBeLessThan(1e-4);

    const script = join(packageRoot, "dist/src/coreference/self-check/process.js");
    const { computed } = JSON.parse(await runEmulated([script, "kernels"], { EMULATED_IDLE: "1" }));
    expect(new Set(computed.flatMap(({ kernels }) => kernels.map((file) => `${file}.cu`)))).toEqual(
      new Set(Object.keys(kernelSources()).filter((name) => name.endsWith(".cu"))),
    );
  });

  test("a trial that was given a card refuses to train on the CPU", async () => {
    const script = join(packageRoot, "dist/src/coreference/training/process.js");
    await expect(runEmulated([script, '{"device": "gpu"}'], { SWEEP_BACKEND: "wasm" })).rejects.toThrow(
      /"failure","reason":"The wasm backend would train on the CPU/,
    );
  });

  test("a trial that does not fit on the card fails with the cause and the fix", async () => {
    const cwd = project();
    // Enough for the self-check, which comes first.
    await sweep(["run", "s.yaml", "--set", "hidden=1500"], { cwd, env: { ...emulator, EMULATED_MEGABYTES: "64" } });
    expect(await trialsOf(cwd)).toMatchObject([
      { state: "failed", error: expect.stringMatching(/out of memory: this trial holds \d+ MB.*--trials-per-gpu/) },
    ]);
  });

  test("doctor shows the driver, NVRTC, the card and its self-check", async () => {
    expect(await doctor(withCard())).toMatchObject({
      status: 0,
      gpu: "ok: Emulated (GPU-00)",
      driver: "ok: runs CUDA 12.8 on Host emulator (no GPU) (sm_90)",
      nvrtc: expect.stringMatching(/^ok: version 12.0 at /),
      "self-check": expect.stringMatching(/^ok: GPU-00 gives the CPU's loss and gradients, to within \de-[5-7]/),
    });
    const old = await doctor(withCard({ EMULATED_DRIVER: "11040", SWEEP_BACKEND: "cuda" }));
    expect(old).toMatchObject({ status: 2, driver: expect.stringMatching(/^error: .*too old/) });
  });

  test.each([
    [{ SWEEP_CUDA_DRIVER: "libcuda-absent.so" }, /driver does not load .*Install the driver/],
    [{ CUDA_VISIBLE_DEVICES: "3" }, /finds no card with CUDA_VISIBLE_DEVICES="3". Name one/],
    [{ EMULATED_DRIVER: "11040" }, /too old: it runs CUDA 11.4.*Install driver 525/],
    [{ EMULATED_ARCHITECTURE: "52" }, /is too old: it is sm_52/],
    [{ EMULATED_ARCHITECTURE: "120" }, /cannot compile for sm_120. Correct SWEEP_NVRTC/],
    [{ EMULATED_INIT: "803" }, /does not match the running NVIDIA driver. Restart/],
    [{ EMULATED_INIT: "999" }, /failed with error 999 while starting/],
    [{ SWEEP_NVRTC: "/absent/libnvrtc.so" }, /NVRTC is needed .* does not load/],
  ])("%j is refused with the cause and the fix", async (env, problem) => {
    const survey = await runScript("tensor/backends/cuda/card/survey.js", [], {
      env: { ...process.env, ...withCard(env) },
    });
    expect(survey).toMatchObject({ problem: expect.stringMatching(problem) });
  });
});
