// Cuts a document's spans into blocks that fit in the cache, and says which rows of the word table each span adds up.
import { RunningSums, SpanSums } from "../../../tensor/mixtures.js";
import type { Example } from "../input/example.js";
import { placeOfSpan, type Spans } from "./spans.js";

export type Range = [from: number, to: number];

/** Whole sentences. Their spans read no other word's rows. */
export interface SentenceGroup {
  words: Range;
  blocks: Range[];
}

export function groupSpans({ sentences }: Example, spans: Spans, blockSize: number): SentenceGroup[] {
  const groups: SentenceGroup[] = [];
  let [firstWord, firstSpan] = [0, 0];
  for (const [index, { start, length }] of sentences.entries()) {
    const nextSpan = placeOfSpan(spans, start + length, 0);
    const count = nextSpan - firstSpan;
    if (count < blockSize * 0.75 && index < sentences.length - 1) continue;
    const parts = Math.max(1, Math.round(count / blockSize));
    const edge = (part: number): number => firstSpan + Math.floor((count * part) / parts);
    const blocks = Array.from({ length: parts }, (_, part): Range => [edge(part), edge(part + 1)]);
    groups.push({ words: [firstWord, start + length], blocks });
    [firstWord, firstSpan] = [start + length, nextSpan];
  }
  return groups;
}

export function runningSums({ sentences, words }: Example): RunningSums {
  return new RunningSums(new Int32Array([...sentences.map(({ start }) => start), words.length]));
}

/** [spans of the block, rows of the group]. `spans` are all that start at each word, up to some width. */
export function spanMixture(
  { sentenceOf }: Example,
  spans: Spans,
  [firstWord, afterWords]: Range,
  [from, to]: Range,
  rowsPerWord: number,
): SpanSums {
  const count = afterWords - firstWord;
  const [firstRows, follows] = [new Int32Array(count + 1), new Int32Array(count)];
  for (let item = 0, word = firstWord; item <= count; item++, word++) {
    firstRows[item] = placeOfSpan(spans, word, word) - from;
    if (item > 0 && item < count && sentenceOf[word - 1] === sentenceOf[word]) follows[item] = 1;
  }
  return new SpanSums(to - from, firstRows, follows, rowsPerWord);
}
