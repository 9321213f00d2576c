// The format of e2e-coref and its heirs: one JSON object a document, spans counted over the whole document.
import { InputError, messageOf } from "../../../support/errors.js";
import type { Document, Span } from "../document.js";
import { excerpt } from "./brackets.js";
import { Draft, type ReadContext } from "./draft.js";

/** A line's keys, before they are checked. */
type Entry = Partial<
  Record<
    | "doc_key"
    | "genre"
    | "sentences"
    | "speakers"
    | "clusters"
    | "predicted_clusters"
    | "subtoken_map"
    | "sentence_map",
    unknown
  >
>;

const SPECIAL_PIECES = new Set(["[CLS]", "[SEP]", "<s>", "</s>"]);

function isListOf<T>(value: unknown, test: (item: unknown) => item is T): value is T[] {
  return Array.isArray(value) && value.every(test);
}

const isString = (value: unknown): value is string => typeof value === "string";
const isWords = (value: unknown): value is string[] => isListOf(value, isString);
const isIndex = (value: unknown): value is number => Number.isInteger(value) && (value as number) >= 0;

/** Two whole numbers, quoted or not. */
function toSpan(item: unknown): Span | undefined {
  const isEnd = (end: unknown): end is number | string => isIndex(end) || (isString(end) && /^\d+$/.test(end));
  return isListOf(item, isEnd) && item.length === 2 ? [Number(item[0]), Number(item[1])] : undefined;
}

/** One name a word, from one a word (by sentence, or in one list) or one a sentence. */
function speakersByWord(speakers: unknown, sentences: string[][], refuse: (reason: string) => InputError): string[] {
  const names = [speakers ?? []].flat(2).map((name) => (typeof name === "object" ? "" : String(name)));
  if (names.length === 0 || names.length === sentences.flat().length) return names;
  if (names.length === sentences.length) return sentences.flatMap((words, at) => words.map(() => names[at]));
  throw refuse('"speakers" must have one name for each word, or one for each sentence.');
}

/** BERT-based heirs hold segments of word pieces, with maps to words and sentences. Gives each piece's word. */
function addPieces(
  draft: Draft,
  pieces: string[],
  wordOf: number[],
  sentenceOf: number[],
  speakers: string[],
  line: number,
): number[] {
  const words: { text: string; piece: number }[] = [];
  const positions = pieces.map((text, piece) => {
    if (SPECIAL_PIECES.has(text)) return Math.max(0, words.length - 1);
    const last = words.at(-1);
    if (last && wordOf[last.piece] === wordOf[piece]) last.text += text.replace(/^##/, "");
    else words.push({ text: text.replace(/^[▁Ġ](?=.)/, ""), piece });
    return words.length - 1;
  });
  for (const [at, { text, piece }] of words.entries()) {
    if (at === 0 || sentenceOf[piece] !== sentenceOf[words[at - 1].piece]) draft.startSentence(speakers[piece]);
    draft.addWord(text, line);
  }
  return words.length > 0 ? positions : [];
}

function parseEntry(value: unknown, context: ReadContext, line: number): Draft {
  const draft = new Draft(context, line);
  const refuse = (reason: string): InputError => new InputError(reason, draft.at(line));
  const entry: Entry = typeof value === "object" && value !== null ? value : {};
  const { doc_key: id, genre, sentences, subtoken_map: wordOf, sentence_map: sentenceOf } = entry;
  if (!isListOf(sentences, isWords)) {
    throw refuse('"sentences" must be a list of lists of words, such as [["Hi", "."]].');
  }
  if (typeof id === "string" || typeof id === "number") draft.id = String(id);
  if (isString(genre)) draft.genre = genre;

  const speakers = speakersByWord(entry.speakers, sentences, refuse);
  let positions: number[] | undefined;
  if (wordOf === undefined) {
    for (const words of sentences.filter(({ length }) => length > 0)) {
      draft.startSentence(speakers[draft.words.length]);
      for (const word of words) draft.addWord(word, line);
    }
  } else {
    const pieces = sentences.flat();
    const isMap = (map: unknown): map is number[] => isListOf(map, isIndex) && map.length === pieces.length;
    if (!isMap(wordOf) || !isMap(sentenceOf)) {
      throw refuse('"subtoken_map" and "sentence_map" must each have one number for each word piece.');
    }
    positions = addPieces(draft, pieces, wordOf, sentenceOf, speakers, line);
  }

  const clusters =
    (context.predicted ? entry.predicted_clusters : undefined) ?? entry.clusters ?? entry.predicted_clusters;
  if (clusters === undefined && context.lenient) return draft;
  if (!isListOf(clusters, Array.isArray)) {
    throw refuse('"clusters" must be a list of chains, such as [[[0, 1], [4, 4]]] or [].');
  }
  const length = (positions ?? draft.words).length;
  for (const [chain, cluster] of clusters.entries()) {
    for (const item of cluster) {
      const span = toSpan(item);
      if (span && span[0] <= span[1] && span[1] < length) {
        draft.addMention(String(chain), positions ? [positions[span[0]], positions[span[1]]] : span);
      } else {
        const shown = span ? `[${span}]` : `an item of chain ${chain + 1}`;
        draft.fault(`${shown} is not a span [first word, last word] within words 0 to ${length - 1}`, line);
      }
    }
  }
  return draft;
}

/** A file that is one JSON value over many lines: a document, or a list of them. */
function parseWhole(lines: Iterable<string>): unknown {
  try {
    return JSON.parse([...lines].join("\n"));
  } catch {
    return undefined;
  }
}

export function parseJsonlines(lines: Iterable<string>, context: ReadContext): Draft[] {
  const drafts: Draft[] = [];
  let line = 0;
  for (const text of lines) {
    line++;
    if (text.trim() === "") continue;
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (error) {
      const whole = drafts.length === 0 ? parseWhole(lines) : undefined;
      if (whole) return [whole].flat().map((entry) => parseEntry(entry, context, line));
      const reason = `${excerpt(text)} is not JSON (${messageOf(error)}). Each line must hold one whole document.`;
      throw new InputError(reason, { file: context.file, line });
    }
    for (const entry of [value].flat()) drafts.push(parseEntry(entry, context, line));
  }
  return drafts;
}

export function writeJsonlines({ id, genre, sentences, speakers, clusters }: Document): string {
  const byWord = sentences.map((words, at) => words.map(() => speakers?.[at] || "-"));
  return `${JSON.stringify({ doc_key: id, genre, sentences, speakers: byWord, clusters })}\n`;
}
