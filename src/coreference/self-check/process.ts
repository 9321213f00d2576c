// The entry of a process that computes the self-check's cases on the backend that its environment names. With the
// argument "kernels", the cases of each kernel come before the models' steps.
import { backend, type Tensor, tf, valuesOf } from "../../tensor/tf.js";
import type { Computed, Results } from "./check.js";
import { KERNEL_CASES } from "./kernel-cases.js";
import { stepWithModels } from "./model-cases.js";

/** A larger result is folded onto so many sums. It is a prime, so that no tile of a kernel lines up with it. */
const MOST_VALUES = 4093;

const computed: Computed[] = [];

function record(what: string, result: Tensor, kernels: string[] = []): void {
  const [all, values] = [valuesOf(result), new Array(Math.min(result.size, MOST_VALUES)).fill(0)];
  for (let at = 0; at < all.length; at++) values[at % MOST_VALUES] += all[at];
  computed.push({ what, values: Buffer.from(Float32Array.from(values).buffer).toString("base64"), kernels });
}

for (const [what, compute] of process.argv[2] === "kernels" ? Object.entries(KERNEL_CASES) : []) {
  const before = backend.kernelsUsed?.().length;
  tf.tidy(() => {
    for (const result of compute()) record(what, result, backend.kernelsUsed?.().slice(before));
  });
}
stepWithModels(record);
console.log(JSON.stringify({ device: backend.device, computed } satisfies Results));
