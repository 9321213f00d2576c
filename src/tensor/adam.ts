// Adam (Kingma and Ba, 2015) with gradient clipping and decoupled weight decay, as one op over all weights.
import type { AdamMoments } from "./backend.js";
import type { Parameters } from "./parameters.js";
import { backend, floats, type Tensor, tf, valuesOf } from "./tf.js";

const [BETA1, BETA2, EPSILON] = [0.9, 0.999, 1e-8];

export interface AdamState {
  steps: number;
  mean: Float32Array;
  square: Float32Array;
}

export class Adam {
  steps: number;
  // Both are kept without their factor 1 − β, which goes into the step size.
  private moments: AdamMoments;

  constructor(
    private readonly parameters: Parameters,
    private readonly clipNorm: number,
    state?: AdamState,
    private readonly weightDecay = 0,
  ) {
    const size = parameters.all.reduce((sum, { value }) => sum + value.size, 0);
    this.steps = state?.steps ?? 0;
    this.moments = {
      mean: floats(state?.mean ?? new Float32Array(size)),
      square: floats(state?.square ?? new Float32Array(size)),
    };
  }

  /** Takes one step down `loss`, and gives its value before the step. */
  minimise(loss: () => Tensor, learningRate: number): number {
    return tf.tidy(() => {
      // A card is still going backwards when the loss arrives, while the host goes on to the next document.
      let read: (() => number) | undefined;
      const { loss: value, gradients } = this.parameters.gradients(() => {
        const value = loss();
        read = backend.startReading?.(value);
        return value;
      });
      this.step(gradients, learningRate);
      return read?.() ?? valuesOf(value)[0];
    });
  }

  /** `gradients` has one for each parameter that the loss used. */
  step(gradients: (Tensor | undefined)[], learningRate: number): void {
    this.steps++;
    const meanScale = (1 - BETA1) / (1 - BETA1 ** this.steps);
    const rootScale = Math.sqrt((1 - BETA2) / (1 - BETA2 ** this.steps));
    const { weights, mean, square } = backend.adamStep({
      ...this.moments,
      weights: this.parameters.all.map(({ value }) => value),
      gradients,
      stepSizes: this.parameters.all.map(({ rateFactor }) => (rateFactor * learningRate * meanScale) / rootScale),
      // Biases and gains are not decayed.
      decays: this.parameters.all.map(({ rateFactor, shape }) =>
        shape.length > 1 ? rateFactor * learningRate * this.weightDecay : 0,
      ),
      beta1: BETA1,
      beta2: BETA2,
      epsilon: EPSILON / rootScale,
      clipNorm: this.clipNorm,
    });
    this.parameters.replace(weights);
    if (mean !== this.moments.mean) this.dispose();
    this.moments = { mean: tf.keep(mean), square: tf.keep(square) };
  }

  export(): AdamState {
    return { steps: this.steps, mean: valuesOf(this.moments.mean), square: valuesOf(this.moments.square) };
  }

  dispose(): void {
    tf.dispose([this.moments.mean, this.moments.square]);
  }
}
