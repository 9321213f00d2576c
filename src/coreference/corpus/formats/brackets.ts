// The bracket notation of CoNLL-2012 and CorefUD: "(1" opens a mention of entity 1, "1)" closes it, "(1)" does both.
import type { Cluster } from "../document.js";

export interface Bracket {
  label: string;
  opens: boolean;
  closes: boolean;
}

const BRACKET = /\|?(\(?)([^()|]+)(\)?)\|?/y;

/** Undefined where the text is not a row of brackets. */
export function parseBrackets(text: string): Bracket[] | undefined {
  const brackets: Bracket[] = [];
  BRACKET.lastIndex = 0;
  while (BRACKET.lastIndex < text.length) {
    const match = BRACKET.exec(text);
    if (!match || !(match[1] || match[3])) return undefined;
    brackets.push({ label: match[2], opens: match[1] !== "", closes: match[3] !== "" });
  }
  return brackets;
}

export interface WordBrackets {
  /** Chains with a longer mention that starts at this word, outermost first. */
  opening: number[];
  single: number[];
  /** Innermost first. */
  closing: number[];
}

/** The brackets at each word, as indices into `clusters`. */
export function bracketsByWord(clusters: Cluster[], words: number): WordBrackets[] {
  const brackets = Array.from({ length: words }, (): WordBrackets => ({ opening: [], single: [], closing: [] }));
  const mentions = clusters.flatMap((cluster, chain) => cluster.map(([start, end]) => ({ start, end, chain })));
  for (const { start, end, chain } of mentions.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (start === end) {
      brackets[start].single.push(chain);
    } else {
      brackets[start].opening.push(chain);
      brackets[end].closing.unshift(chain);
    }
  }
  return brackets;
}

/** Text for one field of a line. */
export function asField(text: string): string {
  return text.replace(/[\t\r\n]/g, " ").replace(/^ +| +$/g, "") || "_";
}

/** The start of a piece of input, for a message. */
export function excerpt(text: string): string {
  return JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}…` : text);
}
