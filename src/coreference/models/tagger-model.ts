// The sequence tagger, alone (§2) or with a resolver over the mentions that it tags (§5).

import { type Dropout, noDropout } from "../../tensor/dropout.js";
import { rows, withoutGradients } from "../../tensor/ops.js";
import type { Parameters } from "../../tensor/parameters.js";
import { type Tensor, tf } from "../../tensor/tf.js";
import type { Span } from "../corpus/document.js";
import type { Settings } from "../settings.js";
import type { Encoder } from "./input/encoder.js";
import type { Example } from "./input/example.js";
import type { Decoded, Model } from "./model.js";
import type { Multitask } from "./multitask.js";
import { bySpanOrder, type Spans, spansFromList } from "./spans/spans.js";
import { type TaggedSentence, Tagger } from "./tagging/tagger.js";
import {
  CLOSE,
  mentionsOfTags,
  OPEN,
  TAG_COUNT,
  type TaggedMention,
  tagsOfMentions,
  withoutCrossing,
} from "./tagging/tags.js";

export function goldTags({ sentences, sentenceOf, clusters }: Example): TaggedSentence[] {
  const mentions = sentences.map((): Span[] => []);
  for (const cluster of clusters) {
    for (const [start, end] of cluster) {
      const first = sentences[sentenceOf[start]].start;
      mentions[sentenceOf[start]].push([start - first, end - first]);
    }
  }
  return sentences.map(({ length }, sentence) => ({
    sentence,
    tags: tagsOfMentions(withoutCrossing(mentions[sentence]), length),
  }));
}

/** Each mention once, in order, with its steps counted through all sequences. A later sequence's steps win. */
function taggedMentions(example: Example, sequences: TaggedSentence[]): TaggedMention[] {
  const mentions = new Map<number, TaggedMention>();
  let steps = 0;
  for (const { sentence, tags } of sequences) {
    const first = example.sentences[sentence].start;
    for (const { span, openStep, closeStep } of mentionsOfTags(tags)) {
      const shifted: Span = [first + span[0], first + span[1]];
      mentions.set(example.key(...shifted), {
        span: shifted,
        openStep: steps + openStep,
        closeStep: steps + closeStep,
      });
    }
    steps += tags.length;
  }
  return [...mentions.values()].sort((a, b) => bySpanOrder(a.span, b.span));
}

function spansOf(mentions: TaggedMention[]): Spans {
  return spansFromList(mentions.map(({ span }) => span));
}

/** P("[") · P("]") of Eq. 13, [mentions, 1]. */
function bracketProbabilities(logProbabilities: Tensor, mentions: TaggedMention[]): Tensor {
  const cells = tf.reshape(logProbabilities, [-1, 1]);
  const opens = Int32Array.from(mentions, ({ openStep }) => openStep * TAG_COUNT + OPEN);
  const closes = Int32Array.from(mentions, ({ closeStep }) => closeStep * TAG_COUNT + CLOSE);
  return tf.exp(tf.add(rows(cells, opens), rows(cells, closes)));
}

export class TaggerModel implements Model {
  private readonly tagger: Tagger;

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    private readonly encoder: Encoder,
    private readonly multitask?: Multitask,
  ) {
    this.tagger = new Tagger(parameters, settings, encoder);
  }

  loss(example: Example, dropout: Dropout): Tensor {
    const encoded = this.encoder.apply(example, dropout);
    const gold = goldTags(example);
    // §5's second pass is greedy. Where it gives the gold tags it gives the first pass's numbers, and is not repeated.
    const predicted = (this.multitask ? this.tagger.decode(encoded, 1) : [])
      .map((tags, sentence) => ({ sentence, tags }))
      .filter(({ sentence, tags }) => tags.join("") !== gold[sentence].tags.join(""));
    const sequences = [...gold, ...predicted];
    const logProbabilities = this.tagger.logProbabilities(encoded, sequences);
    const goldRun: number[] = [];
    for (const { tags } of gold) goldRun.push(...tags);
    const mentionLoss = this.tagger.loss(logProbabilities, goldRun);
    if (!this.multitask) return tf.mul(mentionLoss, 1 / example.words.length);

    const candidates = taggedMentions(example, sequences);
    const probabilities = (): Tensor => bracketProbabilities(logProbabilities, candidates);
    return this.multitask.loss(mentionLoss, encoded, spansOf(candidates), probabilities, dropout);
  }

  decode(example: Example, thresholds: number[]): Decoded {
    return withoutGradients(() => {
      const encoded = this.encoder.apply(example, noDropout);
      const sequences = this.tagger.decode(encoded, this.settings.beam).map((tags, sentence) => ({ sentence, tags }));
      const mentions = taggedMentions(example, sequences);
      const detected = spansOf(mentions);
      const probabilities = (): Tensor =>
        bracketProbabilities(this.tagger.logProbabilities(encoded, sequences), mentions);
      const clusters = this.multitask?.resolve(encoded, detected, probabilities);
      return { predictions: thresholds.map(() => ({ detected, clusters })) };
    });
  }
}
