// How far two candidates are made of the same words, which a frozen encoder's vectors tell only roughly.
import type { Example } from "../input/example.js";
import type { Spans } from "../spans/spans.js";

const [SAME_LAST_WORD, SOME_SHARED, ALL_SHARED, SAME_TEXT] = [1, 2, 4, 6];

/** The number of values that a `WordMatch` gives. */
export const MATCHES: number = SAME_TEXT + 1;

export type WordMatch = (anaphor: number, antecedent: number) => number;

/** Short words in lower case are mostly articles, pronouns and prepositions, which unrelated mentions share. */
function isTelling(word: string, startsSentence: boolean): boolean {
  return word.length > 3 || (!startsSentence && word !== word.toLowerCase());
}

export function wordMatch({ words, sentences, sentenceOf }: Example, { starts, ends }: Spans): WordMatch {
  const ids = new Map<string, number>();
  const idOf = (text: string): number => ids.get(text) ?? ids.set(text, ids.size).size - 1;
  const wordIds = words.map((word) => idOf(word.toLowerCase()));
  const texts = starts.map((start, index) => idOf(` ${wordIds.slice(start, ends[index] + 1).join()}`));
  const telling = Array.from(starts, (start, index) =>
    wordIds
      .slice(start, ends[index] + 1)
      .filter((_, at) => isTelling(words[start + at], sentences[sentenceOf[start]].start === start + at)),
  );
  return (anaphor, antecedent) => {
    if (texts[anaphor] === texts[antecedent]) return SAME_TEXT;
    let shared = 0;
    for (const word of telling[anaphor]) if (telling[antecedent].includes(word)) shared++;
    const sharing = shared === 0 ? 0 : shared === telling[anaphor].length ? ALL_SHARED : SOME_SHARED;
    return sharing + (wordIds[ends[anaphor]] === wordIds[ends[antecedent]] ? SAME_LAST_WORD : 0);
  };
}
