// What this machine can compile and load.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { findConda, findProgram, installFromCondaForge, runProgram } from "../../support/machine/programs.js";

/** The instructions that this processor has, by their names in /proc/cpuinfo. Known on Linux x86-64 only. */
export function processorFlags(): Set<string> | undefined {
  if (process.platform !== "linux" || process.arch !== "x64") return undefined;
  const line = readFileSync("/proc/cpuinfo", "utf8").match(/^flags.*/m)?.[0];
  return new Set(line?.split(" "));
}

const CONDA_COMPILER = "conda-forge's compiler";

/** The compiler that `compileAddon` would use. It throws if none can be had. */
export function findCompiler(): string {
  const { CXX } = process.env;
  if (CXX) {
    const named = findProgram(CXX);
    if (!named) throw new Error(`CXX is "${CXX}", which is not a program on the PATH`);
    return named;
  }
  const compiler = findProgram("g++", "c++", "clang++") ?? (findConda() && CONDA_COMPILER);
  if (!compiler) throw new Error("none of g++, c++ and clang++ is on the PATH");
  return compiler;
}

async function provideCondaCompiler(): Promise<string[]> {
  const prefix = cachePath("tools", `compiler-${process.platform}-${process.arch}`);
  await withLock(prefix, async () => {
    if (existsSync(join(prefix, "ready"))) return;
    await installFromCondaForge(prefix, ["cxx-compiler"]);
    writeFileSync(join(prefix, "ready"), "");
  });
  const compiler = join(prefix, "bin/c++");
  if (process.platform !== "linux") return [compiler];
  // conda's specs hold the prefix unquoted, so they fail on a path with a space. And Node has loaded the system's C++
  // library before any addon, which may be older than this compiler's.
  return [compiler, "-specs=builtin.specs", "-static-libstdc++", "-Wl,--exclude-libs,ALL"];
}

/** Compiles a Node addon from the sources and options in `args`. */
export async function compileAddon(args: string[]): Promise<void> {
  const found = findCompiler();
  const [compiler, ...own] = found === CONDA_COMPILER ? await provideCondaCompiler() : [found];
  const headers: { include_dir: string } = createRequire(import.meta.url)("node-api-headers");
  await runProgram(compiler, [
    ...[...own, "-std=c++17", "-shared", "-fPIC", "-DNAPI_VERSION=8", "-I", headers.include_dir],
    ...(process.platform === "darwin" ? ["-undefined", "dynamic_lookup"] : []),
    ...args,
  ]);
}

/** Loads an addon in a process of its own, since one that was built for another machine may crash. */
export async function tryAddon(addon: string, env: Record<string, string> = {}): Promise<void> {
  await runProgram(process.execPath, ["-e", "require(process.argv[1])", addon], { env: { ...process.env, ...env } });
}

export async function loads(addon: string, env?: Record<string, string>): Promise<boolean> {
  if (!existsSync(addon)) return false;
  return tryAddon(addon, env).then(
    () => true,
    () => false,
  );
}
