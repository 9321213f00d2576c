// Builds the host emulator into the cache. Run by itself, it prints the variables that put it in place of a card:
//   env $(node test/cuda/emulator/build.mjs [--sanitize]) node test/cuda/contract.mjs
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { sha256 } from "../../../dist/src/support/hash.js";
import { cachePath, withLock } from "../../../dist/src/support/machine/cache.js";
import { findProgram, runProgram } from "../../../dist/src/support/machine/programs.js";

const SOURCES = fileURLToPath(new URL(".", import.meta.url));
const FLAGS = ["-std=c++17", "-shared", "-fPIC", "-fcf-protection=none"];
// The fibres' stacks are unknown to AddressSanitizer, so arrays on them are left to the check of bounds.
const SANITIZE = "-g -fsanitize=address,undefined -fno-sanitize-recover=all --param asan-stack=0";

export const canEmulate = process.platform === "linux" && Boolean(findProgram("g++"));

/** With `sanitize`, a kernel that reads or writes outside its tensors or its shared memory ends the process. */
export async function emulatorEnvironment({ sanitize = false } = {}) {
  const compile = [
    ...["LD_PRELOAD=", findProgram("g++"), ...FLAGS, "-O1", "-fvisibility=hidden", ...(sanitize ? [SANITIZE] : [])],
    '-include "${EMULATOR%/*}/language.h"',
  ].join(" ");
  const names = readdirSync(SOURCES).sort();
  const hash = sha256([compile, ...names.map((name) => readFileSync(join(SOURCES, name)))].join("\n")).slice(0, 12);
  const folder = cachePath("tools", `cuda-emulator-${hash}`);
  const library = join(folder, "emulator.so");
  await withLock(folder, async () => {
    if (existsSync(library)) return;
    mkdirSync(folder, { recursive: true });
    for (const name of names.filter((name) => name.endsWith(".h")))
      copyFileSync(join(SOURCES, name), join(folder, name));
    const sources = names.filter((name) => name.endsWith(".cc")).map((name) => join(SOURCES, name));
    const command = `-DCOMPILE=${JSON.stringify(compile)}`;
    await runProgram("g++", [...FLAGS, "-O2", command, ...sources, "-ldl", "-o", `${library}.partial`]);
    renameSync(`${library}.partial`, library);
  });
  const env = { SWEEP_BACKEND: "cuda", SWEEP_CUDA_DRIVER: library, SWEEP_NVRTC: library };
  if (!sanitize) return env;
  const runtime = (await runProgram("g++", ["-print-file-name=libasan.so"])).trim();
  return { ...env, LD_PRELOAD: runtime, ASAN_OPTIONS: "detect_leaks=0", SWEEP_CUDA_POOL: "off" };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const env = await emulatorEnvironment({ sanitize: process.argv.includes("--sanitize") });
  for (const [name, value] of Object.entries(env)) console.log(`${name}=${value}`);
}
