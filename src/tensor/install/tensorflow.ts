// Finds tfjs-node-gpu's binding, or builds it against conda-forge's libtensorflow. It counts only once it has loaded.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { findConda, installFromCondaForge, runProgram } from "../../support/machine/programs.js";
import { compileAddon, loads, processorFlags, tryAddon } from "./toolchain.js";

const NATIVE_PACKAGE = "@tensorflow/tfjs-node-gpu";
const NATIVE_VERSION = "4.22.0";
const BINDING_FILE = "lib/napi-v8/tfjs_binding.node";

const NO_CONDA = `${NATIVE_PACKAGE} has no binding that loads. Install that package with npm, or put micromamba, mamba or conda on the PATH`;

interface Install {
  detail: string;
  env: { SWEEP_NATIVE_MODULE: string; [variable: string]: string };
}

/** 2.19 multiplies matrices half as fast again as 2.15, but its x86 build needs AVX2. */
function libtensorflowVersion(): string {
  const flags = processorFlags();
  return flags && !flags.has("avx2") ? "2.15.0" : "2.19.1";
}

function buildFolder(gpu: boolean): string {
  const name = `tfjs-${NATIVE_VERSION}-${process.platform}-${process.arch}-${libtensorflowVersion()}`;
  return cachePath("runtime", gpu ? `${name}-cuda12` : name);
}

function built(gpu: boolean): Install {
  const folder = buildFolder(gpu);
  const libraries = join(folder, "conda/lib");
  // Node would load the system's older C++ library first, which this libtensorflow cannot run on. LD_PRELOAD replaces
  // that one library alone, but takes no path with a space.
  const loader = /\s/.test(libraries)
    ? { LD_LIBRARY_PATH: libraries }
    : { LD_PRELOAD: join(libraries, "libstdc++.so.6") };
  const SWEEP_NATIVE_MODULE = join(folder, "node_modules", NATIVE_PACKAGE);
  return {
    detail: `libtensorflow ${libtensorflowVersion()}${gpu ? " for CUDA 12" : ""} in ${folder}`,
    env: Object.assign({ SWEEP_NATIVE_MODULE }, process.platform === "linux" ? loader : {}),
  };
}

function packaged(): Install | undefined {
  try {
    const SWEEP_NATIVE_MODULE = dirname(createRequire(import.meta.url).resolve(`${NATIVE_PACKAGE}/package.json`));
    return { detail: `${NATIVE_PACKAGE} ${NATIVE_VERSION} with its own libtensorflow`, env: { SWEEP_NATIVE_MODULE } };
  } catch {
    return undefined;
  }
}

/** The package's installer reports success on Arm, where it has fetched a library for x86. So the file is no proof. */
async function ifItLoads(install: Install | undefined): Promise<Install | undefined> {
  return install && (await loads(join(install.env.SWEEP_NATIVE_MODULE, BINDING_FILE), install.env))
    ? install
    : undefined;
}

/** The package's own library is for CUDA 11.2 and older cards, so a card gets it only where no other can be built. */
export async function installedTensorflow(gpu = false): Promise<Install | undefined> {
  if (!gpu) return (await ifItLoads(packaged())) ?? ifItLoads(built(false));
  return (await ifItLoads(built(true))) ?? (findConda() ? undefined : ifItLoads(packaged()));
}

async function fetchSources(folder: string): Promise<void> {
  const dependencies = { [NATIVE_PACKAGE]: NATIVE_VERSION };
  writeFileSync(join(folder, "package.json"), JSON.stringify({ private: true, dependencies }));
  const flags = ["--global=false", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"];
  await runProgram("npm", ["install", "--prefix", folder, ...flags], { cwd: folder });
}

async function buildBinding(gpu: boolean): Promise<void> {
  const folder = buildFolder(gpu);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const prefix = join(folder, "conda");
  const library = `libtensorflow=${libtensorflowVersion()}=${gpu ? "cuda12*" : "cpu*"}`;
  const installs = await Promise.allSettled([installFromCondaForge(prefix, [library]), fetchSources(folder)]);
  for (const install of installs) if (install.status === "rejected") throw install.reason;

  const { env } = built(gpu);
  const binding = join(env.SWEEP_NATIVE_MODULE, BINDING_FILE);
  mkdirSync(dirname(binding), { recursive: true });
  await compileAddon([
    ...["-O2", "-DNODE_GYP_MODULE_NAME=tfjs_binding", "-I", join(prefix, "include")],
    ...["tfjs_backend.cc", "tfjs_binding.cc"].map((file) => join(env.SWEEP_NATIVE_MODULE, "binding", file)),
    ...["-L", join(prefix, "lib"), "-Xlinker", "-rpath", "-Xlinker", join(prefix, "lib")],
    ...["-ltensorflow", "-ltensorflow_framework", "-o", binding],
  ]);
  await tryAddon(binding, env);
  writeFileSync(join(folder, "ready"), "");
}

export async function provideTensorflow(notify: (message: string) => void, gpu: boolean): Promise<Install> {
  const installed = await installedTensorflow(gpu);
  if (installed) return installed;
  if (!findConda()) throw new Error(NO_CONDA);
  const folder = buildFolder(gpu);
  return withLock(folder, async () => {
    const install = built(gpu);
    if (!existsSync(join(folder, "ready"))) {
      notify(
        `Installing ${install.detail}, from conda-forge, and compiling ${NATIVE_PACKAGE} for it. This happens once.`,
      );
      await buildBinding(gpu);
    } else if (!(await ifItLoads(install))) {
      // Another machine that shares the cache may be training on it.
      throw new Error(`the binding in ${folder} does not load here. Remove that folder, and it is built again`);
    }
    return install;
  });
}

export async function describeTensorflow(): Promise<string> {
  const installed = await installedTensorflow();
  if (!installed && !findConda()) throw new Error(NO_CONDA);
  return installed?.detail ?? `the first trial, or \`sweep setup\`, builds it in ${buildFolder(false)}`;
}
