// Finds the machine's cards.
import { InputError, messageOf } from "../src/support/errors.js";
import { findProgram, runProgram } from "../src/support/machine/programs.js";
import type { DeviceChoice } from "../src/task/task.js";

export interface Gpu {
  index: string;
  uuid: string;
  name: string;
}

/** The cards that `nvidia-smi` lists and `CUDA_VISIBLE_DEVICES` allows. */
export async function listGpus(): Promise<Gpu[]> {
  const program = findProgram("nvidia-smi");
  if (!program) return [];
  const table = await runProgram(program, ["--query-gpu=index,uuid,name", "--format=csv,noheader"]);
  const gpus = [...table.matchAll(/^\s*(\d+),\s*(GPU-[^,\s]+),?\s*?(.*)$/gm)].map(([, index, uuid, name]) => ({
    index,
    uuid,
    name: name.trim(),
  }));
  const visible = process.env.CUDA_VISIBLE_DEVICES?.split(",").map((entry) => entry.trim());
  const isVisible = ({ index, uuid }: Gpu): boolean =>
    !visible || visible.some((entry) => entry === index || (entry.startsWith("GPU-") && uuid.startsWith(entry)));
  return gpus.filter(isVisible);
}

/** The cards that a worker uses under `--device`. */
export async function chooseGpus(device: DeviceChoice, notify: (message: string) => void): Promise<Gpu[]> {
  if (device === "cpu") return [];
  let cause = "nvidia-smi is not on the PATH, lists no card, or CUDA_VISIBLE_DEVICES hides them all";
  const gpus = await listGpus().catch((error) => {
    cause = messageOf(error);
    if (device === "auto") notify(`warning: trials will use the CPU, because ${cause}`);
    return [];
  });
  if (device === "gpu" && gpus.length === 0) {
    throw new InputError(`--device gpu found no GPU: ${cause}. Mend that, or use --device cpu.`);
  }
  return gpus;
}
