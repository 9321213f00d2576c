// Sentence breaks for text that has none.
import type { Span } from "./document.js";
import { MAX_SENTENCE_WORDS } from "./document.js";

const FULL_STOP = /^\/?\p{Sentence_Terminal}+$/u;
const CLOSER = /^(?:[\p{Pe}\p{Pf}]|''|-R[RSC]B-)$/u;
/** Where a stretch without full stops is over the limit, it is cut into pieces of about this many words. */
const PIECE_WORDS = 100;

/** Breaks after each full stop and the quotes and brackets that close on it, but never inside one of `mentions`. */
export function splitSentences(words: string[], mentions: Span[] = []): string[][] {
  const joinedToNext = new Uint8Array(words.length);
  for (const [start, end] of mentions) joinedToNext.fill(1, start, end);

  const sentences: string[][] = [];
  let start = 0;
  const cutAfter = (last: number): void => {
    sentences.push(words.slice(start, last + 1));
    start = last + 1;
  };
  let stopped = false;
  let quoted = false;
  for (const [at, word] of words.entries()) {
    if (word === '"') quoted = !quoted;
    stopped ||= FULL_STOP.test(word);
    const next = words[at + 1];
    if (next !== undefined) {
      if (!stopped || FULL_STOP.test(next) || CLOSER.test(next) || (next === '"' && quoted)) continue;
      // In `" Go ! " she said`, the sentence goes on.
      const goesOn = !FULL_STOP.test(word) && /^[\p{Ll},;]/u.test(next);
      stopped = false;
      if (joinedToNext[at] || goesOn) continue;
    }
    if (at - start >= MAX_SENTENCE_WORDS) {
      for (let last = start; last < at; last++)
        if (last - start >= PIECE_WORDS - 1 && !joinedToNext[last]) cutAfter(last);
    }
    cutAfter(at);
  }
  return sentences;
}
