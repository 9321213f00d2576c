// fastcoref, whose "clusters" mean three things. Beside "tokens", as it trains on them, spans are words and inclusive.
// Beside "text", as `predict` writes them, they are exclusive: characters of a string, or words of a list.
import type { Span } from "../document.js";
import { excerpt } from "./brackets.js";
import type { SpanEnd } from "./draft.js";
import type { Entry, Item, JsonLayout } from "./jsonlines.js";
import { wordsIn } from "./plain.js";

/** `predict` writes null for a mention that starts or ends on one of the model's special tokens. */
function mentionsOf(entry: Entry): Item[] {
  const items = entry.mentions("clusters");
  const placed = items.filter(({ item }) => item !== null);
  if (placed.length < items.length) entry.draft.count("malformed_mentions", items.length - placed.length);
  return placed;
}

function readWords(entry: Entry, words: string[], usual: SpanEnd): void {
  const speakers = entry.speakers("speakers", [words]);
  // There are no sentences, but a change of speaker ends one.
  const starts = [...words.keys()].filter((at) => at === 0 || speakers[at] !== speakers[at - 1]);
  const turns = starts.map((start, at) => words.slice(start, starts[at + 1]));
  entry.addSentences(turns, speakers);
  for (const { entity, item } of mentionsOf(entry)) {
    const span = entry.span(item, entity, words.length, usual);
    if (span) entry.draft.addMention(entity, { parts: [span], line: entry.line });
  }
}

/** Adds the words of the text, cutting them at `cuts` too. Gives the count of words that end by each offset. */
function addText({ draft, line }: Entry, text: string, cuts: Set<number>): Int32Array {
  const wordsBefore = new Int32Array(text.length + 1);
  let offset = 0;
  for (const word of wordsIn(text)) {
    offset = text.indexOf(word, offset);
    for (let at = offset + 1, end = offset + word.length; at <= end; at++) {
      if (at < end && !cuts.has(at)) continue;
      draft.addWord(text.slice(offset, at), line);
      wordsBefore[at] = draft.words.length;
      offset = at;
    }
  }
  for (let at = 1; at <= text.length; at++) wordsBefore[at] ||= wordsBefore[at - 1];
  return wordsBefore;
}

/** Tokenises the text so that every mention starts and ends with a word. */
function readText(entry: Entry, text: string): void {
  const { draft, line, keys } = entry;
  // Python counts code points.
  const offsets = [0];
  for (const { length } of text) offsets.push(offsets[offsets.length - 1] + length);
  const mentions = mentionsOf(entry).flatMap(({ entity, item, twinIn }) => {
    const span = entry.span(item, entity, offsets.length - 1, "exclusive", "character");
    return span ? { entity, span, quoted: twinIn(keys.clusters_strings) } : [];
  });
  const endsOf = ([first, last]: Span): number[] => [offsets[first], offsets[last + 1]];
  const wordsBefore = addText(entry, text, new Set(mentions.flatMap(({ span }) => endsOf(span))));
  if (draft.words.length > 0) draft.startSentence("", 0);
  draft.untokenised = true;

  for (const { entity, span, quoted } of mentions) {
    const [from, to] = endsOf(span);
    const covered = text.slice(from, to);
    if (typeof quoted === "string" && quoted !== covered) {
      draft.fault(`a span covers ${excerpt(covered)}, where "clusters_strings" has ${excerpt(quoted)}`, line);
    } else if (wordsBefore[from] === wordsBefore[to]) {
      draft.fault(`the span at character ${span[0]} holds no word`, line);
    } else {
      draft.addMention(entity, { parts: [[wordsBefore[from], wordsBefore[to] - 1]], line });
    }
  }
}

function read(entry: Entry): void {
  const { doc_key, id, text, tokens } = entry.keys;
  entry.name(doc_key ?? id);
  entry.draft.lacksSentences = true;
  // As in fastcoref's own reader, tokens come before text. Its evaluation adds them, and keeps its input's other keys.
  const hasTokens = tokens !== undefined && !(Array.isArray(tokens) && tokens.length === 0);
  if (text === undefined || hasTokens) readWords(entry, entry.words("tokens"), "inclusive");
  else if (typeof text === "string") readText(entry, text);
  else readWords(entry, entry.words("text"), "exclusive");
}

export const FASTCOREF: JsonLayout = { fits: (keys) => "tokens" in keys || "text" in keys, read };
