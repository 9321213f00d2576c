// Mentions as CorefUD has them, for head and partial matching: sets of words and empty nodes, each with a head.
// A node is known by its position. A word's is its index, and an empty node's is a fraction between two words'.
import type { Span } from "../document.js";

export interface EmptyNode {
  position: number;
  sentence: number;
  /** Enhanced dependencies, such as "3:nsubj". */
  dependencies: string[];
}

/** A mention as a file marks it. */
export interface Marked {
  /** The first and last node of each stretch, in order. */
  parts: Span[];
  /** The head's place among the mention's nodes, counted from 1, or its first and last word. By default, 1. */
  head?: number | Span;
  line: number;
}

export interface Mention {
  nodes: number[];
  /** One node, except where CoNLL-UA gives a longer minimal span. */
  head: number[];
  /** The head, where it is an empty node. */
  zero?: EmptyNode;
}

/** "5.2" lies just after the word before it, and "0.2", which opens a sentence, just before the next. */
export function emptyPosition(id: string, wordsBefore: number): number {
  const [word, rank] = id.split(".").map(Number);
  return wordsBefore - (word === 0 ? 0 : 0.5) - 1 / (rank + 3);
}

/** The first and last word of a stretch of nodes. It ends before it starts if the stretch has empty nodes alone. */
export function wordsOf([first, last]: Span): Span {
  return [Math.max(0, Math.ceil(first)), Math.floor(last)];
}

/** Published corpora have minimal spans that lie outside their mention. As in the UA scorer, it then matches only whole. */
function minimalSpan(nodes: number[], [first, last]: Span): number[] {
  const words = nodes.filter((node) => Number.isInteger(node) && node >= first && node <= last);
  return words.length > 0 && words.length === last - first + 1 ? words : nodes;
}

/** `emptyNodes` holds them by the word before them. Undefined if the head is not in the mention. */
export function listNodes({ parts, head = 1 }: Marked, emptyNodes: Map<number, EmptyNode[]>): Mention | undefined {
  const nodes: number[] = [];
  for (const [first, last] of parts) {
    for (let word = Math.floor(first); word <= last; word++) {
      const here = [word, ...(emptyNodes.get(word) ?? []).map(({ position }) => position)];
      for (const node of here) if (node >= first && node <= last) nodes.push(node);
    }
  }
  if (typeof head === "number" && nodes[head - 1] === undefined) return undefined;
  const heads = typeof head === "number" ? [nodes[head - 1]] : minimalSpan(nodes, head);
  const zero = emptyNodes.get(Math.floor(heads[0]))?.find(({ position }) => position === heads[0]);
  return { nodes, head: heads, zero };
}
