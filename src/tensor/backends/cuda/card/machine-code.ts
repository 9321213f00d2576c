// Turns a file of kernels/cuda into machine code for one card and one set of sizes, and keeps it in the cache.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomically } from "../../../../support/files/paths.js";
import { sha256 } from "../../../../support/hash.js";
import { cachePath } from "../../../../support/machine/cache.js";
import { packageRoot } from "../../../../support/machine/package.js";
import type { Nvrtc, Program } from "./nvrtc.js";

export const SOURCES: string = join(packageRoot, "kernels", "cuda");

/** In a block, unless a kernel has a plan of its own. */
export const THREADS = 256;
export const WARP = 32;

/** A kernel's file, without `.cu`, and the macros that it is compiled with. `THREADS` is the size of its blocks. */
export interface Variant {
  file: string;
  sizes: { THREADS: number } & Record<string, number>;
}

let sources: Record<string, string> | undefined;

/** The text of each file of kernels/cuda, by its name. */
export function kernelSources(): Record<string, string> {
  sources ??= Object.fromEntries(
    readdirSync(SOURCES)
      .filter((name) => /^[\w-]+\.(h|cu)$/.test(name))
      .map((name) => [name, readFileSync(join(SOURCES, name), "utf8")]),
  );
  return sources;
}

export function programOf({ file, sizes }: Variant, architecture: number): Program {
  const headers = Object.fromEntries(Object.entries(kernelSources()).filter(([name]) => name.endsWith(".h")));
  const macros = Object.entries(sizes).map(([name, value]) => `-D${name}=${value}`);
  const options = [`--gpu-architecture=sm_${architecture}`, "--std=c++17", ...macros];
  return { name: `${file}.cu`, source: kernelSources()[`${file}.cu`], headers, options };
}

/** Trials that start together may each compile a kernel. They write the same bytes, and each write is whole. */
export function machineCode(nvrtc: Nvrtc, program: Program): Buffer {
  const key = sha256(JSON.stringify([nvrtc.path, nvrtc.version, program])).slice(0, 24);
  const file = cachePath("kernels", "cuda", `${program.name.replace(/\.cu$/, "")}-${key}.cubin`);
  // A power cut can leave a new file empty, and the driver is not told how long the code is.
  if (statSync(file, { throwIfNoEntry: false })?.size) return readFileSync(file);
  const { code } = nvrtc.compile(program);
  writeFileAtomically(file, code);
  return code;
}
