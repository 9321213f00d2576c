// fastcoref, whose "clusters" mean three things. Beside "tokens", as it trains on them, spans are words and inclusive.
// Beside "text", as `predict` writes them, they are exclusive: characters of a string, or words of a list.
import { excerpt } from "./brackets.js";
import type { SpanEnd } from "./draft.js";
import type { Entry, JsonLayout } from "./jsonlines.js";
import { wordsIn } from "./plain.js";

function readWords(entry: Entry, words: string[], usual: SpanEnd): void {
  const speakers = entry.speakers("speakers", [words]);
  // There are no sentences, but a change of speaker ends one.
  const starts = [...words.keys()].filter((at) => at === 0 || speakers[at] !== speakers[at - 1]);
  const turns = starts.map((start, at) => words.slice(start, starts[at + 1]));
  entry.addSentences(turns, speakers);
  for (const { entity, item } of entry.mentions("clusters")) {
    const span = entry.span(item, entity, words.length, usual);
    if (span) entry.draft.addMention(entity, { parts: [span], line: entry.line });
  }
}

/** Tokenises the text so that every mention starts and ends with a word. */
function readText(entry: Entry, text: string): void {
  const { draft, line, keys } = entry;
  // Python counts code points.
  const characters = [...text];
  const mentions = entry.mentions("clusters").flatMap(({ entity, item, twinIn }) => {
    const span = entry.span(item, entity, characters.length, "exclusive", "character");
    return span ? { entity, start: span[0], end: span[1] + 1, quoted: twinIn(keys.clusters_strings) } : [];
  });
  const cuts = new Set([characters.length, ...mentions.flatMap(({ start, end }) => [start, end])]);
  /** At each cut, the words before it and its offset in the string. */
  const places = new Map<number, { words: number; offset: number }>();
  let [previous, offset] = [0, 0];
  for (const cut of [...cuts].sort((a, b) => a - b)) {
    const piece = characters.slice(previous, cut).join("");
    for (const word of wordsIn(piece)) draft.addWord(word, line);
    [previous, offset] = [cut, offset + piece.length];
    places.set(cut, { words: draft.words.length, offset });
  }
  if (draft.words.length > 0) draft.startSentence("", 0);
  draft.untokenised = true;

  for (const { entity, start, end, quoted } of mentions) {
    const [from, to] = [start, end].flatMap((cut) => places.get(cut) ?? []);
    const covered = text.slice(from.offset, to.offset);
    if (typeof quoted === "string" && quoted !== covered) {
      draft.fault(`a span covers ${excerpt(covered)}, where "clusters_strings" has ${excerpt(quoted)}`, line);
    } else if (from.words === to.words) {
      draft.fault(`the span at character ${start} holds no word`, line);
    } else {
      draft.addMention(entity, { parts: [[from.words, to.words - 1]], line });
    }
  }
}

function read(entry: Entry): void {
  const { doc_key, id, text, tokens, clusters_strings } = entry.keys;
  entry.name(doc_key ?? id);
  // As in fastcoref's own reader, tokens come before text, unless the line is what `predict` wrote.
  const hasTokens = tokens !== undefined && !(Array.isArray(tokens) && tokens.length === 0);
  if (text === undefined || (hasTokens && !clusters_strings)) readWords(entry, entry.words("tokens"), "inclusive");
  else if (typeof text === "string") readText(entry, text);
  else readWords(entry, entry.words("text"), "exclusive");
}

export const FASTCOREF: JsonLayout = { fits: (keys) => "tokens" in keys || "text" in keys, read };
