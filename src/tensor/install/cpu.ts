// Compiles the `cpu` backend's kernels into the cache, for the vector instructions that this processor has.
import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../support/hash.js";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { packageRoot } from "../../support/machine/package.js";
import { compileAddon, findCompiler, loads, processorFlags } from "./toolchain.js";

/** Best first, by their names in /proc/cpuinfo. */
const INSTRUCTION_SETS = {
  avx512: ["avx512f", "avx512dq", "avx512vl", "avx512bw", "fma"],
  avx2: ["avx2", "fma"],
  portable: [],
};

export type InstructionSet = keyof typeof INSTRUCTION_SETS;

const FLAGS = ["-O3", "-fno-math-errno", "-ffp-contract=fast", "-fvisibility=hidden", "-pthread"];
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
  const hash = sha256([...FLAGS, process.env.CXX ?? "", ...sources].join("\n")).slice(0, 12);
  return cachePath("kernels", `${process.platform}-${process.arch}-${hash}-${instructions}.node`);
}

export async function buildKernels(instructions: InstructionSet = instructionSets()[0]): Promise<string> {
  const file = kernelsFile(instructions);
  await withLock(file, async () => {
    if (existsSync(file)) return;
    const extensions = INSTRUCTION_SETS[instructions].map((flag) => `-m${flag}`);
    await compileAddon([...FLAGS, ...extensions, join(SOURCES, "addon.cc"), "-o", `${file}.partial`]);
    renameSync(`${file}.partial`, file);
  });
  return file;
}

/** The compiler that the kernels still need, or nothing if they are there. */
function neededCompiler(): string | undefined {
  return existsSync(kernelsFile()) ? undefined : findCompiler();
}

export async function describeKernels(): Promise<string> {
  const [compiler, file] = [neededCompiler(), kernelsFile()];
  if (compiler) return `the first trial, or \`sweep setup\`, compiles its kernels with ${compiler}`;
  // A machine with a newer C library may have built it in a shared cache.
  if (!(await loads(file))) throw new Error(`${file} does not load here. Remove it, and it is compiled again`);
  return `${instructionSets()[0]} kernels in ${file}`;
}

export async function provideKernels(
  notify: (message: string) => void,
): Promise<{ detail: string; env: Record<string, string> }> {
  const compiler = neededCompiler();
  if (compiler) {
    notify(
      `Compiling the CPU kernels (${instructionSets()[0]}) with ${compiler} as ${kernelsFile()}. This happens once.`,
    );
    await buildKernels();
  }
  return { detail: await describeKernels(), env: { SWEEP_KERNELS_FILE: kernelsFile() } };
}
