// The character CNN: filters 3, 4 and 5 characters wide, max-pooled over each word.
import { dense, rows } from "../../../tensor/ops.js";
import { glorot, type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { backend, type Tensor, tf } from "../../../tensor/tf.js";

const WIDTHS = [3, 4, 5];
const WINDOW = 5;
const CHARACTER_SIZE = 8;
const LONGEST_WORD = 20;
// Latin-1 has a row for each character and other scripts share 256, so that a model needs no alphabet.
const [BEFORE, AFTER, ALPHABET] = [512, 513, 514];

/** The characters of each of a word's windows, one window after another. */
function windowsOf(word: string): Int32Array {
  const codes = Array.from(word, (character) => character.codePointAt(0) as number);
  if (codes.length > LONGEST_WORD) codes.splice(LONGEST_WORD / 2, codes.length - LONGEST_WORD);
  const ids = [BEFORE, ...codes.map((code) => (code < 256 ? code : 256 + (code % 256)))];
  const windows = new Int32Array(Math.max(1, codes.length) * WINDOW);
  return windows.map((_, at) => ids[Math.floor(at / WINDOW) + (at % WINDOW)] ?? AFTER);
}

export class CharacterCnn {
  readonly size: number;
  private readonly embeddings: Parameter;
  private readonly filters: Parameter;
  private readonly bias: Parameter;
  /** Zeroes the far end of the narrower filters, so that one product serves all widths. */
  private readonly reach: Tensor;
  private readonly knownWindows = new Map<string, Int32Array>();

  constructor(parameters: Parameters, filtersPerWidth: number) {
    this.size = WIDTHS.length * filtersPerWidth;
    const shape = [WINDOW * CHARACTER_SIZE, this.size];
    this.embeddings = parameters.add("characters/embeddings", [ALPHABET, CHARACTER_SIZE], uniform(1));
    this.filters = parameters.add("characters/filters", shape, glorot(shape[0], shape[1]));
    this.bias = parameters.add("characters/bias", [this.size], 0);
    const reach = Float32Array.from({ length: shape[0] * this.size }, (_, index) => {
      const [row, column] = [Math.floor(index / this.size), index % this.size];
      return row < WIDTHS[Math.floor(column / filtersPerWidth)] * CHARACTER_SIZE ? 1 : 0;
    });
    this.reach = parameters.constant(reach, shape);
  }

  /** [words, size]. Each distinct word is computed once. */
  apply(words: string[]): Tensor {
    const types = new Map<string, number>();
    const typeOfWord = new Int32Array(words.length);
    const ofTypes: Int32Array[] = [];
    for (let index = 0; index < words.length; index++) {
      let type = types.get(words[index]);
      if (type === undefined) {
        type = ofTypes.push(this.windows(words[index])) - 1;
        types.set(words[index], type);
      }
      typeOfWord[index] = type;
    }
    const windows = new Int32Array(ofTypes.reduce((sum, { length }) => sum + length, 0));
    const typeOfWindow = new Int32Array(windows.length / WINDOW);
    for (let type = 0, next = 0; type < ofTypes.length; type++) {
      const own = ofTypes[type];
      for (let at = 0; at < own.length; at += WINDOW) typeOfWindow[(next + at) / WINDOW] = type;
      windows.set(own, next);
      next += own.length;
    }
    const input = tf.reshape(rows(this.embeddings.value, windows), [typeOfWindow.length, -1]);
    const filtered = dense(input, tf.mul(this.filters.value, this.reach), this.bias.value);
    return rows(tf.relu(backend.maxPool(filtered, typeOfWindow)), typeOfWord);
  }

  private windows(word: string): Int32Array {
    let windows = this.knownWindows.get(word);
    if (!windows) {
      windows = windowsOf(word);
      this.knownWindows.set(word, windows);
    }
    return windows;
  }
}
