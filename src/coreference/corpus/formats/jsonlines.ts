// What the JSON formats share: one object a document, with chains that are lists of spans.

import { InputError, messageOf } from "../../../support/errors.js";
import type { Span } from "../document.js";
import { amongSpans, doubt } from "../doubt.js";
import { excerpt } from "./brackets.js";
import { Draft, type ReadContext, type SpanEnd } from "./draft.js";

/** An object's keys, before they are checked. */
export type Keys = Partial<
  Record<
    | "cased_words"
    | "clusters"
    | "clusters_strings"
    | "doc_key"
    | "document_id"
    | "genre"
    | "id"
    | "mention_clusters"
    | "part_id"
    | "predicted_clusters"
    | "sent_id"
    | "sentence_map"
    | "sentences"
    | "span_clusters"
    | "span_end"
    | "speaker"
    | "speakers"
    | "subtoken_map"
    | "text"
    | "tokens"
    | "word_clusters",
    unknown
  >
>;

export interface JsonLayout {
  /** One tool's output may keep the keys of another's, so the layout can differ between a key and a response. */
  fits(keys: Keys, side: ReadContext["side"]): boolean;
  /** Fills `entry.draft`. */
  read(entry: Entry): void;
}

/** An item of a chain, before it is checked. */
export interface Item {
  entity: string;
  item: unknown;
  /** The item at the same place in another list of chains. */
  twinIn(chains: unknown): unknown;
}

export function isListOf<T>(value: unknown, test: (item: unknown) => item is T): value is T[] {
  return Array.isArray(value) && value.every(test);
}

const isString = (value: unknown): value is string => typeof value === "string";
export const isWords = (value: unknown): value is string[] => isListOf(value, isString);
export const isIndex = (value: unknown): value is number => Number.isInteger(value) && (value as number) >= 0;

/** So many whole numbers, quoted or not. */
export function toIndices(item: unknown, count: number): number[] | undefined {
  const isNumber = (one: unknown): one is number | string => isIndex(one) || (isString(one) && /^\d+$/.test(one));
  return isListOf(item, isNumber) && item.length === count ? item.map(Number) : undefined;
}

function howToSettle(end: SpanEnd, { side }: ReadContext): string {
  const flag = side === "key" ? "--key-span-end" : "--span-end";
  return `${flag} ${end} (or put "span_end": "${end}" in each document)`;
}

/** One document's object, and the draft that it becomes. */
export class Entry {
  readonly draft: Draft;
  /** For each span whose end was taken to be inclusive unasked, whether it could be nothing else. */
  readonly proofs: boolean[] = [];
  private readonly statedEnd?: SpanEnd;

  constructor(
    readonly keys: Keys,
    private readonly context: ReadContext,
    readonly line: number,
  ) {
    this.draft = new Draft(context, line);
    if (isString(keys.genre)) this.draft.genre = keys.genre;
    const { span_end: end } = keys;
    if (end !== undefined && end !== "inclusive" && end !== "exclusive") {
      throw this.refuse('"span_end" must be "inclusive" or "exclusive".');
    }
    this.statedEnd = context.spanEnd ?? end;
  }

  refuse(reason: string): InputError {
    return new InputError(reason, this.draft.at(this.line));
  }

  name(id: unknown): void {
    if (typeof id === "string" || typeof id === "number") this.draft.id = String(id);
  }

  words(key: keyof Keys): string[] {
    const words = this.keys[key];
    if (!isWords(words)) throw this.refuse(`"${key}" must be a list of words, such as ["Hi", "."].`);
    return words;
  }

  sentences(): string[][] {
    const { sentences } = this.keys;
    if (isListOf(sentences, isWords)) return sentences;
    throw this.refuse('"sentences" must be a list of lists of words, such as [["Hi", "."]].');
  }

  /** One name a word, from one a word (by sentence, or in one list) or one a sentence. */
  speakers(key: keyof Keys, sentences: string[][]): string[] {
    const names = [this.keys[key] ?? []].flat(2).map((name) => (typeof name === "object" ? "" : String(name)));
    if (names.length === 0 || names.length === sentences.flat().length) return names;
    if (names.length === sentences.length) return sentences.flatMap((words, at) => words.map(() => names[at]));
    throw this.refuse(`"${key}" must have one name for each word, or one for each sentence.`);
  }

  addSentences(sentences: string[][], speakers: string[] = []): void {
    for (const words of sentences.filter(({ length }) => length > 0)) {
      this.draft.startSentence(speakers[this.draft.words.length]);
      for (const word of words) this.draft.addWord(word, this.line);
    }
  }

  /** The items under the first of these keys that is there. Gold chains come first, so a response takes the last. */
  mentions(...names: (keyof Keys)[]): Item[] {
    const present = [...names, "predicted_clusters" as const].filter((name) => (this.keys[name] ?? null) !== null);
    const name = present.at(this.context.side === "response" ? -1 : 0);
    if (name === undefined && this.context.lenient) return [];
    const chains = name && this.keys[name];
    if (!isListOf(chains, Array.isArray)) {
      throw this.refuse(`"${name ?? names.at(-1)}" must be a list of chains, each a list of spans, or [].`);
    }
    return chains.flatMap((chain, index) =>
      chain.map((item, at) => ({
        entity: String(index + 1),
        item,
        twinIn: (others: unknown) =>
          Array.isArray(others) && others.length === chains.length && others[index]?.length === chain.length
            ? others[index][at]
            : undefined,
      })),
    );
  }

  /** The first and last of `length` units that a pair of numbers covers. `usual` is what the layout means by its end. */
  span(item: unknown, entity: string, length: number, usual: SpanEnd, unit = "word"): Span | undefined {
    const pair = toIndices(item, 2);
    const fits = (end: SpanEnd): Span | undefined => {
      if (!pair) return undefined;
      const last = end === "inclusive" ? pair[1] : pair[1] - 1;
      return pair[0] <= last && last < length ? [pair[0], last] : undefined;
    };
    const end = this.statedEnd ?? usual;
    const span = fits(end);
    if (span) {
      if (!this.statedEnd && end === "inclusive") this.proofs.push(span[0] === span[1]);
      return span;
    }
    const other = end === "inclusive" ? "exclusive" : "inclusive";
    const shown = pair ? `[${pair}]` : `an item of chain ${entity}`;
    const form = `[first ${unit}, last ${unit}${end === "inclusive" ? "" : " + 1"}]`;
    const hint = fits(other) ? `. If this file's ends are ${other}, pass ${howToSettle(other, this.context)}` : "";
    this.draft.fault(`${shown} is not a span ${form} within ${unit}s 0 to ${length - 1}${hint}`, this.line);
    return undefined;
  }
}

/** A file that is one JSON value over many lines: a document, or a list of them. */
function parseWhole(lines: Iterable<string>): unknown {
  try {
    return JSON.parse([...lines].join("\n"));
  } catch {
    return undefined;
  }
}

function* valuesOf(lines: Iterable<string>, file: string): Generator<[value: unknown, line: number]> {
  let line = 0;
  let first = true;
  for (const text of lines) {
    line++;
    if (text.trim() === "") continue;
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch (error) {
      const whole = first ? parseWhole(lines) : undefined;
      if (whole) return yield [whole, line];
      const reason = `${excerpt(text)} is not JSON (${messageOf(error)}). Each line must hold one whole document.`;
      throw new InputError(reason, { file, line });
    }
    first = false;
    yield [value, line];
  }
}

/** Each object is read by the first of `layouts` that fits it. */
export function parseJsonlines(lines: Iterable<string>, context: ReadContext, layouts: JsonLayout[]): Draft[] {
  const drafts: Draft[] = [];
  const proofs: boolean[] = [];
  let unreadKey: string | undefined;
  for (const [value, line] of valuesOf(lines, context.file)) {
    for (const object of [value].flat()) {
      const entry = new Entry(typeof object === "object" && object !== null ? object : {}, context, line);
      const layout = layouts.find(({ fits }) => fits(entry.keys, context.side));
      if (!layout)
        throw entry.refuse('a document needs its words, under "sentences", "tokens", "cased_words" or "text".');
      layout.read(entry);
      drafts.push(entry.draft);
      for (const proof of entry.proofs) proofs.push(proof);
      if (context.side === "response" && !("predicted_clusters" in entry.keys)) {
        unreadKey ??= Object.keys(entry.keys).find((key) => /pred|sys/i.test(key) && /cluster|chain/i.test(key));
      }
    }
  }
  const { file } = context;
  // Nearly every text has a mention of one word, and only inclusive ends can write it as [4, 4].
  if (proofs.length > 0 && !proofs.includes(true) && !context.wordsOnly) {
    const reason = "no span starts and ends at the same word, so its ends could be inclusive or exclusive.";
    const fix = `If they are not inclusive, as the layout has them, pass ${howToSettle("exclusive", context)}.`;
    doubt(amongSpans(proofs.length, context), `${reason} ${fix}`, { file });
  }
  if (unreadKey !== undefined) {
    const fix = 'If it holds the chains to score, name it "predicted_clusters".';
    doubt(context, `${excerpt(unreadKey)} is not read. ${fix}`, { file });
  }
  return drafts;
}
