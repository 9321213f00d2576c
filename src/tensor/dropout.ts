import { Random } from "../support/random.js";
import { floats, type Tensor, tf } from "./tf.js";

export type Dropout = (input: Tensor, rate: number) => Tensor;

export const noDropout: Dropout = (input) => input;

const POOL_SIZE = 2 ** 21;

/**
 * Each mask is a stretch, at a random offset, of a long run of draws that is made once. That costs a copy where fresh
 * draws cost a hundred times as much, and gives the same masks on every backend.
 */
export class DropoutMasks {
  private readonly pools = new Map<number, Tensor>();

  constructor(private readonly seed: number) {}

  /** Dropout whose masks follow from the seed and from `random` alone. */
  drawnWith(random: Random): Dropout {
    return (input, rate) => {
      if (rate === 0) return input;
      const stretches: Tensor[] = [];
      for (let missing = input.size; missing > 0; missing -= POOL_SIZE / 2) {
        const length = Math.min(missing, POOL_SIZE / 2);
        stretches.push(tf.slice(this.pool(rate), random.below(POOL_SIZE - length), length));
      }
      return tf.mul(input, tf.reshape(stretches.length > 1 ? tf.concat(stretches) : stretches[0], input.shape));
    };
  }

  dispose(): void {
    tf.dispose([...this.pools.values()]);
  }

  private pool(rate: number): Tensor {
    let pool = this.pools.get(rate);
    if (!pool) {
      const random = new Random(this.seed, "dropout", rate);
      const draws = new Float32Array(POOL_SIZE);
      for (let index = 0; index < POOL_SIZE; index++) draws[index] = random.uniform() < rate ? 0 : 1 / (1 - rate);
      pool = tf.keep(floats(draws));
      this.pools.set(rate, pool);
    }
    return pool;
  }
}
