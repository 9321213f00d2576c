// What §5 adds to a detector: a resolver over its candidates, the scale v of their scores, and the tasks' weights.

import type { Dropout } from "../../tensor/dropout.js";
import type { Parameter, Parameters } from "../../tensor/parameters.js";
import { type Tensor, tf } from "../../tensor/tf.js";
import type { Cluster } from "../corpus/document.js";
import type { Settings } from "../settings.js";
import type { Encoded, Encoder } from "./input/encoder.js";
import { type Candidates, Resolver } from "./ranking/resolver.js";
import { SpanRepresentation } from "./spans/span-representation.js";
import type { Spans } from "./spans/spans.js";

/** Gives the detector's [candidates, 1] probabilities. It is not called for fewer than two candidates. */
type Probabilities = () => Tensor;

export class Multitask {
  private readonly representation: SpanRepresentation;
  private readonly resolver: Resolver;
  private readonly scale: Parameter;
  private readonly logVariances: Parameter;

  constructor(parameters: Parameters, settings: Settings, encoder: Encoder, genres: string[]) {
    this.representation = new SpanRepresentation(parameters, "candidates", encoder, { attention: true, width: true });
    this.resolver = new Resolver(parameters, settings, this.representation.size, genres);
    this.scale = parameters.add("multitask/v", [1], 1);
    this.logVariances = parameters.add("multitask/log_variances", [2], 0);
  }

  /** Cipolla et al.'s sum of the two losses per word, L / σ² + log σ for each, from the summed `mentionLoss`. */
  loss(mentionLoss: Tensor, encoded: Encoded, spans: Spans, probabilities: Probabilities, dropout: Dropout): Tensor {
    const rankingLoss =
      spans.starts.length < 2
        ? tf.scalar(0)
        : this.resolver.loss(this.candidates(encoded, spans, probabilities), dropout);
    const losses = tf.mul(tf.stack([mentionLoss, rankingLoss]), 1 / encoded.example.words.length);
    const logVariances = this.logVariances.value;
    return tf.sum(tf.add(tf.mul(losses, tf.exp(tf.neg(logVariances))), tf.mul(logVariances, 0.5)));
  }

  resolve(encoded: Encoded, spans: Spans, probabilities: Probabilities): Cluster[] {
    if (spans.starts.length < 2) return [];
    return tf.tidy(() => this.resolver.resolve(this.candidates(encoded, spans, probabilities)));
  }

  private candidates(encoded: Encoded, spans: Spans, probabilities: Probabilities): Candidates {
    const scores = tf.mul(probabilities(), this.scale.value); // Eq. 13 and 14
    return { example: encoded.example, spans, represented: this.representation.apply(encoded, spans), scores };
  }
}
