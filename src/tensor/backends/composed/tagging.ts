import type { LstmState, Primitives, TagDecoding } from "../../backend.js";
import { floats, tf, valuesOf } from "../../library.js";
import type { LstmKernels } from "./lstm.js";

/** All sentences step together, and each step's scores are read back to choose its tags. */
export function greedyTags(
  ops: Pick<Primitives & LstmKernels, "product" | "takeRows" | "lstmStep">,
  decoding: TagDecoding,
): number[][] {
  const { decoder, start, lengths, wordTerms, fromDecoder, last } = decoding;
  const { transitions, moves } = decoding.grammar;
  const tagCount = moves.length;
  let words = 0;
  const sentences = lengths.map((length, row) => {
    words += length;
    return { row, word: words - length, after: words, state: 0, tags: [] as number[] };
  });
  let carried: LstmState = { h: tf.clone(start), c: tf.zerosLike(start) };

  for (let going = sentences; going.length > 0; going = going.filter(({ word, after }) => word < after)) {
    const previous = new Float32Array(going.length * (tagCount + 1));
    for (const [lane, { tags }] of going.entries()) previous[lane * (tagCount + 1) + (tags.at(-1) ?? tagCount)] = 1;
    const [rows, pointers] = [Int32Array.from(going, ({ row }) => row), Int32Array.from(going, ({ word }) => word)];
    const { scores, ...next } = tf.tidy(() => {
      const before = { h: ops.takeRows(carried.h, rows), c: ops.takeRows(carried.c, rows) };
      const { h, c } = ops.lstmStep(floats(previous, [going.length, tagCount + 1]), before, decoder);
      const output = tf.relu(tf.add(ops.product(h, fromDecoder), ops.takeRows(wordTerms, pointers)));
      return { h, c, scores: valuesOf(last ? ops.product(output, last.weights, { bias: last.bias }) : output) };
    });
    tf.dispose([carried.h, carried.c]);
    carried = next;

    for (const [lane, sentence] of going.entries()) {
      const first = (sentence.word + 1 === sentence.after ? transitions.length / 2 : 0) + sentence.state * tagCount;
      const allowed = [...moves.keys()].filter((tag) => transitions[first + tag] >= 0);
      const best = allowed.reduce((a, b) => (scores[lane * tagCount + b] > scores[lane * tagCount + a] ? b : a));
      sentence.tags.push(best);
      Object.assign(sentence, { row: lane, word: sentence.word + moves[best], state: transitions[first + best] });
    }
  }
  tf.dispose([carried.h, carried.c]);
  return sentences.map(({ tags }) => tags);
}
