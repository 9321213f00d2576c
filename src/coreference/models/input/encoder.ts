// The encoder that all models share: word inputs and a BiLSTM over each sentence (Eq. 4 and 10).

import type { LstmWeights } from "../../../tensor/backend.js";
import type { Dropout } from "../../../tensor/dropout.js";
import { rows } from "../../../tensor/ops.js";
import { type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { backend, floats, type Tensor, tf } from "../../../tensor/tf.js";
import type { Settings } from "../../settings.js";
import { CharacterCnn } from "./characters.js";
import type { Example } from "./example.js";
import type { WordInputs } from "./lexicon.js";
import { PretrainedWords } from "./pretrained-words.js";

export interface Encoded {
  example: Example;
  /** x, [words, inputSize] */
  inputs: Tensor;
  /** h, [words, stateSize]: the forward state, then the backward one. */
  states: Tensor;
}

export class LstmLayer {
  private readonly kernel: Parameter;
  private readonly bias: Parameter;

  constructor(parameters: Parameters, name: string, inputs: number, hidden: number) {
    this.kernel = parameters.add(`${name}/kernel`, [inputs + hidden, 4 * hidden], uniform(hidden ** -0.5));
    this.bias = parameters.add(`${name}/bias`, [4 * hidden], 0);
  }

  get weights(): LstmWeights {
    return { kernel: this.kernel.value, bias: this.bias.value };
  }
}

function indexOf(words: string[]): Map<string, number> {
  return new Map(words.map((word, index) => [word, index]));
}

export class Encoder {
  readonly inputSize: number;
  readonly stateSize: number;
  private readonly frozenSize: number;
  private readonly vectorRows: Map<string, number>;
  /** Scaled, and with a last row of zeros for the words that have none. */
  private readonly vectors?: Tensor;
  private readonly learnedRows: Map<string, number>;
  private readonly pretrained?: PretrainedWords;
  private readonly embeddings?: Parameter;
  private readonly characters: CharacterCnn;
  private readonly directions: LstmLayer[];

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    private readonly source: WordInputs,
  ) {
    const { lexicon, vectors } = source;
    const { embedding_size, char_filters, hidden } = settings;
    this.vectorRows = indexOf(lexicon.vectorWords);
    if (vectors.shape[1] > 0) {
      const scaled = new Float32Array(vectors.values.length + vectors.shape[1]);
      for (let at = 0; at < vectors.values.length; at++) scaled[at] = settings.vector_scale * vectors.values[at];
      this.vectors = parameters.constant(scaled, [vectors.shape[0] + 1, vectors.shape[1]]);
    }
    this.learnedRows = indexOf(lexicon.learnedWords);
    if (embedding_size > 0) {
      this.embeddings = parameters.add("words", [lexicon.learnedWords.length + 1, embedding_size], uniform(0.5));
    }
    this.characters = new CharacterCnn(parameters, char_filters);
    this.frozenSize = vectors.shape[1] + lexicon.contextSize;
    if (lexicon.encoder && source.pretrained) {
      this.pretrained = new PretrainedWords(parameters, settings, lexicon.encoder, source.pretrained);
    }
    this.inputSize = this.frozenSize + (this.pretrained?.size ?? 0) + embedding_size + this.characters.size;
    this.stateSize = 2 * hidden;
    this.directions = ["forward", "backward"].map((name) => new LstmLayer(parameters, name, this.inputSize, hidden));
  }

  apply(example: Example, dropout: Dropout): Encoded {
    const { words, sentences } = example;
    const parts = this.frozenInputs(example);
    if (this.pretrained) parts.push(this.pretrained.apply(example, dropout));
    if (this.embeddings) {
      const ids = words.map((word) => this.learnedRows.get(word.toLowerCase()) ?? this.learnedRows.size);
      parts.push(rows(this.embeddings.value, new Int32Array(ids)));
    }
    const inputs = dropout(tf.concat([...parts, this.characters.apply(words)], 1), this.settings.input_dropout);
    const lengths = sentences.map(({ length }) => length);
    const directions = this.directions.map(({ weights }) => weights);
    const constantColumns = this.frozenSize + (this.pretrained?.isFrozen ? this.pretrained.size : 0);
    const states = dropout(
      backend.lstm({ input: inputs, lengths, constantColumns }, directions),
      this.settings.dropout,
    );
    return { example, inputs, states };
  }

  /** The word vectors, then the contextual ones. */
  private frozenInputs({ id, words, offset }: Example): Tensor[] {
    const { vectors, vectorRows } = this;
    const { context, lexicon } = this.source;
    const parts: Tensor[] = [];
    if (vectors) {
      const indices = words.map((word) => vectorRows.get(word) ?? vectors.shape[0] - 1);
      parts.push(backend.takeRows(vectors, new Int32Array(indices)));
    }
    if (context && lexicon.contextSize > 0) {
      const size = lexicon.contextSize;
      const values = context.read(id).values.subarray(offset * size, (offset + words.length) * size);
      parts.push(floats(values, [words.length, size]));
    }
    return parts;
  }
}
