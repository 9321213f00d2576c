// Eq. 7 with the two changes of §4 for spans that nobody annotated: the weight w and the soft target ρ.
import { floats, type Tensor, tf } from "../../../tensor/tf.js";
import type { Settings } from "../../settings.js";

export function entropy(distribution: number[]): number {
  return -distribution.reduce((sum, p) => sum + (p > 0 ? p * Math.log(p) : 0), 0);
}

/**
 * The summed loss of [spans, 1] logits, and its gradient. The target's entropy is taken off, which leaves the KL
 * divergence: learned task weights would read that floor as noise, and turn the mention task down.
 */
export function spanLoss(logits: Tensor, isGold: Uint8Array, { rho, w }: Settings): { loss: Tensor; gradient: Tensor } {
  const [targets, weights, floors] = [0, 1, 2].map(() => new Float32Array(isGold.length));
  const floor = entropy([rho, 1 - rho]);
  for (let index = 0; index < isGold.length; index++) {
    targets[index] = isGold[index] ? 1 : rho;
    weights[index] = isGold[index] ? 1 : w;
    floors[index] = isGold[index] ? 0 : floor;
  }
  const [target, weight] = [floats(targets, logits.shape), floats(weights, logits.shape)];
  const crossEntropy = tf.sub(tf.softplus(logits), tf.mul(target, logits));
  return {
    loss: tf.sum(tf.mul(weight, tf.sub(crossEntropy, floats(floors, logits.shape)))),
    gradient: tf.mul(weight, tf.sub(tf.sigmoid(logits), target)),
  };
}
