// What NVIDIA's own compiler, headers and stub of the driver say of the backend. None of them needs a card.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToVitest } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { cachePath, withLock } from "../../src/support/machine/cache.js";
import { findConda, installFromCondaForge, runProgram } from "../../src/support/machine/programs.js";
import { runScript } from "../../src/support/machine/script.js";
import { CU, DRIVER_FUNCTIONS } from "../../src/tensor/backends/cuda/card/driver.js";
import { ALIASES } from "../../src/tensor/backends/cuda/card/library.js";
import { programOf, SOURCES, THREADS } from "../../src/tensor/backends/cuda/card/machine-code.js";
import { NVRTC_FUNCTIONS, Nvrtc } from "../../src/tensor/backends/cuda/card/nvrtc.js";
import { teamPlan } from "../../src/tensor/backends/cuda/ops/team-plan.js";
import { installNvrtc, NVRTC_VERSION } from "../../src/tensor/install/cuda-nvrtc.js";
import { scratch } from "../support/cli.js";
import { canEmulate } from "./emulator/build.mjs";

const available = canEmulate && Boolean(findConda());
if (!available) console.warn("Skipping the tests with NVIDIA's compiler, which need Linux, g++ and micromamba.");

// SWEEP_NVRTC tries another version, and SWEEP_TEST_ARCHITECTURES=60,100 other cards.
const ARCHITECTURES = (process.env.SWEEP_TEST_ARCHITECTURES ?? "70,80,90").split(",").map(Number);

// The encoder's LSTM and the tagger's, at the default size and at the paper's.
const teams = (...sizes) => sizes.map(teamPlan);
const SIZES = {
  "adam-step": [{ SHARE: 1024 }],
  "gradient-squares": [{ SHARE: 1024 }],
  "sample-gradient": [{ THREADS: 1024 }],
  "lstm-forward": teams(100, 200, 400),
  "lstm-backward": teams(100, 200, 400),
  "greedy-tags": teams(200, 400).map((plan) => ({ ...plan, TAGS: 4, SIZE: 4 })),
  product: [64, 128].flatMap((TILE) =>
    [0, 1, 2].map((which) => ({ TILE, LEFT_TRANSPOSED: which & 1, RIGHT_TRANSPOSED: which >> 1 })),
  ),
};

const MOST_SPILLED_BYTES = 64;

async function provideHeaders() {
  const prefix = cachePath("tools", `cuda-headers-${NVRTC_VERSION}`);
  await withLock(prefix, async () => {
    if (existsSync(join(prefix, "installed"))) return;
    const packages = ["cuda-nvrtc-dev", "cuda-cudart-dev", "cuda-driver-dev"];
    await installFromCondaForge(
      prefix,
      packages.map((name) => `${name}=${NVRTC_VERSION}`),
    );
    writeFileSync(join(prefix, "installed"), "");
  });
  return join(prefix, "targets", readdirSync(join(prefix, "targets"))[0]);
}

describe.skipIf(!available)("without a card", { timeout: 900_000 }, () => {
  test.each(ARCHITECTURES)("every kernel compiles for sm_%i, and fits its blocks", async (architecture) => {
    const nvrtc = new Nvrtc(process.env.SWEEP_NVRTC ?? (await installNvrtc(console.warn)));
    for (const name of readdirSync(SOURCES).filter((name) => name.endsWith(".cu"))) {
      const file = name.replace(".cu", "");
      for (const given of SIZES[file] ?? [{}]) {
        const sizes = { THREADS, ...given };
        const program = programOf({ file, sizes }, architecture);
        const { code, log } = nvrtc.compile({ ...program, options: [...program.options, "--ptxas-options=-v"] });
        const [what, reported] = [
          `${file} ${JSON.stringify(sizes)}\n${log}`,
          (pattern) => Number(log.match(pattern)?.[1]),
        ];
        // Each of a processor's four partitions has 16,384 registers for its share of the warps.
        const registers = Math.ceil(sizes.THREADS / 128) * 32 * reported(/Used (\d+) registers/);
        expect.soft(registers, what).toBeLessThanOrEqual(16_384);
        expect.soft(reported(/(\d+) bytes stack frame/), what).toBeLessThanOrEqual(MOST_SPILLED_BYTES);
        expect.soft(reported(/(\d+) bytes smem/) || 0, what).toBeLessThanOrEqual(48 * 1024);
        expect.soft(log, what).not.toMatch(/\): warning|ptxas warning/);
        expect(code.toString("latin1", 0, 4)).toBe("\x7fELF");
        await yieldToVitest();
      }
    }
  });

  test("each function, type and constant is as NVIDIA's headers declare it", async () => {
    const functions = (table, result) =>
      Object.entries<string>(table).flatMap(([name, parameters]) => [
        // A name that the header redirects, as cuMemAlloc to cuMemAlloc_v2, is an older function with other types.
        `static_assert(std::string_view(EXPANDED(${name})) == "${name}");`,
        `static_assert(std::is_same_v<decltype(${name}), ${result}(${parameters.replace("_Out_", "")})>);`,
      ]);
    const emulator = readFileSync(join(import.meta.dirname, "emulator/driver.cc"), "utf8");
    const statuses = [...emulator.matchAll(/X\((ERROR_\w+), (\d+)\)/g)].map(([, name, value]) => [
      `CUDA_${name}`,
      value,
    ]);
    expect(statuses.length).toBeGreaterThan(10);
    const source = [
      ...["cstdint", "string_view", "type_traits", "cuda.h", "nvrtc.h"].map((name) => `#include <${name}>`),
      "#define QUOTED(name) #name\n#define EXPANDED(name) QUOTED(name)",
      ...functions(DRIVER_FUNCTIONS, "CUresult"),
      ...functions(NVRTC_FUNCTIONS, "nvrtcResult"),
      ...Object.entries(ALIASES).flatMap(([type, names]) =>
        names.map((name) => `static_assert(sizeof(${name}) == sizeof(${type}));`),
      ),
      ...[...Object.entries(CU), ...statuses].map(([name, value]) => `static_assert(${name} == ${value});`),
    ];
    const folder = scratch({ "check.cc": source.join("\n") });
    const include = process.env.SWEEP_TEST_CUDA_HEADERS ?? join(await provideHeaders(), "include");
    await runProgram("g++", ["-std=c++17", "-fsyntax-only", "-I", include, join(folder, "check.cc")]);
  });

  test("the toolkit's stub of the driver has every function, and is known for a stub", async () => {
    const env = { ...process.env, SWEEP_CUDA_DRIVER: join(await provideHeaders(), "lib/stubs/libcuda.so") };
    expect(await runScript("tensor/backends/cuda/card/survey.js", [], { env })).toEqual({
      cards: [],
      problem: expect.stringContaining("is the CUDA toolkit's stub"),
    });
  });
});
