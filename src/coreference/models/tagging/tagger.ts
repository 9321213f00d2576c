// The sequence tagger (Eq. 1–6): an LSTM over the tags so far, and a pointer into the encoder.
import type { LstmState } from "../../../tensor/backend.js";
import { dense, rows, withoutGradients } from "../../../tensor/ops.js";
import { type Parameter, type Parameters, uniform } from "../../../tensor/parameters.js";
import { backend, columnsOf, floats, type Tensor, tf, valuesOf } from "../../../tensor/tf.js";
import type { Settings } from "../../settings.js";
import { type Encoded, type Encoder, LstmLayer } from "../input/encoder.js";
import { entropy } from "../spans/span-loss.js";
import { beamSearch } from "./beam-search.js";
import { movesPointer, OUTSIDE, START, TAG_COUNT, TAG_GRAMMAR } from "./tags.js";

export interface TaggedSentence {
  sentence: number;
  tags: number[];
}

/** The decoder reads the previous tag one-hot: an embedding of five symbols could add nothing. */
const TAG_INPUTS = START + 1;

/** Keeps every output of Eq. 3 clear of the relu's flat side at the start. */
const STARTING_OUTPUT = 3;

function outsideTarget(rho: number): number[] {
  return [rho, rho, rho, 1 - 3 * rho];
}

/** In place, on a few rows that are already here; five tensor ops would take longer. */
function logSoftmaxOfRows(outputs: Float32Array): Float32Array {
  for (let at = 0; at < outputs.length; at += TAG_COUNT) {
    const largest = Math.max(outputs[at], outputs[at + 1], outputs[at + 2], outputs[at + 3]);
    let sum = 0;
    for (let tag = 0; tag < TAG_COUNT; tag++) sum += Math.exp(outputs[at + tag] - largest);
    for (let tag = 0; tag < TAG_COUNT; tag++) outputs[at + tag] -= largest + Math.log(sum);
  }
  return outputs;
}

export class Tagger {
  private readonly decoder: LstmLayer;
  /** W_o of Eq. 3, cut by what it multiplies. */
  private readonly fromDecoder: Parameter;
  private readonly fromWord: Parameter;
  private readonly bias: Parameter;
  /** With `tag_hidden`, Eq. 3 is a hidden layer and this one follows it. */
  private readonly last?: [weights: Parameter, bias: Parameter];

  constructor(
    parameters: Parameters,
    private readonly settings: Settings,
    { stateSize }: Encoder,
  ) {
    const { tag_hidden, rho } = settings;
    const size = tag_hidden || TAG_COUNT;
    const lead = rho > 0 ? Math.log((1 - 3 * rho) / rho) : 0;
    const startingOutput = (_: unknown, tag: number): number => STARTING_OUTPUT + (tag === OUTSIDE ? lead : 0);
    this.decoder = new LstmLayer(parameters, "tagger/decoder", TAG_INPUTS, stateSize);
    this.fromDecoder = parameters.add("tagger/from_decoder", [stateSize, size], uniform((2 * stateSize) ** -0.5));
    this.fromWord = parameters.add("tagger/from_word", [stateSize, size], uniform((2 * stateSize) ** -0.5));
    this.bias = parameters.add("tagger/bias", [size], tag_hidden ? 0 : startingOutput);
    if (tag_hidden) {
      this.last = [
        parameters.matrix("tagger/last", size, TAG_COUNT),
        parameters.add("tagger/last_bias", [TAG_COUNT], startingOutput),
      ];
    }
  }

  /** Teacher forcing: the log-probabilities at each of the given tags, [tags of all sequences, TAG_COUNT]. */
  logProbabilities(encoded: Encoded, sequences: TaggedSentence[]): Tensor {
    const { sentences } = encoded.example;
    const lengths = sequences.map(({ tags }) => tags.length);
    const steps = lengths.reduce((sum, length) => sum + length);
    const [inputs, pointers] = [new Float32Array(steps * TAG_INPUTS), new Int32Array(steps)];
    let step = 0;
    for (const { sentence, tags } of sequences) {
      let [word, previous] = [sentences[sentence].start, START];
      for (const tag of tags) {
        inputs[step * TAG_INPUTS + previous] = 1;
        pointers[step++] = word;
        if (movesPointer(tag)) word++;
        previous = tag;
      }
    }
    const start = rows(
      this.startingStates(encoded),
      Int32Array.from(sequences, ({ sentence }) => sentence),
    );
    const input = floats(inputs, [steps, TAG_INPUTS]);
    const states = backend.lstm({ input, lengths, start, constantColumns: TAG_INPUTS }, [this.decoder.weights]);
    return tf.logSoftmax(this.output(states, rows(this.wordTerms(encoded), pointers)));
  }

  /** Summed over `tags`, which are the first rows of `logProbabilities`. As for spans, it is a KL divergence. */
  loss(logProbabilities: Tensor, tags: number[]): Tensor {
    const { rho, w } = this.settings;
    const negative = outsideTarget(rho).map((share) => share * w);
    const targets = new Float32Array(logProbabilities.size);
    for (let step = 0; step < tags.length; step++) {
      if (tags[step] !== OUTSIDE) targets[step * TAG_COUNT + tags[step]] = 1;
      else for (let tag = 0; tag < TAG_COUNT; tag++) targets[step * TAG_COUNT + tag] = negative[tag];
    }
    const floor = tags.filter((tag) => tag === OUTSIDE).length * w * entropy(outsideTarget(rho));
    return tf.sub(-floor, tf.sum(tf.mul(logProbabilities, floats(targets, logProbabilities.shape))));
  }

  /** The tags of each sentence. */
  decode(encoded: Encoded, beam: number): number[][] {
    const { sentences } = encoded.example;
    return withoutGradients(() => {
      const wordTerms = this.wordTerms(encoded);
      const [decoder, start] = [this.decoder.weights, this.startingStates(encoded)];
      const lengths = sentences.map(({ length }) => length);
      if (beam === 1) {
        const last = this.last && { weights: this.last[0].value, bias: this.last[1].value };
        const fromDecoder = this.fromDecoder.value;
        return backend.greedyTags({ decoder, start, lengths, wordTerms, fromDecoder, last, grammar: TAG_GRAMMAR });
      }
      const step = backend.lstmSteps(decoder);
      let state: LstmState = { h: start, c: tf.zerosLike(start) };
      return beamSearch(lengths, beam, (hypotheses) => {
        const tags = new Float32Array(hypotheses.length * TAG_INPUTS);
        const [parents, pointers] = [new Int32Array(hypotheses.length), new Int32Array(hypotheses.length)];
        for (const [row, { previous, parentRow, sentence, word }] of hypotheses.entries()) {
          tags[row * TAG_INPUTS + previous] = 1;
          parents[row] = parentRow;
          pointers[row] = sentences[sentence].start + word;
        }
        const earlier = state;
        const { outputs, ...next } = tf.tidy(() => {
          const carried = { h: backend.takeRows(earlier.h, parents), c: backend.takeRows(earlier.c, parents) };
          const { h, c } = step(floats(tags, [hypotheses.length, TAG_INPUTS]), carried);
          return { h, c, outputs: valuesOf(this.output(h, backend.takeRows(wordTerms, pointers))) };
        });
        tf.dispose([earlier.h, earlier.c]);
        state = next;
        return logSoftmaxOfRows(outputs);
      });
    });
  }

  /** d_0, [sentences, stateSize]: the last state of each of the encoder's directions. */
  private startingStates({ example, states }: Encoded): Tensor {
    const halves = tf.reshape(states, [-1, columnsOf(states) / 2]);
    const last = example.sentences.flatMap(({ start, length }) => [2 * (start + length - 1), 2 * start + 1]);
    return tf.reshape(rows(halves, new Int32Array(last)), [-1, columnsOf(states)]);
  }

  private wordTerms({ states }: Encoded): Tensor {
    return dense(states, this.fromWord.value, this.bias.value);
  }

  private output(decoderStates: Tensor, wordTerms: Tensor): Tensor {
    const output = tf.relu(tf.add(dense(decoderStates, this.fromDecoder.value), wordTerms));
    return this.last ? dense(output, this.last[0].value, this.last[1].value) : output;
  }
}
