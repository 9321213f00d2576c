// Adam (Kingma and Ba, 2015) with gradient clipping, on all weights as one vector: a dozen ops whatever the model.
import { compiled } from "./backends/cpu/compiled.js";
import { inStepMemory } from "./backends/cpu/step-memory.js";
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
    this.mean = floats(state?.mean.slice() ?? new Float32Array(size));
    this.square = floats(state?.square.slice() ?? new Float32Array(size));
  }

  /** Takes one step down `loss`, and gives its value before the step. */
  minimise(loss: () => Tensor, learningRate: number): number {
    const step = (): number => {
      const { loss: value, gradient } = this.parameters.differentiate(loss);
      this.steps++;
      const meanScale = (1 - BETA1) / (1 - BETA1 ** this.steps);
      const rootScale = Math.sqrt((1 - BETA2) / (1 - BETA2 ** this.steps));
      const [stepSize, epsilon] = [(learningRate * meanScale) / rootScale, EPSILON / rootScale];
      this.parameters.assign(this.stepped(this.parameters.flat(), gradient, stepSize, epsilon));
      return valuesOf(value)[0];
    };
    return inStepMemory(() => tf.tidy(step));
  }

  private stepped(weights: Tensor, gradient: Tensor, stepSize: number, epsilon: number): Tensor {
    const { clipNorm } = this;
    if (compiled) {
      // No op ever has these two tensors, so their values are their own and not copies.
      const moments = { mean: valuesOf(this.mean), square: valuesOf(this.square), beta1: BETA1, beta2: BETA2 };
      // The new weights outlive the step's memory.
      const next = valuesOf(weights).slice();
      compiled.adamStep({ ...moments, weights: next, gradient: valuesOf(gradient), stepSize, epsilon, clipNorm });
      return floats(next);
    }
    const norm = tf.sqrt(tf.sum(tf.square(gradient)));
    const clipped = tf.mul(gradient, tf.div(clipNorm, tf.maximum(norm, clipNorm)));
    const mean = tf.keep(tf.add(tf.mul(this.mean, BETA1), clipped));
    const square = tf.keep(tf.add(tf.mul(this.square, BETA2), tf.square(clipped)));
    this.dispose();
    [this.mean, this.square] = [mean, square];
    return tf.sub(weights, tf.mul(tf.div(mean, tf.add(tf.sqrt(square), epsilon)), stepSize));
  }

  export(): AdamState {
    return { steps: this.steps, mean: valuesOf(this.mean).slice(), square: valuesOf(this.square).slice() };
  }

  dispose(): void {
    tf.dispose([this.mean, this.square]);
  }
}
