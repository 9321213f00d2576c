// What describes a span: its two ends, a summary of its words, and perhaps its width.

import { RangeSums } from "../../../tensor/mixtures.js";
import { clip, dense, mixRows, rows } from "../../../tensor/ops.js";
import { type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { floats, type Tensor, tf } from "../../../tensor/tf.js";
import type { Encoded, Encoder } from "../input/encoder.js";
import { BINS, bin, type Spans } from "./spans.js";

export const FEATURE_SIZE = 20;

/** Keeps the exponentials of attention, and their squares in the gradient, within single precision. */
const LARGEST_ATTENTION_SCORE = 20;

export function widthBins({ starts, ends }: Spans): Int32Array {
  const bins = new Int32Array(starts.length);
  for (let index = 0; index < starts.length; index++) bins[index] = bin(ends[index] - starts[index]);
  return bins;
}

export class SpanRepresentation {
  readonly size: number;
  readonly attention?: Parameter;
  readonly widths?: Parameter;

  constructor(parameters: Parameters, name: string, encoder: Encoder, has: { attention: boolean; width: boolean }) {
    if (has.attention) this.attention = parameters.matrix(`${name}/attention`, encoder.stateSize, 1);
    if (has.width) this.widths = parameters.add(`${name}/widths`, [BINS, FEATURE_SIZE], uniform(1));
    this.size = 2 * encoder.stateSize + encoder.inputSize + (has.width ? FEATURE_SIZE : 0);
  }

  /** [words, n] → [spans, n]: the mean over each span (Eq. 11), or Lee et al.'s attention to its head. */
  summarise(values: Tensor, { states }: Encoded, spans: Spans): Tensor {
    const membership = new RangeSums(spans.starts, spans.ends, values.shape[0]);
    if (!this.attention) {
      const shares = Array.from(spans.starts, (start, index) => 1 / (spans.ends[index] - start + 1));
      return tf.mul(mixRows(membership, values), floats(shares, [shares.length, 1]));
    }
    const scores = dense(states, this.attention.value);
    const weights = tf.exp(clip(scores, LARGEST_ATTENTION_SCORE));
    return tf.mul(mixRows(membership, tf.mul(values, weights)), tf.reciprocal(mixRows(membership, weights)));
  }

  /** [spans, size]. For a few spans; the span scorer has a cheaper way to all of them. */
  apply(encoded: Encoded, spans: Spans): Tensor {
    const ends = [rows(encoded.states, spans.starts), rows(encoded.states, spans.ends)];
    const width = this.widths ? [rows(this.widths.value, widthBins(spans))] : [];
    return tf.concat([...ends, this.summarise(encoded.inputs, encoded, spans), ...width], 1);
  }
}
