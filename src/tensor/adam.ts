// Adam (Kingma and Ba, 2015) with gradient clipping, on all weights as one vector: a dozen ops whatever the model.
import type { Parameters } from "./parameters.js";
import { floats, type Tensor, tf, valuesOf } from "./tf.js";

const [BETA1, BETA2, EPSILON] = [0.9, 0.999, 1e-8];

export interface AdamState {
  steps: number;
  mean: Float32Array;
  square: Float32Array;
}

export class Adam {
  steps: number;
  // Both moments are kept without their factor 1 − β, which goes into the step size.
  private mean: Tensor;
  private square: Tensor;

  constructor(
    private readonly parameters: Parameters,
    private readonly clipNorm: number,
    state?: AdamState,
  ) {
    const size = parameters.all.reduce((sum, { value }) => sum + value.size, 0);
    this.steps = state?.steps ?? 0;
    this.mean = floats(state?.mean ?? new Float32Array(size));
    this.square = floats(state?.square ?? new Float32Array(size));
  }

  /** Takes one step down `loss`, and gives its value before the step. */
  minimise(loss: () => Tensor, learningRate: number): number {
    return tf.tidy(() => {
      const { loss: value, gradient } = this.parameters.differentiate(loss);
      const norm = tf.sqrt(tf.sum(tf.square(gradient)));
      const clipped = tf.mul(gradient, tf.div(this.clipNorm, tf.maximum(norm, this.clipNorm)));
      const mean = tf.keep(tf.add(tf.mul(this.mean, BETA1), clipped));
      const square = tf.keep(tf.add(tf.mul(this.square, BETA2), tf.square(clipped)));
      this.dispose();
      [this.mean, this.square] = [mean, square];

      this.steps++;
      const meanScale = (1 - BETA1) / (1 - BETA1 ** this.steps);
      const rootScale = Math.sqrt((1 - BETA2) / (1 - BETA2 ** this.steps));
      const direction = tf.div(mean, tf.add(tf.sqrt(square), EPSILON / rootScale));
      this.parameters.assign(tf.sub(this.parameters.flat(), tf.mul(direction, (learningRate * meanScale) / rootScale)));
      return valuesOf(value)[0];
    });
  }

  export(): AdamState {
    return { steps: this.steps, mean: valuesOf(this.mean), square: valuesOf(this.square) };
  }

  dispose(): void {
    tf.dispose([this.mean, this.square]);
  }
}
