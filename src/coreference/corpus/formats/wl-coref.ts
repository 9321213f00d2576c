// wl-coref and its heirs: "cased_words", and "span_clusters" of exclusive spans over the whole document.
import type { Span } from "../document.js";
import { type Entry, type JsonLayout, toIndices } from "./jsonlines.js";

function groupSentences(entry: Entry): string[][] {
  const words = entry.words("cased_words");
  const { sent_id: sentenceOf = words.map(() => 0) } = entry.keys;
  if (!Array.isArray(sentenceOf) || sentenceOf.length !== words.length) {
    throw entry.refuse('"sent_id" must have one number for each of "cased_words".');
  }
  const starts = [...words.keys()].filter((at) => at === 0 || sentenceOf[at] !== sentenceOf[at - 1]);
  return starts.map((start, at) => words.slice(start, starts[at + 1]));
}

function read(entry: Entry): void {
  const { draft, line, keys } = entry;
  const sentences = groupSentences(entry);
  entry.addSentences(sentences, entry.speakers("speaker", sentences));
  entry.name(keys.document_id ?? keys.doc_key);
  // The parts of an OntoNotes document share its id, and are named as the CoNLL reader names them.
  const [part] = toIndices([keys.part_id], 1) ?? [0];
  if (draft.id && part > 0) draft.id += `_${part}`;

  for (const { entity, item, twinIn } of entry.mentions("clusters", "span_clusters")) {
    const span = entry.span(item, entity, draft.words.length, "exclusive");
    if (!span) continue;
    // The model links head words first, and then grows each into a span.
    const [word] = toIndices([twinIn(keys.word_clusters)], 1) ?? [-1];
    const head: Span | undefined = word >= span[0] && word <= span[1] ? [word, word] : undefined;
    draft.addMention(entity, { parts: [span], head, line });
  }
}

export const WL_COREF: JsonLayout = {
  // Its output keeps every key of its input. Beside "sentences" and their gold chains, only the response is wl-coref's.
  fits: (keys, side) =>
    "cased_words" in keys &&
    (!("sentences" in keys) || (side === "response" && "span_clusters" in keys && !("predicted_clusters" in keys))),
  read,
};
