// Heads for mentions whose file marks none.
import { MAX_SENTENCE_WORDS } from "../corpus/document.js";
import type { Mention } from "../corpus/formats/nodes.js";

/** A word and those above it. The limit ends the climb in a tree that has a cycle. */
function ancestry(word: number, parents: number[]): number[] {
  const path: number[] = [];
  for (let at = word; at >= 0 && path.length < MAX_SENTENCE_WORDS; at = parents[at]) path.push(at);
  return path;
}

/** The head is the word whose parent lies outside the mention. Of several, one above all the others, or the first. */
export function withTreeHead(mention: Mention, parents: number[]): Mention {
  const words = new Set(mention.nodes.filter(Number.isInteger));
  const tops = [...words].filter((word) => !words.has(parents[word]));
  if (tops.length === 0) return mention;
  const highest = new Set(tops.map((top) => ancestry(top, parents).findLast((word) => words.has(word)) ?? top));
  return { nodes: mention.nodes, head: [highest.size === 1 ? [...highest][0] : tops[0]] };
}

/** True also of a file that gives every head as 1, as writers without a parser do. */
export function lacksHeads(mentions: Mention[]): boolean {
  return mentions.some(({ nodes }) => nodes.length > 1) && mentions.every(({ nodes, head }) => head[0] === nodes[0]);
}
