// Beam search over well-formed tag sequences, for all of a document's sentences at once. It knows no tensors.
import { advance, isAllowed, MAX_DEPTH, START, TAG_COUNT, type TagState } from "./tags.js";

export interface Hypothesis extends TagState {
  sentence: number;
  score: number;
  /** The row, in the step before, of the hypothesis that this one continues; its sentence at the first step. */
  parentRow: number;
  parent?: Hypothesis;
}

/** The log-probabilities of each hypothesis's next tag, [hypotheses × TAG_COUNT]. */
export type StepScorer = (hypotheses: Hypothesis[]) => Float32Array;

export function beamSearch(lengths: number[], width: number, score: StepScorer, maxDepth = MAX_DEPTH): number[][] {
  const finished: (Hypothesis | undefined)[] = lengths.map(() => undefined);
  let live = lengths.map(
    (_, sentence): Hypothesis => ({ sentence, word: 0, depth: 0, previous: START, score: 0, parentRow: sentence }),
  );
  while (live.length > 0) {
    const scores = score(live);
    const continuations = new Map<number, Hypothesis[]>();
    for (const [row, parent] of live.entries()) {
      const { sentence } = parent;
      const siblings = continuations.get(sentence) ?? [];
      continuations.set(sentence, siblings);
      for (let tag = 0; tag < TAG_COUNT; tag++) {
        if (!isAllowed(parent, tag, lengths[sentence], maxDepth)) continue;
        const { word, depth } = advance(parent, tag);
        const total = parent.score + scores[row * TAG_COUNT + tag];
        siblings.push({ sentence, word, depth, previous: tag, score: total, parentRow: row, parent });
      }
    }
    live = [];
    for (const [sentence, siblings] of continuations) {
      for (const hypothesis of siblings.sort((a, b) => b.score - a.score).slice(0, width)) {
        // Scores only fall, so nothing behind a finished sequence can overtake it.
        const best = finished[sentence];
        if (best && !(hypothesis.score > best.score)) break;
        if (hypothesis.word < lengths[sentence]) live.push(hypothesis);
        else finished[sentence] = hypothesis;
      }
    }
  }
  return finished.map((last) => {
    const tags: number[] = [];
    for (let step = last; step?.parent; step = step.parent) tags.push(step.previous);
    return tags.reverse();
  });
}
