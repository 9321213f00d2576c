// Where one side is running text, its words are of our own making, and only the characters can be compared.
import type { Document, Span } from "../corpus/document.js";
import { sumDropped } from "../corpus/dropped.js";
import type { SourceDocument } from "../corpus/formats/draft.js";
import type { Mention } from "../corpus/formats/nodes.js";

function spellings({ sentences }: Document): string[] {
  return sentences.flat().map((word) => word.replace(/\s/g, ""));
}

/** The same however the text is cut into words. */
export function lettersOf(document: Document): string {
  return spellings(document).join("");
}

/** Where each word starts among the document's letters, and then where the last ends. */
function offsetsOf(document: Document): number[] {
  const offsets = [0];
  for (const [at, { length }] of spellings(document).entries()) offsets.push(offsets[at] + length);
  return offsets;
}

/** The response with its mentions moved to the key's words, if either is running text and their letters agree. */
export function onWordsOf(key: SourceDocument, response: SourceDocument): SourceDocument {
  if (!key.untokenised && !response.untokenised) return response;
  const letters = lettersOf(key.document);
  if (letters === "" || letters !== lettersOf(response.document)) return response;

  const [keyOffsets, offsets] = [offsetsOf(key.document), offsetsOf(response.document)];
  const wordAt = new Int32Array(letters.length + 1).fill(keyOffsets.length - 2);
  for (let word = 0; word + 1 < keyOffsets.length; word++) wordAt.fill(word, keyOffsets[word], keyOffsets[word + 1]);
  const move = ([start, end]: Span): Span => [
    wordAt[offsets[start]],
    wordAt[Math.max(offsets[start], offsets[end + 1] - 1)],
  ];
  const isWidened = (span: Span): boolean => {
    const [start, end] = move(span);
    return keyOffsets[start] !== offsets[span[0]] || keyOffsets[end + 1] !== offsets[span[1] + 1];
  };
  const moveNodes = (nodes: number[]): number[] => {
    const spans = nodes.filter(Number.isInteger).map((word) => move([word, word]));
    return [
      ...new Set(spans.flatMap(([start, end]) => Array.from({ length: end - start + 1 }, (_, at) => start + at))),
    ];
  };
  // Running text has no zeros to match.
  const moveMention = ({ nodes, head, zero }: Mention): Mention[] =>
    zero ? [] : [{ nodes: moveNodes(nodes), head: moveNodes(head).slice(0, 1) }];

  const { clusters } = response.document;
  const widened = { mentions_inside_words: clusters.flat().filter(isWidened).length };
  return {
    ...response,
    document: { ...key.document, clusters: clusters.map((cluster) => cluster.map(move)) },
    chains: response.chains.map((chain) => chain.flatMap(moveMention)),
    dropped: sumDropped([response.dropped, widened]),
  };
}
