// The checks of what the built-in task would train on.
import { type Gpu, listGpus } from "../../../workers/gpus.js";
import { checkCard } from "../../coreference/self-check/check.js";
import { messageOf } from "../../support/errors.js";
import { surveyCuda } from "../../support/machine/nvidia-driver.js";
import { willInstallNvrtc } from "../../tensor/install/cuda.js";
import { describeRuntime, requestedBackend } from "../../tensor/install/runtime.js";
import { installedTensorflow } from "../../tensor/install/tensorflow.js";
import { type Check, type Finding, ok, warning } from "./finding.js";

const oneLine = (error: unknown): string => messageOf(error).replace(/\s+/g, " ");

export async function runtime(): Promise<Finding> {
  const { backend, detail } = await describeRuntime();
  return backend === "wasm" ? warning(detail) : ok(`the ${backend} backend: ${detail}`);
}

/** Commands need neither of these, so a lack is an error only where SWEEP_BACKEND asks for `cuda`. */
async function driverAndNvrtc(): Promise<Check[]> {
  const survey = await surveyCuda();
  const { driver, cards, needsNvrtc, nvrtc, problem } = survey;
  const lack: Finding = {
    status: requestedBackend() ? "error" : "warning",
    detail: `the built-in task cannot train on a card. ${oneLine(problem)}`,
  };
  if (!needsNvrtc) return [{ name: "driver", ...lack }];
  const kinds = new Set(cards.map(({ name, architecture }) => `${name} (sm_${architecture})`));
  const missing = willInstallNvrtc(survey)
    ? warning("none yet. `sweep setup`, or the first worker, installs it.")
    : lack;
  return [
    { name: "driver", ...ok(`runs CUDA ${driver} on ${[...kinds].join(", ")}`) },
    { name: "nvrtc", ...(nvrtc ? ok(`version ${nvrtc.version} at ${nvrtc.path}`) : missing) },
  ];
}

async function selfCheck({ uuid }: Gpu): Promise<Check> {
  try {
    const difference = (await checkCard(uuid, () => {})).toExponential(0);
    return { name: "self-check", ...ok(`${uuid} gives the CPU's loss and gradients, to within ${difference}`) };
  } catch (error) {
    return { name: "self-check", status: "error", detail: `${uuid} takes no built-in trial. ${oneLine(error)}` };
  }
}

export async function gpus(): Promise<Finding | Check[]> {
  let cards: Gpu[];
  try {
    cards = await listGpus();
  } catch (error) {
    return warning(`trials will use the CPU until this is fixed: ${oneLine(error)}`);
  }
  const none = "none that this machine has and CUDA_VISIBLE_DEVICES allows, so trials use the CPU";
  const checks: Check[] = [
    { name: "gpu", ...ok(cards.map(({ uuid, name }) => `${name} (${uuid})`).join(", ") || none) },
  ];
  const backend = requestedBackend() ?? (cards.length > 0 ? "cuda" : "cpu");
  if (backend === "cuda") checks.push(...(await driverAndNvrtc()));
  const isInstalled =
    backend === "tensorflow" ? await installedTensorflow(true) : checks.every(({ status }) => status === "ok");
  return isInstalled ? [...checks, ...(await Promise.all(cards.map(selfCheck)))] : checks;
}
