// Finds out whether the `cuda` backend can run here, and installs NVRTC if only that is missing.
import { InputError, messageOf } from "../../support/errors.js";
import { type CudaFacts, surveyCuda } from "../../support/machine/nvidia-driver.js";
import { findConda } from "../../support/machine/programs.js";
import { installedNvrtc, installNvrtc } from "./cuda-nvrtc.js";

/**
 * Reasoned, not measured on a card: a step keeps the host busy for longer than the card, and processes take turns on a
 * card, so a few fill it and more only wait. Four fit in 4 GB. `npm run bench -- --gpu` measures the best number.
 */
export const TRIALS_PER_GPU = 4;

/** Whether `provideCuda` would solve the survey's problem by installing NVRTC. */
export function willInstallNvrtc({ needsNvrtc, nvrtc }: CudaFacts): boolean {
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
