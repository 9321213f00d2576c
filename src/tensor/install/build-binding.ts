// Builds tfjs-node-gpu's binding against conda-forge's libtensorflow, for machines where its own download failed.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { findProgram, installFromCondaForge, runProgram } from "../../support/machine/programs.js";
import { processorFlags } from "./processor.js";

export const NATIVE_PACKAGE = "@tensorflow/tfjs-node-gpu";
export const NATIVE_VERSION = "4.22.0";
export const BINDING_FILE = "lib/napi-v8/tfjs_binding.node";

export interface NativeInstall {
  /** The folder of a tfjs-node-gpu whose binding is built. */
  module: string;
  /** What a process needs in its environment to load it. */
  env: Record<string, string>;
}

/** This machine's C++ compiler, or the one that was installed in `folder` for want of it. */
export function findCompiler(folder: string): string | undefined {
  const installed = join(folder, "conda/bin/c++");
  return findProgram("g++", "c++", "clang++") ?? (existsSync(installed) ? installed : undefined);
}

export function nativeInstallIn(folder: string): NativeInstall {
  const libraries = join(folder, "conda/lib");
  // Node would load the system's older C++ library first, which this libtensorflow cannot run on. LD_PRELOAD replaces
  // that one library alone, but takes no path with a space.
  const loader: NativeInstall["env"] = /\s/.test(libraries)
    ? { LD_LIBRARY_PATH: libraries }
    : { LD_PRELOAD: join(libraries, "libstdc++.so.6") };
  return { module: join(folder, "node_modules", NATIVE_PACKAGE), env: process.platform === "linux" ? loader : {} };
}

/** 2.19 multiplies matrices half as fast again as 2.15, but its x86 build needs AVX2. */
export function libtensorflowVersion(): string {
  const flags = processorFlags();
  return flags && !flags.has("avx2") ? "2.15.0" : "2.19.1";
}

export async function buildBinding(folder: string): Promise<void> {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const prefix = join(folder, "conda");
  // No build is named, so that the solver takes the CUDA one on a machine with a driver.
  const packages = [`libtensorflow=${libtensorflowVersion()}`, ...(findCompiler(folder) ? [] : ["cxx-compiler"])];
  const installs = await Promise.allSettled([installFromCondaForge(prefix, packages), fetchSources(folder)]);
  for (const install of installs) if (install.status === "rejected") throw install.reason;

  const { module, env } = nativeInstallIn(folder);
  const binding = join(module, BINDING_FILE);
  mkdirSync(dirname(binding), { recursive: true });
  await runProgram(findCompiler(folder) as string, [
    ...["-std=c++17", "-O2", "-shared", "-fPIC", "-DNODE_GYP_MODULE_NAME=tfjs_binding", "-DNAPI_VERSION=8"],
    ...(process.platform === "darwin" ? ["-undefined", "dynamic_lookup"] : []),
    ...["-I", join(prefix, "include"), "-I", join(folder, "node_modules/node-api-headers/include")],
    ...["tfjs_backend.cc", "tfjs_binding.cc"].map((file) => join(module, "binding", file)),
    ...["-L", join(prefix, "lib"), "-Xlinker", "-rpath", "-Xlinker", join(prefix, "lib")],
    ...["-ltensorflow", "-ltensorflow_framework", "-o", binding],
  ]);
  await runProgram(process.execPath, ["-e", "require(process.argv[1]).TF_Version.length", binding], {
    env: { ...process.env, ...env },
  });
}

async function fetchSources(folder: string): Promise<void> {
  const dependencies = { [NATIVE_PACKAGE]: NATIVE_VERSION, "node-api-headers": "1.9.0" };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const flags = [
    "--prefix",
    folder,
    "--global=false",
    "--ignore-scripts",
    "--prefer-offline",
    "--no-audit",
    "--no-fund",
  ];
  await runProgram("npm", ["install", ...flags], { cwd: folder });
}
