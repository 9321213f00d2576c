// Compiles kernels/ into the cache, for the vector instructions that this processor has.
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { sha256 } from "../../support/hash.js";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { packageRoot } from "../../support/machine/package.js";
import { runProgram } from "../../support/machine/programs.js";
import { processorFlags } from "./processor.js";

/** Best first, by their names in /proc/cpuinfo. */
const INSTRUCTION_SETS = {
  avx512: ["avx512f", "avx512dq", "avx512vl", "avx512bw", "fma"],
  avx2: ["avx2", "fma"],
  portable: [],
};

export type InstructionSet = keyof typeof INSTRUCTION_SETS;

const FLAGS = ["-std=c++17", "-O3", "-fno-math-errno", "-ffp-contract=fast", "-shared", "-fPIC", "-DNAPI_VERSION=8"];
const SOURCES = join(packageRoot, "kernels", "cpu");

export function instructionSets(): InstructionSet[] {
  const flags = processorFlags();
  const names = Object.keys(INSTRUCTION_SETS) as InstructionSet[];
  return names.filter((name) => INSTRUCTION_SETS[name].every((flag) => flags?.has(flag)));
}

/** Named by its sources and its instructions, since machines of several kinds may share one cache. */
export function kernelsFile(instructions: InstructionSet = instructionSets()[0]): string {
  const names = readdirSync(SOURCES).filter((name) => /^\w+\.(h|cc)$/.test(name));
  const sources = names.sort().map((name) => readFileSync(join(SOURCES, name), "utf8"));
  const hash = sha256([...FLAGS, ...sources].join("\n")).slice(0, 12);
  return cachePath("kernels", `${process.platform}-${process.arch}-${hash}-${instructions}.node`);
}

export async function buildKernels(compiler: string, instructions = instructionSets()[0]): Promise<string> {
  const file = kernelsFile(instructions);
  await withLock(file, async () => {
    if (existsSync(file)) return;
    const headers: { include_dir: string } = createRequire(import.meta.url)("node-api-headers");
    await runProgram(compiler, [
      ...FLAGS,
      ...INSTRUCTION_SETS[instructions].map((flag) => `-m${flag}`),
      ...(process.platform === "darwin" ? ["-undefined", "dynamic_lookup"] : []),
      ...["-I", headers.include_dir, join(SOURCES, "addon.cc"), "-o", `${file}.partial`],
    ]);
    renameSync(`${file}.partial`, file);
  });
  return file;
}
