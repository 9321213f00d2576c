// PreCo: "sentences", and "mention_clusters" of [sentence, first word, last word + 1], counted within the sentence.
import { type Entry, type JsonLayout, toIndices } from "./jsonlines.js";

function read(entry: Entry): void {
  const { draft, line, keys } = entry;
  // A sentence of one space parts two paragraphs. It has a number, but no word.
  const sentences = entry.sentences().map((words) => (words.length === 1 && words[0].trim() === "" ? [] : words));
  const offsets = [0];
  for (const [at, { length }] of sentences.entries()) offsets.push(offsets[at] + length);
  entry.name(keys.id ?? keys.doc_key);
  entry.addSentences(sentences, entry.speakers("speakers", sentences));

  for (const { entity, item } of entry.mentions("mention_clusters")) {
    const [sentence, ...pair] = toIndices(item, 3) ?? [];
    if (sentence < sentences.length) {
      const span = entry.span(pair, entity, sentences[sentence].length, "exclusive");
      if (span) draft.addMention(entity, { parts: [[offsets[sentence] + span[0], offsets[sentence] + span[1]]], line });
    } else {
      const form = `[sentence, first word, last word + 1] within sentences 0 to ${sentences.length - 1}`;
      draft.fault(`an item of chain ${entity} is not a span ${form}`, line);
    }
  }
}

export const PRECO: JsonLayout = {
  // A file converted to e2e-coref's layout may have kept PreCo's key, and is read by its pairs.
  fits: ({ mention_clusters, clusters, predicted_clusters }, side) =>
    mention_clusters !== undefined &&
    clusters === undefined &&
    (side !== "response" || toIndices([predicted_clusters].flat(2)[0], 2) === undefined),
  read,
};
