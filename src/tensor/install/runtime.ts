// Chooses the backend that a process computes on, installs it if need be, and gives the environment that starts it.
// It loads none of it.

import { InputError, messageOf } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { BACKEND_NAMES, type BackendName } from "../backend.js";
import { describeKernels, provideKernels } from "./cpu.js";
import { provideCuda } from "./cuda.js";
import { describeTensorflow, provideTensorflow } from "./tensorflow.js";

type Notify = (message: string) => void;

interface Installed {
  detail: string;
  /** What a process needs in its environment to load it. */
  env: Record<string, string>;
}

export interface TensorRuntime extends Installed {
  backend: BackendName;
}

/** Each rejects with the reason why its backend cannot be had. */
const PROVIDERS: Record<BackendName, (notify: Notify, gpu: boolean) => Promise<Installed>> = {
  cpu: provideKernels,
  cuda: provideCuda,
  tensorflow: provideTensorflow,
  wasm: async () => ({ detail: wasmWarning("SWEEP_BACKEND asks for it"), env: {} }),
};

function wasmWarning(reason: string): string {
  return (
    `Training on the WASM backend, which is about 20 times slower than the compiled one and uses no GPU: ${reason}. ` +
    "For the compiled one, put a C++ compiler (g++ or clang++) on the PATH and run `sweep setup`."
  );
}

export function requestedBackend(): BackendName | undefined {
  const name = process.env.SWEEP_BACKEND;
  if (!name || BACKEND_NAMES.includes(name as BackendName)) return (name || undefined) as BackendName | undefined;
  throw new InputError(`SWEEP_BACKEND is "${name}". Set it to one of ${BACKEND_NAMES.join(", ")}, or unset it.`);
}

const provided = new Map<string, Promise<TensorRuntime>>();

/** A process installs and warns once. It tries again after a failure, which the user may have fixed. */
function once(key: string, provide: () => Promise<TensorRuntime>): Promise<TensorRuntime> {
  const runtime = provided.get(key) ?? provide();
  provided.set(key, runtime);
  runtime.catch(() => provided.delete(key));
  return runtime;
}

/** The `cpu` backend, or `wasm` with a warning where that cannot be compiled. */
export function provideCpuRuntime(notify: Notify): Promise<TensorRuntime> {
  return once("any CPU", async () => {
    try {
      return { backend: "cpu", ...(await provideKernels(notify)) };
    } catch (error) {
      const detail = wasmWarning(messageOf(error));
      notify(warning(detail));
      return { backend: "wasm", detail, env: {} };
    }
  });
}

/** The backend that SWEEP_BACKEND names, or else `cuda` for work on a card and the best for the CPU otherwise. */
export async function provideRuntime(notify: Notify, { gpu = false } = {}): Promise<TensorRuntime> {
  const backend = requestedBackend() ?? (gpu ? "cuda" : undefined);
  if (!backend) return provideCpuRuntime(notify);
  return once(`${backend} ${gpu}`, async () => {
    const installed = await PROVIDERS[backend](notify, gpu).catch((error: unknown) => {
      throw error instanceof InputError
        ? error
        : new InputError(`The ${backend} backend cannot be used: ${messageOf(error)}`);
    });
    if (backend === "wasm") notify(warning(installed.detail));
    return { backend, ...installed };
  });
}

/** What a trial without a card would train on. It installs nothing. */
export async function describeRuntime(): Promise<{ backend: BackendName; detail: string }> {
  const requested = requestedBackend();
  if (requested === "cuda")
    return { backend: requested, detail: "SWEEP_BACKEND asks for it, so every trial needs a card" };
  if (requested === "wasm") return { backend: requested, detail: wasmWarning("SWEEP_BACKEND asks for it") };
  const backend = requested ?? "cpu";
  try {
    return { backend, detail: await (backend === "cpu" ? describeKernels() : describeTensorflow()) };
  } catch (error) {
    if (requested) throw new InputError(`The ${backend} backend cannot be used: ${messageOf(error)}`);
    return { backend: "wasm", detail: wasmWarning(messageOf(error)) };
  }
}

/** What to lay over the environment of a process that computes with `threads` threads. */
export function computeEnvironment(runtime: TensorRuntime, threads: number): Record<string, string> {
  const lists = ["LD_PRELOAD", "LD_LIBRARY_PATH"]
    .filter((name) => runtime.env[name] && process.env[name])
    .map((name) => [name, `${runtime.env[name]}:${process.env[name]}`]);
  return {
    SWEEP_BACKEND: runtime.backend,
    SWEEP_NATIVE_MODULE: "",
    ...runtime.env,
    ...Object.fromEntries(lists),
    SWEEP_KERNEL_THREADS: String(threads),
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
