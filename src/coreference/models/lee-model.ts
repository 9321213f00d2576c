// Lee et al. (2017): the resolver over the best spans that do not cross, trained on the coreference loss alone.
import { type Dropout, noDropout } from "../../tensor/dropout.js";
import { withoutGradients } from "../../tensor/ops.js";
import type { Parameters } from "../../tensor/parameters.js";
import { type Tensor, tf } from "../../tensor/tf.js";
import type { Settings } from "../settings.js";
import type { Encoder } from "./input/encoder.js";
import type { Example } from "./input/example.js";
import type { Decoded, Model } from "./model.js";
import { type Candidates, Resolver } from "./ranking/resolver.js";
import { SpanScorer } from "./spans/span-scorer.js";
import { allSpans, bestWithoutCrossing, selectSpans } from "./spans/spans.js";

export class LeeModel implements Model {
  private readonly scorer: SpanScorer;
  private readonly resolver: Resolver;

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    private readonly encoder: Encoder,
    genres: string[],
  ) {
    this.scorer = new SpanScorer(parameters, settings, encoder);
    this.resolver = new Resolver(parameters, settings, this.scorer.representation.size, genres);
  }

  loss(example: Example, dropout: Dropout): Tensor {
    const candidates = this.candidates(example, dropout);
    if (candidates.spans.starts.length < 2) return tf.scalar(0);
    return tf.mul(this.resolver.loss(candidates, dropout), 1 / example.words.length);
  }

  decode(example: Example, thresholds: number[]): Decoded {
    return withoutGradients(() => {
      const candidates = this.candidates(example, noDropout);
      const clusters = candidates.spans.starts.length < 2 ? [] : this.resolver.resolve(candidates);
      return { predictions: thresholds.map(() => ({ detected: candidates.spans, clusters })) };
    });
  }

  /** Only the spans that are kept get a gradient, so only they are scored on the tape. */
  private candidates(example: Example, dropout: Dropout): Candidates {
    const encoded = this.encoder.apply(example, dropout);
    const all = allSpans(example, this.settings.max_width);
    const count = Math.ceil(this.settings.candidates_per_word * example.words.length);
    // A model that has diverged must still get to its loss, which says so.
    const logits = this.scorer.logits(encoded, all).slice();
    for (let index = 0; index < logits.length; index++) logits[index] ||= 0;
    const spans = selectSpans(all, bestWithoutCrossing(all, logits, count));
    const represented = this.scorer.representation.apply(encoded, spans);
    return { example, spans, represented, scores: this.scorer.apply(represented) };
  }
}
