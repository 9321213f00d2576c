// Eq. 7 with the two changes of §4 for spans that nobody annotated: the weight w and the soft target ρ.
import type { Loss } from "../../../tensor/backend.js";
import { backend, type Tensor } from "../../../tensor/tf.js";
import type { Settings } from "../../settings.js";

export function entropy(distribution: number[]): number {
  return -distribution.reduce((sum, p) => sum + (p > 0 ? p * Math.log(p) : 0), 0);
}

/**
 * The summed loss of [spans, 1] logits, and its gradient. The target's entropy is taken off, which leaves the KL
 * divergence: learned task weights would read that floor as noise, and turn the mention task down.
 */
export function spanLoss(logits: Tensor, labels: Int32Array, { rho, w }: Settings): Loss {
  const negativeFloor = entropy([rho, 1 - rho]);
  return backend.binaryLoss(logits, { labels, negativeTarget: rho, negativeWeight: w, negativeFloor });
}
