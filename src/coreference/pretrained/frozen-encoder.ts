// Runs a pretrained encoder over documents, a window at a time.
import { mixRows, withoutGradients } from "../../tensor/ops.js";
import type { NamedArray } from "../../tensor/safetensors.js";
import { type Tensor, tf, valuesOf } from "../../tensor/tf.js";
import type { EncodedDocument, EncoderUse } from "./encoded-corpus.js";
import type { Window } from "./pieces.js";
import { embeddingLayer, frozenLayer, type Layer, wordMeans, wordsIn } from "./transformer.js";
import type { PretrainedWeights } from "./weights.js";

function momentsOf({ shape: [words, size], values }: NamedArray): NamedArray {
  const moments = new Float32Array(2 * size);
  for (let word = 0; word < words; word++) {
    for (let column = 0; column < size; column++) {
      const value = values[word * size + column];
      moments[column] += value;
      moments[size + column] += value * value;
    }
  }
  return { shape: [2, size], values: moments };
}

export class FrozenEncoder {
  private readonly embed: (ids: number[]) => Tensor;
  private readonly layers: Layer[];

  constructor(
    weights: PretrainedWeights,
    private readonly use: EncoderUse,
  ) {
    const { architecture, layers } = use;
    this.embed = embeddingLayer(weights.embeddings(), architecture);
    this.layers = Array.from({ length: Math.max(...layers) }, (_, index) =>
      frozenLayer(weights.layer(index + 1), architecture),
    );
  }

  /** [pieces, size] for layer 0 and each one above it. Not for use on the tape. */
  hiddenStates(ids: number[]): Tensor[] {
    const states = [this.embed(ids)];
    for (const [below, layer] of this.layers.entries()) states.push(tf.tidy(() => layer(states[below], [ids.length])));
    return states;
  }

  encode(windows: Window[], onWindow: (words: number) => void = () => {}): EncodedDocument {
    const { architecture, layers, lastFrozen } = this.use;
    const matrix = (rows: (window: Window) => number): NamedArray => {
      const shape = [windows.reduce((sum, window) => sum + rows(window), 0), architecture.size];
      return { shape, values: new Float32Array(shape[0] * shape[1]) };
    };
    const frozen = layers.filter((layer) => layer <= lastFrozen);
    const whole = matrix(({ wordLengths }) => wordsIn(wordLengths));
    const tuning = frozen.length < layers.length;
    const share = tuning && frozen.length > 0 ? matrix(({ wordLengths }) => wordsIn(wordLengths)) : undefined;
    const pieces = tuning ? matrix(({ ids }) => ids.length) : undefined;

    let [word, piece] = [0, 0];
    for (const { ids, wordLengths } of windows) {
      withoutGradients(() => {
        const states = this.hiddenStates(ids);
        const means = wordMeans([wordLengths], 1 / layers.length);
        const vectors = (chosen: number[]): Float32Array => {
          const total = chosen.map((layer) => states[layer]).reduce((sum, state) => tf.add(sum, state));
          return valuesOf(mixRows(means, total));
        };
        whole.values.set(vectors(layers), word * architecture.size);
        share?.values.set(vectors(frozen), word * architecture.size);
        pieces?.values.set(valuesOf(states[lastFrozen]), piece * architecture.size);
      });
      word += wordsIn(wordLengths);
      piece += ids.length;
      onWindow(wordsIn(wordLengths));
    }
    return { words: tuning ? share : whole, pieces, moments: momentsOf(whole) };
  }
}
