// A card's self-check. A training step on it must give the loss and the gradients that the CPU gives, and so must each
// kernel, once for each card, driver and release.
import { existsSync, readFileSync } from "node:fs";
import { InputError, messageOf } from "../../support/errors.js";
import { writeFileAtomically } from "../../support/files/paths.js";
import { sha256 } from "../../support/hash.js";
import { cachePath } from "../../support/machine/cache.js";
import { runScript } from "../../support/machine/script.js";
import type { Backend } from "../../tensor/backend.js";
import { kernelSources } from "../../tensor/backends/cuda/card/machine-code.js";
import { computeEnvironment, provideRuntime, type TensorRuntime } from "../../tensor/install/runtime.js";

export interface Computed {
  what: string;
  /** Floats, in base64. */
  values: string;
  /** The files of the kernels that nothing before it had launched. */
  kernels: string[];
}

export interface Results {
  device: Backend["device"];
  computed: Computed[];
}

/** It has the driver's release. A runtime's detail has only the version of CUDA that the driver runs. */
const DRIVER_RELEASE = "/proc/driver/nvidia/version";

/** The first check on a machine also compiles the kernels. */
const TIME_LIMIT_MS = 300_000;

/** Rounding gives about 1e-6, and TensorFlow's TF32 or a relu on its edge up to 1e-3. A fault gives about 1. */
const TOLERANCE = 1e-2;

/** A gradient that is zero in exact arithmetic is nothing but rounding, and stays below this norm. */
const LEAST_NORM = 1e-4;

/** It needs no compiler, and shares no kernel with a card's backend. */
const REFERENCE: TensorRuntime = { backend: "wasm", detail: "", env: {} };

function computeOn(runtime: TensorRuntime, card: string, args: string[]): Promise<Results> {
  const env = { ...process.env, ...computeEnvironment(runtime, 1), CUDA_VISIBLE_DEVICES: card };
  return runScript("coreference/self-check/process.js", args, { env, timeoutMs: TIME_LIMIT_MS });
}

/** The file that says that these kernels passed on this card, with this driver and compiler. */
function receiptFor(uuid: string, { detail }: TensorRuntime): string {
  const driver = existsSync(DRIVER_RELEASE) ? readFileSync(DRIVER_RELEASE, "utf8") : "";
  return cachePath("kernels", "cuda", `passed-${sha256(JSON.stringify([uuid, detail, driver, kernelSources()]))}`);
}

function relativeDifference(...encoded: [found: string, expected: string]): number {
  const [found, expected] = encoded.map((text) => new Float32Array(new Uint8Array(Buffer.from(text, "base64")).buffer));
  const norm = (values: Float32Array): number => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return norm(expected.map((value, index) => value - found[index])) / Math.max(norm(expected), LEAST_NORM);
}

/** Gives the largest relative difference. It rejects, with the cause and the fix, unless the card is fit to train on. */
export async function checkCard(uuid: string, notify: (message: string) => void): Promise<number> {
  const runtime = await provideRuntime(notify, { gpu: true });
  const receipt = receiptFor(uuid, runtime);
  const args = runtime.backend === "cuda" && !existsSync(receipt) ? ["kernels"] : [];
  const onCard = computeOn(runtime, uuid, args).catch((error: unknown) => {
    if (error instanceof InputError) throw error;
    const cause = messageOf(error).match(/^(?:CardFault|\w*Error): (.*)/m)?.[1] ?? messageOf(error);
    throw new InputError(`One training step failed on the card. ${cause}`);
  });
  const [{ device, computed }, reference] = await Promise.all([onCard, computeOn(REFERENCE, "", args)]);
  if (device === "cpu") throw new InputError(wouldUseCpu(runtime.backend));
  let largest = 0;
  for (const [index, { what, values, kernels }] of computed.entries()) {
    const difference = relativeDifference(values, reference.computed[index].values);
    if (!(difference <= TOLERANCE)) {
      const files = [...new Set(kernels)].map((file) => `${file}.cu`).join(" or ");
      throw new InputError(
        `The card computes wrongly${files && ` in the kernel ${files}`}: ${what} differs from the CPU's by ${difference.toPrecision(2)} of its size. ` +
          "Look for errors in `nvidia-smi -q -d ECC`, and leave the card out of CUDA_VISIBLE_DEVICES. " +
          "If every card fails, use SWEEP_BACKEND=tensorflow or --device cpu.",
      );
    }
    largest = Math.max(largest, difference);
  }
  if (args.length > 0) writeFileAtomically(receipt, "");
  return largest;
}

export function wouldUseCpu(backend: string): string {
  return (
    `The ${backend} backend would train on the CPU and leave the card idle. ` +
    "Unset SWEEP_BACKEND to train on the card, or use --device cpu."
  );
}
