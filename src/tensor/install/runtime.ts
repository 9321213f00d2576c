// Finds or installs the TensorFlow that trials run on, and gives the environment that selects it. It loads none of it.
import { existsSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { InputError, messageOf } from "../../support/errors.js";
import { cachePath, withLock } from "../../support/machine/cache.js";
import { findConda, runProgram } from "../../support/machine/programs.js";
import {
  BINDING_FILE,
  buildBinding,
  findCompiler,
  libtensorflowVersion,
  NATIVE_PACKAGE,
  NATIVE_VERSION,
  type NativeInstall,
  nativeInstallIn,
} from "./build-binding.js";
import { buildKernels, instructionSets, kernelsFile } from "./build-kernels.js";

export interface TensorRuntime {
  backend: "tensorflow" | "wasm";
  detail: string;
  /** The compiled kernels' file. */
  kernels?: string;
  /** A process started with these variables gets this runtime from `tf.ts`. */
  env: Record<string, string>;
}

const NO_CONDA = `${NATIVE_PACKAGE} did not install, and none of micromamba, mamba and conda is on the PATH`;

function buildFolder(): string {
  return cachePath("runtime", `tfjs-${NATIVE_VERSION}-${process.platform}-${process.arch}-${libtensorflowVersion()}`);
}

const readyMark = (): string => join(buildFolder(), "ready");

function requestedBackend(): string | undefined {
  const backend = process.env.SWEEP_BACKEND || undefined;
  if (backend === undefined || backend === "tensorflow" || backend === "wasm") return backend;
  throw new InputError(`SWEEP_BACKEND is "${backend}". Set it to tensorflow or wasm, or unset it.`);
}

function packagedInstall(): NativeInstall | undefined {
  try {
    const module = dirname(createRequire(import.meta.url).resolve(`${NATIVE_PACKAGE}/package.json`));
    return existsSync(join(module, BINDING_FILE)) ? { module, env: {} } : undefined;
  } catch {
    return undefined;
  }
}

function native({ module, env }: NativeInstall, detail: string): TensorRuntime {
  return { backend: "tensorflow", detail, env: { ...env, SWEEP_NATIVE_MODULE: module } };
}

function wasm(reason: string): TensorRuntime {
  const detail =
    `Training on the WASM backend, which is about 17 times slower than the native one and uses no GPU: ${reason}. ` +
    "For the native one, put micromamba, mamba or conda on the PATH and run `sweep setup`.";
  return { backend: "wasm", detail, env: { SWEEP_NATIVE_MODULE: "" } };
}

/** The runtime that needs no installing, if there is one. */
function settledRuntime(): TensorRuntime | undefined {
  if (requestedBackend() === "wasm") return wasm("SWEEP_BACKEND asks for it");
  const packaged = packagedInstall();
  if (packaged) return native(packaged, `${NATIVE_PACKAGE} ${NATIVE_VERSION} with its own libtensorflow`);
  if (!existsSync(readyMark())) return undefined;
  return native(nativeInstallIn(buildFolder()), `libtensorflow ${libtensorflowVersion()} in ${buildFolder()}`);
}

export async function describeRuntime(): Promise<{
  backend: TensorRuntime["backend"] | "not installed yet";
  detail: string;
}> {
  const runtime = settledRuntime() ?? (findConda() ? undefined : wasm(NO_CONDA));
  if (runtime) return { backend: runtime.backend, detail: runtime.detail };
  return {
    backend: "not installed yet",
    detail: `The first trial, or \`sweep setup\`, builds it in ${buildFolder()}.`,
  };
}

async function install(notify: (message: string) => void): Promise<TensorRuntime> {
  if (!findConda()) throw new Error(NO_CONDA);
  return withLock(buildFolder(), async () => {
    if (!existsSync(readyMark())) {
      notify(
        `Installing libtensorflow ${libtensorflowVersion()} from conda-forge and ${NATIVE_PACKAGE} ${NATIVE_VERSION} ` +
          `from npm in ${buildFolder()}, and compiling the binding between them. This happens once.`,
      );
      await buildBinding(buildFolder());
      writeFileSync(readyMark(), "");
    }
    return settledRuntime() as TensorRuntime;
  });
}

async function provideKernels({ env }: TensorRuntime, notify: (message: string) => void): Promise<string | undefined> {
  if (process.env.SWEEP_KERNELS === "off") return undefined;
  try {
    const file = kernelsFile();
    if (!existsSync(file)) {
      const compiler = findCompiler(buildFolder());
      if (!compiler) throw new Error("none of g++, c++ and clang++ is on the PATH");
      notify(`Compiling the CPU kernels (${instructionSets()[0]}) as ${file}. This happens once.`);
      await buildKernels(compiler);
    }
    // A machine with a newer C library may have built it in a shared cache.
    await runProgram(process.execPath, ["-e", "require(process.argv[1])", file], {
      env: { ...process.env, ...env },
    }).catch(() => Promise.reject(new Error(`${file} does not load here. Remove it, and it is compiled again.`)));
    return file;
  } catch (error) {
    notify(`warning: a CPU trains at about half the speed without the compiled kernels: ${messageOf(error)}`);
    return undefined;
  }
}

let provided: Promise<TensorRuntime> | undefined;

/** Native TensorFlow where it can be had, else WASM with a warning. A process tries and warns once. */
export function provideRuntime(notify: (message: string) => void): Promise<TensorRuntime> {
  provided ??= (async () => {
    const runtime =
      settledRuntime() ??
      (await install(notify).catch((error: unknown) => {
        if (requestedBackend() !== "tensorflow") return wasm(messageOf(error));
        throw new InputError(`SWEEP_BACKEND asks for native TensorFlow, but ${messageOf(error)}`);
      }));
    if (runtime.backend === "tensorflow") return { ...runtime, kernels: await provideKernels(runtime, notify) };
    notify(`warning: ${runtime.detail}`);
    return runtime;
  })();
  return provided;
}

/** The whole environment of a process that computes with `threads` threads. */
export function computeEnvironment(runtime: TensorRuntime, threads: number): Record<string, string> {
  const lists = ["LD_PRELOAD", "LD_LIBRARY_PATH"]
    .filter((name) => runtime.env[name] && process.env[name])
    .map((name) => [name, `${runtime.env[name]}:${process.env[name]}`]);
  return {
    ...runtime.env,
    ...Object.fromEntries(lists),
    // The kernels use one thread, so a trial with more leaves them to TensorFlow.
    SWEEP_KERNELS_FILE: (threads === 1 && runtime.kernels) || "",
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: "1",
    OMP_NUM_THREADS: String(threads),
    TF_CPP_MIN_LOG_LEVEL: process.env.TF_CPP_MIN_LOG_LEVEL ?? "2",
    // Otherwise one trial takes all of a card's memory.
    TF_FORCE_GPU_ALLOW_GROWTH: "true",
    // glibc would hand each large tensor back to the system, and fault its pages in again for the next one.
    MALLOC_MMAP_THRESHOLD_: String(32 * 2 ** 20),
    MALLOC_TRIM_THRESHOLD_: String(512 * 2 ** 20),
  };
}
