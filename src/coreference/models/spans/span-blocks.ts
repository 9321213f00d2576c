// Cuts a document's spans into blocks that fit in the cache, and says which rows of the word table each span adds up.
import { SparseMatrix } from "../../../tensor/sparse-matrix.js";
import type { Example } from "../input/example.js";
import type { Spans } from "./spans.js";

export type Range = [from: number, to: number];

/** Whole sentences. Their spans read no other word's rows. */
export interface SentenceGroup {
  words: Range;
  blocks: Range[];
}

export function groupSpans({ sentences }: Example, { starts }: Spans, blockSize: number): SentenceGroup[] {
  const groups: SentenceGroup[] = [];
  let [firstWord, firstSpan, nextSpan] = [0, 0, 0];
  for (const [index, { start, length }] of sentences.entries()) {
    while (nextSpan < starts.length && starts[nextSpan] < start + length) nextSpan++;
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

/** [words, words]: sums each word with those before it in its sentence. */
export function runningSums({ sentences, words }: Example): SparseMatrix {
  const entries = sentences.reduce((sum, { length }) => sum + (length * (length + 1)) / 2, 0);
  const matrix = new SparseMatrix(words.length, words.length, entries);
  for (const { start, length } of sentences) {
    for (let word = start; word < start + length; word++) {
      for (let earlier = start; earlier <= word; earlier++) matrix.add(word, earlier, 1);
    }
  }
  return matrix;
}

/**
 * [spans of the block, rows of the group]. A word's rows are its part as a start, as an end and, where there are three,
 * its running sum: the difference of two of those, over the width, is a span's mean.
 */
export function spanMixture(
  { sentenceOf }: Example,
  { starts, ends }: Spans,
  [firstWord, afterWords]: Range,
  [from, to]: Range,
  rowsPerWord: number,
): SparseMatrix {
  const matrix = new SparseMatrix(to - from, (afterWords - firstWord) * rowsPerWord, 4 * (to - from));
  for (let index = from; index < to; index++) {
    const start = starts[index];
    const startRow = (start - firstWord) * rowsPerWord;
    const endRow = (ends[index] - firstWord) * rowsPerWord;
    matrix.add(index - from, startRow, 1);
    matrix.add(index - from, endRow + 1, 1);
    if (rowsPerWord < 3) continue;
    const share = 1 / (ends[index] - start + 1);
    matrix.add(index - from, endRow + 2, share);
    if (start > 0 && sentenceOf[start - 1] === sentenceOf[start]) matrix.add(index - from, startRow - 1, -share);
  }
  return matrix;
}
