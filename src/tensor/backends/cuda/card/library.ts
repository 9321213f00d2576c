// Opens NVIDIA's libraries through koffi, whose binaries are prebuilt, so that a GPU machine needs no C++ compiler.
import koffi from "koffi";

/** Each gives a status, which is 0 for success. Handles and addresses are numbers; outputs are typed arrays. */
export type Functions<Name extends string> = Record<Name, (...args: unknown[]) => number>;

const RTLD_NOW = 2;

// A call runs on a stack of koffi's own, and NVRTC is a whole compiler.
koffi.config({ ...koffi.config(), sync_stack_size: 16 * 2 ** 20 });

/** NVIDIA's types, by the C type that they are passed as. */
export const ALIASES = {
  int: ["CUdevice", "CUdevice_attribute", "CUresult"],
  uintptr_t: ["CUcontext", "CUdeviceptr", "CUevent", "CUfunction", "CUmodule", "CUstream", "nvrtcProgram"],
};

for (const [type, names] of Object.entries(ALIASES)) for (const name of names) koffi.alias(name, type);
// Sixteen bytes, which are only ever passed by their address.
koffi.alias("CUuuid", "uint8_t");

/** `parameters` has each function's parameter list as its C header does. Throws if the library does not load. */
export function openLibrary<Name extends string>(path: string, parameters: Record<Name, string>): Functions<Name> {
  const library = koffi.load(path);
  // koffi closes its libraries when the process ends, while the driver's own threads are still running in it.
  koffi.load("libdl.so.2").func("void *dlopen(const char *path, int flags)")(path, RTLD_NOW);
  const bound = Object.entries(parameters).map(([name, list]) => [name, library.func(`int ${name}(${list})`)]);
  return Object.fromEntries(bound);
}

/** The handle, address or size that `call` writes. */
export function wordFrom(call: (output: BigUint64Array) => void): number {
  const output = new BigUint64Array(1);
  call(output);
  return Number(output[0]);
}

export function integerFrom(call: (output: Int32Array) => void): number {
  const output = new Int32Array(1);
  call(output);
  return output[0];
}

/** The C string that `call` writes into a buffer of `bytes`. */
export function textFrom(bytes: number, call: (output: Buffer) => void): string {
  const output = Buffer.alloc(bytes + 1);
  call(output);
  return output.toString("utf8", 0, output.indexOf(0));
}

/** Memory outside JavaScript's heap, which never moves. */
export function memoryAt(address: number, bytes: number): ArrayBuffer {
  return koffi.view(BigInt(address), bytes);
}

export function allocateFixed(bytes: number): number {
  return Number(koffi.alloc("uint8_t", bytes));
}
