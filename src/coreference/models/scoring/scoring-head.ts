// The layers that turn a span's or a pair's first pre-activation z into a score: V · relu(W · relu(z) + b) + c (Eq. 8).
import type { HeadWeights } from "../../../tensor/backend.js";
import { dense } from "../../../tensor/ops.js";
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

  /** What `backend.scoreRows` takes, to score very many rows at once. */
  get weights(): HeadWeights {
    return this.parameters.map(({ value }) => value) as HeadWeights;
  }

  /** [n, size] → [n, 1], on the tape. */
  apply(preactivation: Tensor): Tensor {
    const [hidden, hiddenBias, output, outputBias] = this.weights;
    return dense(tf.relu(dense(tf.relu(preactivation), hidden, hiddenBias)), output, outputBias);
  }
}
