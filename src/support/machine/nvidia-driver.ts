// What NVIDIA's driver says of this machine. It is asked in a process of its own: it takes a second to start, and a
// broken one may never answer.
import { existsSync } from "node:fs";
import { messageOf } from "../errors.js";
import { runScript } from "./script.js";

const SURVEY_LIMIT_MS = 60_000;

export interface CudaFacts {
  /** The newest CUDA that the driver runs. */
  driver?: string;
  cards: { name: string; uuid: string; exclusive: boolean; architecture: number }[];
  /** Whether the driver and a card are fit, so that all depends on NVRTC. */
  needsNvrtc?: boolean;
  nvrtc?: { path: string; version: string };
  /** Why the backend cannot run, and the fix. */
  problem?: string;
}

/** One of these is there wherever NVIDIA's driver is within reach. The second is WSL's. */
const SIGNS_OF_DRIVER = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"];

/** Without one, a survey would only cost time. */
export function hasDriver(): boolean {
  return Boolean(process.env.SWEEP_CUDA_DRIVER) || SIGNS_OF_DRIVER.some((path) => existsSync(path));
}

/** It installs nothing. */
export async function surveyCuda(env: NodeJS.ProcessEnv = process.env): Promise<CudaFacts> {
  try {
    return await runScript("tensor/backends/cuda/card/survey.js", [], { env, timeoutMs: SURVEY_LIMIT_MS });
  } catch (error) {
    const cause = messageOf(error).match(/^\w*Error\b.*/m)?.[0] ?? messageOf(error);
    return {
      cards: [],
      problem: `The NVIDIA driver could not be asked for its cards: ${cause}. Check \`nvidia-smi\`.`,
    };
  }
}
