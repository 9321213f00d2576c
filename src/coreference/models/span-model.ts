// The span scorer, alone (§3) or with a resolver over the spans that pass τ (§5).

import { type Dropout, noDropout } from "../../tensor/dropout.js";
import { withoutGradients } from "../../tensor/ops.js";
import type { Parameters } from "../../tensor/parameters.js";
import { floats, type Tensor, tf } from "../../tensor/tf.js";
import type { Cluster } from "../corpus/document.js";
import type { Settings } from "../settings.js";
import type { Encoder } from "./input/encoder.js";
import type { Example } from "./input/example.js";
import type { Decoded, Model, Prediction } from "./model.js";
import type { Multitask } from "./multitask.js";
import { SpanScorer } from "./spans/span-scorer.js";
import { allSpans, bestIndices, goldIndices, indicesAbove, logit, rising, selectSpans } from "./spans/spans.js";

export class SpanModel implements Model {
  private readonly scorer: SpanScorer;

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    private readonly encoder: Encoder,
    private readonly multitask?: Multitask,
  ) {
    this.scorer = new SpanScorer(parameters, settings, encoder);
  }

  loss(example: Example, dropout: Dropout): Tensor {
    const { max_width, train_tau, gold_candidates } = this.settings;
    const encoded = this.encoder.apply(example, dropout);
    const spans = allSpans(example, max_width);
    if (!this.multitask) return tf.mul(this.scorer.loss(encoded, spans), 1 / example.words.length);

    let passing: number[] = [];
    const mentionLoss = this.scorer.loss(encoded, spans, (logits) => {
      passing = bestIndices(logits, this.cap(example), logit(train_tau));
    });
    const gold = gold_candidates ? goldIndices(example, spans) : [];
    const candidates = selectSpans(spans, rising(new Set([...passing, ...gold])));
    const probabilities = (): Tensor =>
      tf.sigmoid(this.scorer.apply(this.scorer.representation.apply(encoded, candidates)));
    return this.multitask.loss(mentionLoss, encoded, candidates, probabilities, dropout);
  }

  decode(example: Example, thresholds: number[]): Decoded {
    return withoutGradients(() => {
      const encoded = this.encoder.apply(example, noDropout);
      const spans = allSpans(example, this.settings.max_width);
      const logits = this.scorer.logits(encoded, spans);
      const cap = this.cap(example);
      const ranked = bestIndices(logits, Math.max(cap, example.words.length));
      // Thresholds that let the same number of spans through let the same spans through.
      const clustersByCount = new Map<number, Cluster[]>();

      const predictions = thresholds.map((tau): Prediction => {
        const passing = indicesAbove(logits, logit(tau));
        const detected = selectSpans(spans, passing);
        if (!this.multitask) return { detected };
        const kept = rising(ranked.slice(0, Math.min(passing.length, cap)));
        const probabilities = (): Tensor =>
          tf.sigmoid(
            floats(
              kept.map((index) => logits[index]),
              [kept.length, 1],
            ),
          );
        const clusters =
          clustersByCount.get(kept.length) ?? this.multitask.resolve(encoded, selectSpans(spans, kept), probabilities);
        clustersByCount.set(kept.length, clusters);
        return { detected, clusters, capped: passing.length > cap };
      });
      return { predictions, ranking: selectSpans(spans, ranked.slice(0, example.words.length)) };
    });
  }

  /** A soft-target model puts negatives near ρ, so a τ below that would hand the resolver nearly every span. */
  private cap({ words }: Example): number {
    return Math.ceil(this.settings.candidates_per_word * words.length);
  }
}
