// The format of e2e-coref and its heirs: "sentences", and "clusters" of inclusive spans over the whole document.
import type { Document } from "../document.js";
import type { Draft } from "./draft.js";
import { type Entry, isIndex, isListOf, type JsonLayout } from "./jsonlines.js";

const SPECIAL_PIECES = new Set(["[CLS]", "[SEP]", "<s>", "</s>"]);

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

function read(entry: Entry): void {
  const { draft, line, keys } = entry;
  const sentences = entry.sentences();
  const speakers = entry.speakers("speakers", sentences);
  entry.name(keys.doc_key);
  let positions: number[] | undefined;
  if (keys.subtoken_map === undefined) {
    entry.addSentences(sentences, speakers);
  } else {
    const pieces = sentences.flat();
    const isMap = (map: unknown): map is number[] => isListOf(map, isIndex) && map.length === pieces.length;
    if (!isMap(keys.subtoken_map) || !isMap(keys.sentence_map)) {
      throw entry.refuse('"subtoken_map" and "sentence_map" must each have one number for each word piece.');
    }
    positions = addPieces(draft, pieces, keys.subtoken_map, keys.sentence_map, speakers, line);
  }
  for (const { entity, item } of entry.mentions("clusters")) {
    const span = entry.span(item, entity, (positions ?? draft.words).length, "inclusive");
    if (span) draft.addMention(entity, { parts: [positions ? [positions[span[0]], positions[span[1]]] : span], line });
  }
}

export const E2E: JsonLayout = { fits: (keys) => "sentences" in keys, read };

export function writeJsonlines({ id, genre, sentences, speakers, clusters }: Document): string {
  const byWord = sentences.map((words, at) => words.map(() => speakers?.[at] || "-"));
  const endsAreEvident = clusters.length === 0 || clusters.flat().some(([start, end]) => start === end);
  const ends = endsAreEvident ? {} : { span_end: "inclusive" };
  return `${JSON.stringify({ doc_key: id, genre, sentences, speakers: byWord, clusters, ...ends })}\n`;
}
