// Eq. 7 with the two changes of §4 for spans that nobody annotated: the weight w and the soft target ρ. Or, in their
// place, the expected entity ratio (Effland and Collins 2021).
import type { Loss } from "../../../tensor/backend.js";
import { backend, type Tensor, tf } from "../../../tensor/tf.js";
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

/** How far the expected mentions a word may be from `entity_ratio` at no cost. It is Effland and Collins's γ. */
const RATIO_MARGIN = 0.05;

/**
 * The loss of a document's blocks of spans, given all its `logits`: the annotated mentions' cross-entropy, and a charge
 * on the expected number of mentions where that is outside the margin. No single span is taken for a negative.
 */
export function ratioLoss(
  logits: Float32Array,
  words: number,
  { entity_ratio, entity_ratio_weight }: Settings,
): (block: Tensor, labels: Int32Array) => Loss {
  const excess = logits.reduce((sum, logit) => sum + 1 / (1 + Math.exp(-logit)), 0) / words - entity_ratio;
  const slope = Math.abs(excess) > RATIO_MARGIN ? Math.sign(excess) * entity_ratio_weight : 0;
  const allowedPerSpan = ((entity_ratio + Math.sign(excess) * RATIO_MARGIN) * words) / logits.length;
  return (block, labels) => {
    const annotated = backend.binaryLoss(block, { labels, negativeTarget: 0, negativeWeight: 0, negativeFloor: 0 });
    const chances = tf.sigmoid(block);
    return {
      loss: tf.add(annotated.loss, tf.mul(tf.sub(tf.sum(chances), allowedPerSpan * block.size), slope)),
      gradient: tf.add(annotated.gradient, tf.mul(tf.mul(chances, tf.sub(1, chances)), slope)),
    };
  };
}
