// The layers that turn a span's or a pair's first pre-activation z into a score: V · relu(W · relu(z) + b) + c (Eq. 8).
import { product, sumOfRows, throughRelu } from "../../../tensor/kernels.js";
import { customOp } from "../../../tensor/ops.js";
import type { Parameter, Parameters } from "../../../tensor/parameters.js";
import { type Tensor, tf } from "../../../tensor/tf.js";

export class ScoringHead {
  private readonly parameters: Parameter[];

  constructor(parameters: Parameters, name: string, size: number, startingScore: number) {
    this.parameters = [
      parameters.matrix(`${name}/hidden`, size, size),
      parameters.add(`${name}/hidden_bias`, [size], 0),
      parameters.matrix(`${name}/output`, size, 1),
      parameters.add(`${name}/output_bias`, [1], startingScore),
    ];
  }

  get weights(): Tensor[] {
    return this.parameters.map(({ value }) => value);
  }

  /** [n, size] → [n, 1] scores, and the activations that `backward` needs. Not for use on the tape. */
  forward(preactivation: Tensor): { scores: Tensor; activations: Tensor[] } {
    const [hidden, hiddenBias, output, outputBias] = this.weights;
    const first = tf.relu(preactivation);
    const second = tf.relu(tf.add(product(first, hidden), hiddenBias));
    return { scores: tf.add(product(second, output), outputBias), activations: [first, second] };
  }

  /** The gradient at the pre-activation, then one for each of `weights`. */
  backward(gradient: Tensor, [first, second]: Tensor[]): Tensor[] {
    const [hidden, , output] = this.weights;
    // V is the same for every row, so it scales the small results and not this large one.
    const active = throughRelu(gradient, second);
    const v = tf.reshape(output, [-1]);
    return [
      throughRelu(product(active, tf.mul(hidden, v), false, true), first),
      tf.mul(product(first, active, true), v),
      tf.mul(sumOfRows(active), v),
      tf.reshape(product(tf.reshape(gradient, [1, -1]), second), output.shape),
      sumOfRows(gradient),
    ];
  }

  apply(preactivation: Tensor): Tensor {
    return customOp([preactivation, ...this.weights], () => {
      const { scores, activations } = this.forward(preactivation);
      return { value: scores, saved: activations, backward: (gradient, saved) => this.backward(gradient, saved) };
    });
  }
}
