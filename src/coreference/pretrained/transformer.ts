// The layers of a BERT-family encoder (Devlin et al. 2019), frozen or tuned.
import { InputError } from "../../support/errors.js";
import type { FrozenLayer } from "../../tensor/backend.js";
import { type Dropout, noDropout } from "../../tensor/dropout.js";
import { dense } from "../../tensor/ops.js";
import type { Parameter, Parameters } from "../../tensor/parameters.js";
import type { NamedArray, NamedArrays } from "../../tensor/safetensors.js";
import { SparseMatrix } from "../../tensor/sparse-matrix.js";
import { backend, floats, type Tensor, tf } from "../../tensor/tf.js";
import type { Architecture } from "./architecture.js";

/** The dense parts and the layer norms of some weights, by the names that weights.ts gives them. */
interface Parts {
  dense(name: string, input: Tensor, activation?: "gelu"): Tensor;
  norm(name: string, input: Tensor): Tensor;
}

/** [pieces, size] → [pieces, size], for windows of these lengths, one after another. */
export type Layer = (states: Tensor, lengths: number[], dropout?: Dropout) => Tensor;

function layerOf(parts: Parts, { heads, dropout: rate }: Architecture): Layer {
  return (states, lengths, dropout = noDropout) => {
    const attended = parts.dense("mix", backend.attention(parts.dense("attend", states), lengths, heads));
    const middle = parts.norm("attentionNorm", tf.add(states, dropout(attended, rate)));
    const transformed = parts.dense("contract", parts.dense("expand", middle, "gelu"));
    return parts.norm("outputNorm", tf.add(middle, dropout(transformed, rate)));
  };
}

function frozenParts(weights: NamedArrays, { epsilon }: Architecture): Parts {
  const [layers, norms] = [new Map<string, FrozenLayer>(), new Map<string, Tensor[]>()];
  for (const name of Object.keys(weights).flatMap((key) => key.match(/(.*)\/weight$/)?.[1] ?? [])) {
    const pair = [weights[`${name}/weight`], weights[`${name}/bias`]].map(({ values, shape }) => floats(values, shape));
    if (pair[0].rank === 1) {
      norms.set(name, pair.map(tf.keep));
    } else {
      layers.set(name, backend.freeze(pair[0], pair[1]));
      tf.dispose(pair);
    }
  }
  return {
    dense: (name, input, activation) => (layers.get(name) as FrozenLayer).apply(input, activation),
    norm: (name, input) => backend.layerNorm(input, ...(norms.get(name) as [Tensor, Tensor]), epsilon),
  };
}

export function frozenLayer(weights: NamedArrays, architecture: Architecture): Layer {
  return layerOf(frozenParts(weights, architecture), architecture);
}

function transposed({ shape: [rows, columns], values }: NamedArray): NamedArray {
  const result = new Float32Array(values.length);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) result[column * rows + row] = values[row * columns + column];
  }
  return { shape: [columns, rows], values: result };
}

/** A layer that starts from `weights`, and learns `rateFactor` times as fast as the rest of the model. */
export function tunedLayer(
  parameters: Parameters,
  prefix: string,
  weights: NamedArrays,
  architecture: Architecture,
  rateFactor: number,
): Layer {
  const tuned: Record<string, Parameter> = {};
  for (const [name, array] of Object.entries(weights)) {
    const { shape, values } = array.shape.length === 2 ? transposed(array) : array;
    tuned[name] = parameters.add(prefix + name, shape, values, rateFactor);
  }
  const pair = (name: string): [Tensor, Tensor] => [tuned[`${name}/weight`].value, tuned[`${name}/bias`].value];
  const parts: Parts = {
    dense(name, input, activation) {
      const output = dense(input, ...pair(name));
      return activation ? backend.gelu(output) : output;
    },
    norm: (name, input) => backend.layerNorm(input, ...pair(name), architecture.epsilon),
  };
  return layerOf(parts, architecture);
}

/** From one window's ids to layer 0. The table of pieces stays on the host, since a window reads little of it. */
export function embeddingLayer(weights: NamedArrays, architecture: Architecture): (ids: number[]) => Tensor {
  const { pieces, positions, types } = weights;
  const [vocabulary, width] = pieces.shape;
  const parts = frozenParts(weights, architecture);
  const type = types?.values ?? new Float32Array(width);
  return (ids) => {
    const values = new Float32Array(ids.length * width);
    for (const [index, id] of ids.entries()) {
      if (!(id < vocabulary)) {
        throw new InputError(`the encoder's tokenizer gives piece ${id}, but its weights have only ${vocabulary}.`);
      }
      const [piece, position] = [id * width, (architecture.firstPosition + index) * width];
      for (let column = 0; column < width; column++) {
        values[index * width + column] =
          pieces.values[piece + column] + type[column] + positions.values[position + column];
      }
    }
    const embedded = parts.norm("norm", floats(values, [ids.length, width]));
    return width === architecture.size ? embedded : parts.dense("project", embedded);
  };
}

export function piecesIn(wordLengths: number[]): number {
  return wordLengths.reduce((sum, length) => sum + Math.abs(length), 2);
}

export function wordsIn(wordLengths: number[]): number {
  return wordLengths.filter((length) => length > 0).length;
}

/** [words, pieces] for windows that follow one another: `scale` times the mean of each word's pieces. */
export function wordMeans(windows: number[][], scale: number): SparseMatrix {
  const pieces = windows.reduce((sum, wordLengths) => sum + piecesIn(wordLengths), 0);
  const means = new SparseMatrix(wordsIn(windows.flat()), pieces, pieces);
  let [word, piece] = [0, 1];
  for (const wordLengths of windows) {
    for (const length of wordLengths) {
      for (let index = 0; index < length; index++) means.add(word, piece++, scale / length);
      if (length > 0) word++;
      else piece -= length;
    }
    piece += 2;
  }
  return means;
}
