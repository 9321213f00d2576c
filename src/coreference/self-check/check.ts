// A card's self-check: one training step on it must give the loss and the gradients that the CPU gives.
import { InputError, messageOf } from "../../support/errors.js";
import { runScript } from "../../support/machine/script.js";
import type { Backend } from "../../tensor/backend.js";
import { computeEnvironment, provideRuntime, type TensorRuntime } from "../../tensor/install/runtime.js";

/** Arrays of floats in base64, by what they are. */
export type Computed = Record<string, string>;

export interface Steps {
  device: Backend["device"];
  computed: Computed;
}

/** The first check on a machine also compiles the kernels. */
const TIME_LIMIT_MS = 300_000;

/** Rounding gives about 1e-6, and TensorFlow's TF32 or a relu on its edge up to 1e-3. A fault gives about 1. */
const TOLERANCE = 1e-2;

/** A gradient that is zero in exact arithmetic is nothing but rounding, and stays below this norm. */
const LEAST_NORM = 1e-4;

/** It needs no compiler, and shares no kernel with a card's backend. */
const REFERENCE: TensorRuntime = { backend: "wasm", detail: "", env: {} };

function stepsOn(runtime: TensorRuntime, card: string): Promise<Steps> {
  const env = { ...process.env, ...computeEnvironment(runtime, 1), CUDA_VISIBLE_DEVICES: card };
  return runScript("coreference/self-check/process.js", [], { env, timeoutMs: TIME_LIMIT_MS });
}

function relativeDifference(...encoded: [found: string, expected: string]): number {
  const [found, expected] = encoded.map((text) => new Float32Array(new Uint8Array(Buffer.from(text, "base64")).buffer));
  const norm = (values: Float32Array): number => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  return norm(expected.map((value, index) => value - found[index])) / Math.max(norm(expected), LEAST_NORM);
}

/** Gives the largest relative difference. It rejects, with the cause and the fix, unless the card is fit to train on. */
export async function checkCard(uuid: string, notify: (message: string) => void): Promise<number> {
  const runtime = await provideRuntime(notify, { gpu: true });
  const onCard = stepsOn(runtime, uuid).catch((error: unknown) => {
    if (error instanceof InputError) throw error;
    const cause = messageOf(error).match(/^(?:CardFault|\w*Error): (.*)/m)?.[1] ?? messageOf(error);
    throw new InputError(`One training step failed on the card. ${cause}`);
  });
  const [{ device, computed }, reference] = await Promise.all([onCard, stepsOn(REFERENCE, "")]);
  if (device === "cpu") throw new InputError(wouldUseCpu(runtime.backend));
  let largest = 0;
  for (const [what, expected] of Object.entries(reference.computed)) {
    const difference = relativeDifference(computed[what] ?? "", expected);
    if (!(difference <= TOLERANCE)) {
      throw new InputError(
        `The card computes wrongly: ${what} differs from the CPU's by ${difference.toPrecision(2)} of its size. ` +
          "Look for errors in `nvidia-smi -q -d ECC`, and leave the card out of CUDA_VISIBLE_DEVICES. " +
          "If every card fails, use SWEEP_BACKEND=tensorflow or --device cpu.",
      );
    }
    largest = Math.max(largest, difference);
  }
  return largest;
}

export function wouldUseCpu(backend: string): string {
  return (
    `The ${backend} backend would train on the CPU and leave the card idle. ` +
    "Unset SWEEP_BACKEND to train on the card, or use --device cpu."
  );
}
