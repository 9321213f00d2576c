// The checks of what the built-in task would train on.
import { listGpus } from "../../../workers/gpus.js";
import { messageOf } from "../../support/errors.js";
import { describeRuntime } from "../../tensor/install/runtime.js";
import { type Finding, ok, warning } from "./finding.js";

export async function runtime(): Promise<Finding> {
  const { backend, detail } = await describeRuntime();
  return backend === "wasm" ? warning(detail) : ok(`the ${backend} backend: ${detail}`);
}

export async function gpus(): Promise<Finding> {
  try {
    const cards = (await listGpus()).map(({ uuid, name }) => `${name} (${uuid})`);
    return ok(cards.join(", ") || "none that nvidia-smi lists and CUDA_VISIBLE_DEVICES allows, so trials use the CPU");
  } catch (error) {
    return warning(`trials will use the CPU until the driver is mended: ${messageOf(error).replace(/\s+/g, " ")}`);
  }
}
