// The CUDA driver: the few functions that are used, what it says of the cards, and its errors in a user's words.
import { InputError, messageOf } from "../../../../support/errors.js";
import { type Functions, integerFrom, openLibrary, textFrom, wordFrom } from "./library.js";

const GRID = "unsigned int x, unsigned int y, unsigned int z";
const BLOCK = "unsigned int threads, unsigned int threadsY, unsigned int threadsZ, unsigned int sharedBytes";

/** A test compiles these, and the constants below, against NVIDIA's cuda.h. */
export const DRIVER_FUNCTIONS = {
  cuInit: "unsigned int flags",
  cuDriverGetVersion: "int *version",
  cuGetErrorName: "CUresult status, _Out_ const char **name",
  cuDeviceGetCount: "int *count",
  cuDeviceGet: "CUdevice *device, int ordinal",
  cuDeviceGetName: "char *name, int bytes, CUdevice device",
  cuDeviceGetUuid_v2: "CUuuid *uuid, CUdevice device",
  cuDeviceGetAttribute: "int *value, CUdevice_attribute attribute, CUdevice device",
  cuDeviceTotalMem_v2: "size_t *bytes, CUdevice device",
  cuDevicePrimaryCtxRetain: "CUcontext *context, CUdevice device",
  cuCtxSetCurrent: "CUcontext context",
  cuStreamCreate: "CUstream *stream, unsigned int flags",
  cuStreamSynchronize: "CUstream stream",
  cuEventCreate: "CUevent *event, unsigned int flags",
  cuEventRecord: "CUevent event, CUstream stream",
  cuEventSynchronize: "CUevent event",
  cuMemGetInfo_v2: "size_t *free, size_t *total",
  cuMemAlloc_v2: "CUdeviceptr *address, size_t bytes",
  cuMemFree_v2: "CUdeviceptr address",
  cuMemHostAlloc: "void **address, size_t bytes, unsigned int flags",
  cuMemcpyHtoDAsync_v2: "CUdeviceptr to, const void *from, size_t bytes, CUstream stream",
  cuMemcpyDtoHAsync_v2: "void *to, CUdeviceptr from, size_t bytes, CUstream stream",
  cuMemsetD32Async: "CUdeviceptr to, unsigned int bits, size_t count, CUstream stream",
  cuModuleLoadData: "CUmodule *module, const void *image",
  cuModuleGetFunction: "CUfunction *kernel, CUmodule module, const char *name",
  cuLaunchKernel: `CUfunction kernel, ${GRID}, ${BLOCK}, CUstream stream, void **parameters, void **extra`,
  cuLaunchCooperativeKernel: `CUfunction kernel, ${GRID}, ${BLOCK}, CUstream stream, void **parameters`,
};

export const CU = {
  CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: 16,
  CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: 20,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: 75,
  CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: 76,
  CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: 95,
  CU_COMPUTEMODE_EXCLUSIVE_PROCESS: 3,
  CU_STREAM_NON_BLOCKING: 1,
  CU_EVENT_DISABLE_TIMING: 2,
  CUDA_ERROR_OUT_OF_MEMORY: 2,
  CUDA_ERROR_STUB_LIBRARY: 34,
  CUDA_ERROR_DEVICE_UNAVAILABLE: 46,
  CUDA_ERROR_NO_DEVICE: 100,
  CUDA_ERROR_SYSTEM_NOT_READY: 802,
  CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: 803,
  CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: 804,
};

/** As the driver counts: 1000 × major + 10 × minor. */
const OLDEST_CUDA = 12_000;
const OLDEST_ARCHITECTURE = 60;

/** What the tests' stand-in for the driver calls its card. */
const EMULATOR_NAME = "Host emulator (no GPU)";

const USE_THE_CPU = "To train on the CPU instead, use --device cpu and unset SWEEP_BACKEND.";

export interface CardFacts {
  device: number;
  name: string;
  /** As `nvidia-smi -L` writes it. */
  uuid: string;
  /** Whether its compute mode lets only one process use it at a time. */
  exclusive: boolean;
  /** 90 for sm_90. */
  architecture: number;
  memoryBytes: number;
  processors: number;
  /** Whether all blocks of a launch can be made to run at once, so that they may wait for each other. */
  cooperates: boolean;
  emulated: boolean;
}

export function versionText(version: number): string {
  return `${Math.floor(version / 1000)}.${(version % 1000) / 10}`;
}

function explanation(status: number): string | undefined {
  const visible = process.env.CUDA_VISIBLE_DEVICES;
  switch (status) {
    case CU.CUDA_ERROR_NO_DEVICE:
      return visible === undefined
        ? `The NVIDIA driver finds no card. Check \`nvidia-smi\`, and start a container with --gpus. ${USE_THE_CPU}`
        : `The NVIDIA driver finds no card with CUDA_VISIBLE_DEVICES="${visible}". Name one that \`nvidia-smi -L\` lists. ${USE_THE_CPU}`;
    case CU.CUDA_ERROR_OUT_OF_MEMORY:
      return "The card is out of memory. Lower --trials-per-gpu, or end what else `nvidia-smi` shows on it.";
    case CU.CUDA_ERROR_STUB_LIBRARY:
      return "libcuda.so.1 is the CUDA toolkit's stub, and not the driver. Take its `stubs` folder off LD_LIBRARY_PATH.";
    case CU.CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "The card takes one process at a time, and has one. Use --trials-per-gpu 1, or set its compute mode to Default.";
    case CU.CUDA_ERROR_SYSTEM_NOT_READY:
      return "The NVIDIA driver is not ready. On a machine with NVSwitch, start the nvidia-fabricmanager service.";
    case CU.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CU.CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "libcuda.so.1 does not match the running NVIDIA driver. Restart the machine if the driver was updated, and take any `compat` folder off LD_LIBRARY_PATH.";
  }
}

function openDriver(): Functions<keyof typeof DRIVER_FUNCTIONS> {
  try {
    return openLibrary(process.env.SWEEP_CUDA_DRIVER || "libcuda.so.1", DRIVER_FUNCTIONS);
  } catch (error) {
    throw new InputError(
      `There is no card to train on: the NVIDIA driver does not load (${messageOf(error)}). Install the driver, ` +
        `or start the container with --gpus. ${USE_THE_CPU}`,
    );
  }
}

export class Driver {
  readonly api = openDriver();
  readonly version = integerFrom((version) => this.check(this.api.cuDriverGetVersion(version), "giving its version"));

  constructor() {
    if (this.version < OLDEST_CUDA) {
      throw new InputError(
        `The NVIDIA driver is too old: it runs CUDA ${versionText(this.version)}, and ${versionText(OLDEST_CUDA)} is ` +
          `needed. Install driver 525 or later. ${USE_THE_CPU}`,
      );
    }
    this.check(this.api.cuInit(0), "starting");
  }

  /** A kernel's own fault shows at some later call, so `doing` says only when it was noticed. */
  check(status: number, doing: string): void {
    if (status === 0) return;
    const explained = explanation(status);
    if (explained) throw new InputError(explained);
    const name: (string | null)[] = [null];
    this.api.cuGetErrorName(status, name);
    throw new CardFault(
      `The NVIDIA driver failed with ${name[0] ?? `error ${status}`} while ${doing}. \`sweep doctor\` checks the card.`,
    );
  }

  /** Those that `CUDA_VISIBLE_DEVICES` allows: at least one. */
  cards(): CardFacts[] {
    const count = integerFrom((count) => this.check(this.api.cuDeviceGetCount(count), "counting cards"));
    if (count === 0) this.check(CU.CUDA_ERROR_NO_DEVICE, "counting cards");
    return Array.from({ length: count }, (_, ordinal) => this.describe(ordinal));
  }

  private describe(ordinal: number): CardFacts {
    const { api } = this;
    const check = (status: number): void => this.check(status, "describing a card");
    const device = integerFrom((device) => check(api.cuDeviceGet(device, ordinal)));
    const attribute = (id: number): number =>
      integerFrom((value) => check(api.cuDeviceGetAttribute(value, id, device)));
    const name = textFrom(256, (name) => check(api.cuDeviceGetName(name, 256, device)));
    const uuid = Buffer.alloc(16);
    check(api.cuDeviceGetUuid_v2(uuid, device));
    const digits = uuid.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    return {
      device,
      name,
      uuid: `${name.includes(" MIG ") ? "MIG" : "GPU"}-${digits}`,
      exclusive: attribute(CU.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) === CU.CU_COMPUTEMODE_EXCLUSIVE_PROCESS,
      architecture:
        10 * attribute(CU.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
        attribute(CU.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      memoryBytes: wordFrom((bytes) => check(api.cuDeviceTotalMem_v2(bytes, device))),
      processors: attribute(CU.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      cooperates: attribute(CU.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) === 1,
      emulated: name === EMULATOR_NAME,
    };
  }
}

/** A failure of the card or the driver, which another attempt may not meet. */
export class CardFault extends Error {
  override readonly name = "CardFault";
}

export function requireRecentCard({ name, architecture }: CardFacts): void {
  if (architecture >= OLDEST_ARCHITECTURE) return;
  throw new InputError(
    `${name} is too old: it is sm_${architecture}, and sm_${OLDEST_ARCHITECTURE} (Pascal) is needed. ${USE_THE_CPU}`,
  );
}
