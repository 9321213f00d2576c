// A pretrained encoder's vector for each word: read from the encoded corpus, or run through the layers that are tuned.
import type { Dropout } from "../../../tensor/dropout.js";
import { mixRows, rows } from "../../../tensor/ops.js";
import type { Parameters } from "../../../tensor/parameters.js";
import { floats, type Tensor, tf } from "../../../tensor/tf.js";
import { type EncodedCorpus, type EncoderUse, tunedLayers } from "../../pretrained/encoded-corpus.js";
import { type Layer, piecesIn, tunedLayer, wordMeans, wordsIn } from "../../pretrained/transformer.js";
import type { Settings } from "../../settings.js";
import type { Example } from "./example.js";
import type { PretrainedInputs } from "./lexicon.js";

export class PretrainedWords {
  readonly size: number;
  private readonly corpus: EncodedCorpus;
  private readonly shift: Tensor;
  private readonly scale: Tensor;
  private readonly tuned: { number: number; layer: Layer }[];

  constructor(
    parameters: Parameters,
    settings: Settings,
    private readonly use: EncoderUse,
    { corpus, scaling }: PretrainedInputs,
  ) {
    this.size = use.architecture.size;
    this.corpus = corpus;
    this.shift = parameters.constant(scaling.values.slice(0, this.size));
    this.scale = parameters.constant(scaling.values.slice(this.size));
    const rateFactor = settings.encoder_learning_rate / settings.learning_rate;
    this.tuned = tunedLayers(use).map((number) => ({
      number,
      layer: tunedLayer(parameters, `encoder/${number}/`, corpus.layer(number), use.architecture, rateFactor),
    }));
  }

  get isFrozen(): boolean {
    return this.tuned.length === 0;
  }

  /** [words, size] */
  apply(example: Example, dropout: Dropout): Tensor {
    const { size, shift, scale } = this;
    const { id, offset, words } = example;
    const values =
      this.use.layers[0] <= this.use.lastFrozen
        ? this.corpus.rows("words", id, offset, offset + words.length)
        : new Float32Array(words.length * size);
    const frozen = floats(values, [words.length, size]);
    const vectors = this.isFrozen ? frozen : tf.add(frozen, this.tunedShare(example, dropout));
    return tf.mul(tf.add(vectors, shift), scale);
  }

  /** Runs the windows that hold any of the example's words. */
  private tunedShare({ id, offset, words }: Example, dropout: Dropout): Tensor {
    const windows: number[][] = [];
    let [word, wordsBefore, piecesBefore] = [0, 0, 0];
    for (const wordLengths of this.corpus.windows(id)) {
      if (word >= offset + words.length) break;
      word += wordsIn(wordLengths);
      if (word > offset) windows.push(wordLengths);
      else [wordsBefore, piecesBefore] = [word, piecesBefore + piecesIn(wordLengths)];
    }
    const lengths = windows.map(piecesIn);
    const means = wordMeans(windows, 1 / this.use.layers.length);
    let states = floats(this.corpus.rows("pieces", id, piecesBefore, piecesBefore + means.columns), [
      means.columns,
      this.size,
    ]);
    const chosen: Tensor[] = [];
    for (const { number, layer } of this.tuned) {
      states = tf.tidy(() => layer(states, lengths, dropout));
      if (this.use.layers.includes(number)) chosen.push(states);
    }
    const vectors = mixRows(
      means,
      chosen.reduce((sum, state) => tf.add(sum, state)),
    );
    return rows(
      vectors,
      Int32Array.from(words, (_, index) => offset - wordsBefore + index),
    );
  }
}
