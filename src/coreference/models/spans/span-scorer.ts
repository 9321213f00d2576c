// The span scorer (Eq. 7–11). Eq. 9 is linear before its relu, so each word is projected once and a span adds up rows.

import type { ScoredRows } from "../../../tensor/backend.js";
import { dense, fusedLoss, mixRows, rows, sumOverBlocks, withoutGradients } from "../../../tensor/ops.js";
import { glorot, type Parameter, type Parameters } from "../../../tensor/parameters.js";
import { backend, type Tensor, tf, valuesOf } from "../../../tensor/tf.js";
import type { Settings } from "../../settings.js";
import type { Encoded, Encoder } from "../input/encoder.js";
import type { Example } from "../input/example.js";
import { ScoringHead } from "../scoring/scoring-head.js";
import { groupSpans, type Range, runningSums, spanMixture } from "./span-blocks.js";
import { ratioLoss, spanLoss } from "./span-loss.js";
import { FEATURE_SIZE, SpanRepresentation, widthBins } from "./span-representation.js";
import { goldIndices, logit, type Spans } from "./spans.js";

/** About the share of spans that are mentions. */
const MENTION_RATE = 0.01;

interface Projected {
  example: Example;
  spans: Spans;
  /** [words × rowsPerWord, size] */
  table: Tensor;
  /** [spans, size]: the terms that are no sum of a few rows, which are attention and width. */
  perSpan?: Tensor;
}

export class SpanScorer {
  readonly representation: SpanRepresentation;
  /** W_h of Eq. 9, cut by what it multiplies. */
  private readonly parts: { start: Parameter; end: Parameter; summary: Parameter; width?: Parameter };
  private readonly bias: Parameter;
  private readonly head: ScoringHead;
  private readonly rowsPerWord: number;

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    encoder: Encoder,
  ) {
    const { attention, width_embedding: width, scorer_size: size, rho, model } = settings;
    this.representation = new SpanRepresentation(parameters, "spans", encoder, { attention, width });
    const part = (name: string, inputs: number): Parameter =>
      parameters.add(`spans/${name}`, [inputs, size], glorot(this.representation.size, size));
    this.parts = {
      start: part("start", encoder.stateSize),
      end: part("end", encoder.stateSize),
      summary: part("summary", encoder.inputSize),
      width: width ? part("width", FEATURE_SIZE) : undefined,
    };
    this.bias = parameters.add("spans/bias", [size], 0);
    // Nearly all spans are negatives. A model that starts far from their target spends its first epochs getting there.
    this.head = new ScoringHead(parameters, "spans", size, model === "lee2017" ? 0 : logit(rho || MENTION_RATE));
    this.rowsPerWord = attention ? 2 : 3;
  }

  /** [spans, 1] logits with a gradient, from those spans' representations. */
  apply(represented: Tensor): Tensor {
    const weights = tf.concat(Object.values(this.parts).flatMap((part) => part?.value ?? []));
    return this.head.apply(dense(represented, weights, this.bias.value));
  }

  /** The logits of all of a document's spans, without a gradient. */
  logits(encoded: Encoded, spans: Spans): Float32Array {
    return withoutGradients(() => this.logitsOf(this.project(encoded, spans)));
  }

  /** Eq. 7, summed over all of a document's spans. Their logits come on request, since that waits for the device. */
  loss(encoded: Encoded, spans: Spans, takeLogits?: (logits: Float32Array) => void): Tensor {
    const projected = this.project(encoded, spans);
    const { example, table, perSpan } = projected;
    const isGold = new Int32Array(spans.starts.length);
    for (const index of goldIndices(example, spans)) isGold[index] = 1;

    return fusedLoss([table, ...(perSpan ? [perSpan] : []), ...this.head.weights], () => {
      const { settings } = this;
      const lossOf =
        settings.entity_ratio > 0
          ? ratioLoss(this.logitsOf(projected), example.words.length, settings)
          : (logits: Tensor, labels: Int32Array) => spanLoss(logits, labels, settings);
      const pieces = { table: [] as Tensor[], perSpan: [] as Tensor[], logits: [] as Tensor[] };
      const [loss, ...atHead] = sumOverBlocks(groupSpans(example, spans, backend.blockSize), ({ words, blocks }) => {
        const [atRows, ...others] = sumOverBlocks(blocks, (block) => {
          const { scores, backward } = this.score(projected, words, block);
          const { loss, gradient } = lossOf(scores, isGold.subarray(...block));
          const [atTable, ...atOthers] = backward(gradient, this.settings.sample_below);
          pieces.logits.push(tf.keep(scores));
          if (perSpan) pieces.perSpan.push(tf.keep(atOthers.shift() as Tensor));
          return [atTable, loss, ...atOthers];
        });
        pieces.table.push(tf.keep(atRows));
        return others;
      });
      takeLogits?.(valuesOf(tf.concat(pieces.logits)));
      const gradients = [tf.concat(pieces.table), ...(perSpan ? [tf.concat(pieces.perSpan)] : []), ...atHead];
      tf.dispose(pieces);
      return { loss, gradients };
    });
  }

  private logitsOf(projected: Projected): Float32Array {
    const blocks = groupSpans(projected.example, projected.spans, backend.blockSize).flatMap(({ words, blocks }) =>
      blocks.map((block) => tf.tidy(() => this.score(projected, words, block).scores)),
    );
    return valuesOf(tf.concat(blocks));
  }

  private project(encoded: Encoded, spans: Spans): Projected {
    const { example, inputs, states } = encoded;
    const { start, end, summary, width } = this.parts;
    const { attention, widths } = this.representation;
    const summarised = dense(inputs, summary.value);
    const perWord = [dense(states, start.value, this.bias.value), dense(states, end.value)];
    const perSpan: Tensor[] = [];
    if (attention) perSpan.push(this.representation.summarise(summarised, encoded, spans));
    else perWord.push(mixRows(runningSums(example), summarised));
    if (width && widths) perSpan.push(rows(dense(widths.value, width.value), widthBins(spans)));
    const table = tf.reshape(tf.concat(perWord, 1), [-1, this.settings.scorer_size]);
    return { example, spans, table, perSpan: perSpan.length > 1 ? tf.add(perSpan[0], perSpan[1]) : perSpan[0] };
  }

  private score({ example, spans, table, perSpan }: Projected, words: Range, range: Range): ScoredRows {
    const mixture = spanMixture(example, spans, words, range, this.rowsPerWord);
    const block = {
      mixture,
      table: tf.slice(table, words[0] * this.rowsPerWord, mixture.columns),
      extra: perSpan && tf.slice(perSpan, range[0], mixture.rows),
    };
    return backend.scoreRows(block, this.head.weights);
  }
}
