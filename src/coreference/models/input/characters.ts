// The character CNN: filters 3, 4 and 5 characters wide, max-pooled over each word.
import { dense, rows } from "../../../tensor/ops.js";
import { glorot, type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { backend, floats, type Tensor, tf } from "../../../tensor/tf.js";

const WIDTHS = [3, 4, 5];
const WINDOW = 5;
const CHARACTER_SIZE = 8;
const LONGEST_WORD = 20;
// Latin-1 has a row for each character and other scripts share 256, so that a model needs no alphabet.
const [BEFORE, AFTER, ALPHABET] = [512, 513, 514];

function characterIds(word: string): number[] {
  const codes = Array.from(word, (character) => character.codePointAt(0) as number);
  if (codes.length > LONGEST_WORD) codes.splice(LONGEST_WORD / 2, codes.length - LONGEST_WORD);
  return [BEFORE, ...codes.map((code) => (code < 256 ? code : 256 + (code % 256)))];
}

export class CharacterCnn {
  readonly size: number;
  private readonly embeddings: Parameter;
  private readonly filters: Parameter;
  private readonly bias: Parameter;
  /** Zeroes the far end of the narrower filters, so that one product serves all widths. */
  private readonly reach: Float32Array;

  constructor(parameters: Parameters, filtersPerWidth: number) {
    this.size = WIDTHS.length * filtersPerWidth;
    const shape = [WINDOW * CHARACTER_SIZE, this.size];
    this.embeddings = parameters.add("characters/embeddings", [ALPHABET, CHARACTER_SIZE], uniform(1));
    this.filters = parameters.add("characters/filters", shape, glorot(shape[0], shape[1]));
    this.bias = parameters.add("characters/bias", [this.size], 0);
    this.reach = Float32Array.from({ length: shape[0] * this.size }, (_, index) => {
      const [row, column] = [Math.floor(index / this.size), index % this.size];
      return row < WIDTHS[Math.floor(column / filtersPerWidth)] * CHARACTER_SIZE ? 1 : 0;
    });
  }

  /** [words, size]. Each distinct word is computed once. */
  apply(words: string[]): Tensor {
    const types = new Map<string, number>();
    const windows: number[] = [];
    const typeOfWindow: number[] = [];
    for (const word of words) {
      if (types.has(word)) continue;
      const ids = characterIds(word);
      for (let first = 0; first < Math.max(1, ids.length - 1); first++) {
        for (let offset = 0; offset < WINDOW; offset++) windows.push(ids[first + offset] ?? AFTER);
        typeOfWindow.push(types.size);
      }
      types.set(word, types.size);
    }
    const input = tf.reshape(rows(this.embeddings.value, new Int32Array(windows)), [typeOfWindow.length, -1]);
    const filters = tf.mul(this.filters.value, floats(this.reach, this.filters.shape));
    const pooled = tf.relu(backend.maxPool(dense(input, filters, this.bias.value), new Int32Array(typeOfWindow)));
    return rows(pooled, new Int32Array(words.map((word) => types.get(word) as number)));
  }
}
