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
    const parts = this.frozenSize > 0 ? [this.frozenInputs(example)] : [];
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

  /** [words, frozenSize]: the word vector, then the contextual one. */
  private frozenInputs({ id, words, offset }: Example): Tensor {
    const { vectors, context, lexicon } = this.source;
    const [width, contextSize, scale] = [vectors.shape[1], lexicon.contextSize, this.settings.vector_scale];
    const contextual = context?.read(id).values.subarray(offset * contextSize);
    const values = new Float32Array(words.length * this.frozenSize);
    for (const [index, word] of words.entries()) {
      const [row, at] = [this.vectorRows.get(word), index * this.frozenSize];
      if (row !== undefined) {
        for (let column = 0; column < width; column++)
          values[at + column] = scale * vectors.values[row * width + column];
      }
      if (contextual) values.set(contextual.subarray(index * contextSize, (index + 1) * contextSize), at + width);
    }
    return floats(values, [words.length, this.frozenSize]);
  }
}
