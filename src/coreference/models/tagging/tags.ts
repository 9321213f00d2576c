// The tagger's language (§2). At each word come every "[", then every "]", then "+" or "-", which moves the pointer on.
import type { TagGrammar } from "../../../tensor/backend.js";
import type { Span } from "../../corpus/document.js";
import { bySpanOrder, crosses } from "../spans/spans.js";

export const [OPEN, CLOSE, INSIDE, OUTSIDE] = [0, 1, 2, 3];
export const TAG_COUNT = 4;
/** What the decoder reads before a sentence's first tag. */
export const START = 4;

/** Half as deep again as the deepest nesting in GUM and LitBank. */
export const MAX_DEPTH = 12;

export function movesPointer(tag: number): boolean {
  return tag === INSIDE || tag === OUTSIDE;
}

/** Brackets cannot say that two mentions cross, so the later of such a pair is left out. */
export function withoutCrossing(mentions: Span[]): Span[] {
  const kept: Span[] = [];
  for (const mention of mentions.toSorted(bySpanOrder)) {
    if (!kept.some((other) => crosses(other, mention))) kept.push(mention);
  }
  return kept;
}

/** `mentions` count words from the start of the sentence, and do not cross. */
export function tagsOfMentions(mentions: Span[], length: number): number[] {
  const [opens, closes]: number[][] = [new Array(length).fill(0), new Array(length).fill(0)];
  for (const [start, end] of mentions) {
    opens[start]++;
    closes[end]++;
  }
  const tags: number[] = [];
  let depth = 0;
  for (let word = 0; word < length; word++) {
    depth += opens[word];
    for (let count = 0; count < opens[word]; count++) tags.push(OPEN);
    for (let count = 0; count < closes[word]; count++) tags.push(CLOSE);
    tags.push(depth > 0 ? INSIDE : OUTSIDE);
    depth -= closes[word];
  }
  return tags;
}

export interface TaggedMention {
  span: Span;
  /** Where its two brackets stand among the tags. */
  openStep: number;
  closeStep: number;
}

/** The mentions of well-formed tags. One in doubled brackets stands twice. */
export function mentionsOfTags(tags: number[]): TaggedMention[] {
  const open: { word: number; step: number }[] = [];
  const mentions: TaggedMention[] = [];
  let word = 0;
  for (const [step, tag] of tags.entries()) {
    if (tag === OPEN) open.push({ word, step });
    const opened = tag === CLOSE ? open.pop() : undefined;
    if (opened) mentions.push({ span: [opened.word, word], openStep: opened.step, closeStep: step });
    if (movesPointer(tag)) word++;
  }
  return mentions;
}

/** A place in a sentence's tags. `word` is the pointer of Eq. 6. */
export interface TagState {
  word: number;
  depth: number;
  previous: number;
}

export function advance({ word, depth }: TagState, tag: number): TagState {
  return {
    word: word + Number(movesPointer(tag)),
    depth: depth + Number(tag === OPEN) - Number(tag === CLOSE),
    previous: tag,
  };
}

/** Some tag is always allowed, and every path ends well-formed within `2 × maxDepth + 1` tags a word. */
export function isAllowed({ word, depth, previous }: TagState, tag: number, length: number, maxDepth: number): boolean {
  const inMention = depth > 0 || previous === CLOSE;
  if (tag === OPEN) return previous !== CLOSE && depth < maxDepth;
  if (tag === CLOSE) return depth > 0;
  if (tag === INSIDE) return inMention && (word < length - 1 || depth === 0);
  return !inMention;
}

/** `isAllowed` and `advance` as tables, for a backend's greedy pass. A state is a depth, and whether "]" came last. */
function tagGrammar(): TagGrammar {
  const tags = [OPEN, CLOSE, INSIDE, OUTSIDE];
  const states = Array.from({ length: 2 * (MAX_DEPTH + 1) }, (_, state) => ({
    word: 0,
    depth: state >> 1,
    previous: state % 2 ? CLOSE : START,
  }));
  const next = (state: TagState, tag: number, length: number): number =>
    isAllowed(state, tag, length, MAX_DEPTH) ? 2 * advance(state, tag).depth + Number(tag === CLOSE) : -1;
  const transitions = [2, 1].flatMap((length) =>
    states.flatMap((state) => tags.map((tag) => next(state, tag, length))),
  );
  return {
    transitions: Int32Array.from(transitions),
    moves: Int32Array.from(tags, (tag) => Number(movesPointer(tag))),
    mostTagsPerWord: 2 * MAX_DEPTH + 1,
  };
}

export const TAG_GRAMMAR: TagGrammar = tagGrammar();
