// NVRTC, NVIDIA's compiler as a library: finds one that suits the driver and the card, and makes machine code with it.
import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { InputError, messageOf } from "../../../../support/errors.js";
import { installedNvrtc } from "../../../install/cuda-nvrtc.js";
import { versionText } from "./driver.js";
import { type Functions, integerFrom, openLibrary, textFrom, wordFrom } from "./library.js";

/** A test compiles these against NVIDIA's nvrtc.h. */
export const NVRTC_FUNCTIONS = {
  nvrtcVersion: "int *major, int *minor",
  nvrtcGetNumSupportedArchs: "int *count",
  nvrtcGetSupportedArchs: "int *architectures",
  nvrtcCreateProgram:
    "nvrtcProgram *program, const char *source, const char *name, int count, " +
    "const char *const *headers, const char *const *names",
  nvrtcCompileProgram: "nvrtcProgram program, int count, const char *const *options",
  nvrtcGetProgramLogSize: "nvrtcProgram program, size_t *bytes",
  nvrtcGetProgramLog: "nvrtcProgram program, char *log",
  nvrtcGetCUBINSize: "nvrtcProgram program, size_t *bytes",
  nvrtcGetCUBIN: "nvrtcProgram program, char *code",
  nvrtcDestroyProgram: "nvrtcProgram *program",
};

/** What NVRTC must suit: the driver's CUDA version, and the card's architecture. */
export interface Target {
  driver: number;
  architecture: number;
}

export interface Program {
  name: string;
  source: string;
  headers: Record<string, string>;
  options: string[];
}

export class Nvrtc {
  readonly version: number;
  private readonly architectures: number[];
  private readonly api: Functions<keyof typeof NVRTC_FUNCTIONS>;

  constructor(readonly path: string) {
    this.api = openLibrary(path, NVRTC_FUNCTIONS);
    const [major, minor] = [new Int32Array(1), new Int32Array(1)];
    this.api.nvrtcVersion(major, minor);
    this.version = 1000 * major[0] + 10 * minor[0];
    const architectures = new Int32Array(integerFrom(this.api.nvrtcGetNumSupportedArchs));
    this.api.nvrtcGetSupportedArchs(architectures);
    this.architectures = [...architectures.sort()];
    // NVRTC asks for this second library by name alone, which fails in a folder that the loader does not search.
    const builtins = join(dirname(path), `libnvrtc-builtins.so.${versionText(this.version)}`);
    if (isAbsolute(path) && existsSync(builtins)) openLibrary(builtins, {});
  }

  /** The architecture to compile for. Machine code also runs on the later cards of its generation. */
  architectureFor(card: number): number | undefined {
    return this.architectures.findLast((known) => known <= card && Math.floor(known / 10) === Math.floor(card / 10));
  }

  compile({ name, source, headers, options }: Program): { code: Buffer; log: string } {
    const { api } = this;
    const check = (status: number, log = ""): void => {
      if (status !== 0) throw new Error(`${this.path} failed on ${name} with error ${status}.\n${log}`.trim());
    };
    const names = Object.keys(headers);
    const program = wordFrom((made) =>
      check(api.nvrtcCreateProgram(made, source, name, names.length, Object.values(headers), names)),
    );
    try {
      const status = api.nvrtcCompileProgram(program, options.length, options);
      const logBytes = wordFrom((bytes) => check(api.nvrtcGetProgramLogSize(program, bytes)));
      const log = textFrom(logBytes, (text) => check(api.nvrtcGetProgramLog(program, text)));
      check(status, log);
      const code = Buffer.alloc(wordFrom((bytes) => check(api.nvrtcGetCUBINSize(program, bytes))));
      check(api.nvrtcGetCUBIN(program, code));
      return { code, log };
    } finally {
      api.nvrtcDestroyProgram(BigUint64Array.of(BigInt(program)));
    }
  }
}

/** Best first. A bare name is left to the loader. */
function candidates(): string[] {
  const { SWEEP_NVRTC, CUDA_HOME, CUDA_PATH } = process.env;
  if (SWEEP_NVRTC) return [resolve(SWEEP_NVRTC)];
  const names = ["libnvrtc.so.12", "libnvrtc.so.13"];
  const toolkits = [CUDA_HOME, CUDA_PATH, "/usr/local/cuda"].filter((root) => root !== undefined);
  const files = [installedNvrtc(), ...toolkits.flatMap((root) => names.map((name) => resolve(root, "lib64", name)))];
  return [...files.filter((file) => file !== undefined).filter(existsSync), ...names];
}

/** A driver runs the machine code of any NVRTC of its own major version or an older one. */
function objection(nvrtc: Nvrtc, { driver, architecture }: Target): string | undefined {
  const found = `${nvrtc.path} is NVRTC ${versionText(nvrtc.version)}`;
  if (Math.floor(nvrtc.version / 1000) > Math.floor(driver / 1000)) {
    return `${found}, which is too new for a driver that runs CUDA ${versionText(driver)}`;
  }
  return nvrtc.architectureFor(architecture) ? undefined : `${found}, which cannot compile for sm_${architecture}`;
}

export function findNvrtc(target: Target): Nvrtc {
  const objections: string[] = [];
  for (const path of candidates()) {
    try {
      const nvrtc = new Nvrtc(path);
      const reason = objection(nvrtc, target);
      if (!reason) return nvrtc;
      objections.push(reason);
    } catch (error) {
      if (isAbsolute(path)) objections.push(`${path} does not load (${messageOf(error)})`);
    }
  }
  let fix = "Put micromamba, mamba or conda on the PATH and run `sweep setup`, or set SWEEP_NVRTC to a libnvrtc.so.";
  if (installedNvrtc()) fix = "Set SWEEP_NVRTC to the libnvrtc.so of a CUDA toolkit that knows this card.";
  if (process.env.SWEEP_NVRTC) fix = "Correct SWEEP_NVRTC, or unset it.";
  throw new InputError(
    `NVRTC is needed to compile the kernels for the card, but ${objections.join("; ") || "none is installed"}. ${fix}`,
  );
}
