// Finds out whether the `cuda` backend can run here, and installs NVRTC if only that is missing.
// The driver is asked in a process of its own: it takes a second to start, and a broken one may never answer.
import { existsSync } from "node:fs";
import { InputError, messageOf } from "../../support/errors.js";
import { findConda } from "../../support/machine/programs.js";
import { runScript } from "../../support/machine/script.js";
import { installedNvrtc, installNvrtc } from "./cuda-nvrtc.js";

/**
 * Reasoned, not measured on a card: a step keeps the host busy for longer than the card, and processes take turns on a
 * card, so a few fill it and more only wait. Four fit in 4 GB. `node bench/training.mjs --gpu` measures the best number.
 */
export const TRIALS_PER_GPU = 4;

const SURVEY_LIMIT_MS = 60_000;

export interface Survey {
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
export async function surveyCuda(env: NodeJS.ProcessEnv = process.env): Promise<Survey> {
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

/** Whether `provideCuda` would solve the survey's problem by installing NVRTC. */
export function willInstallNvrtc({ needsNvrtc, nvrtc }: Survey): boolean {
  return Boolean(needsNvrtc && !nvrtc && !process.env.SWEEP_NVRTC && !installedNvrtc() && findConda());
}

/** A trial's process finds the driver and NVRTC as the survey did, so it needs nothing in its environment. */
export async function provideCuda(
  notify: (message: string) => void,
): Promise<{ detail: string; env: Record<string, string> }> {
  let survey = await surveyCuda();
  if (willInstallNvrtc(survey)) {
    await installNvrtc(notify).catch((error: unknown) => {
      throw new InputError(
        `NVRTC did not install: ${messageOf(error)}\nRun \`sweep setup\` again, or set SWEEP_NVRTC.`,
      );
    });
    survey = await surveyCuda();
  }
  const { driver, cards, nvrtc, problem } = survey;
  if (!nvrtc) throw new InputError(problem as string);
  const names = [...new Set(cards.map(({ name }) => name))].join(", ");
  return { detail: `${names}, with a driver for CUDA ${driver} and NVRTC ${nvrtc.version} (${nvrtc.path})`, env: {} };
}
