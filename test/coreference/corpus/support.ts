import { join } from "node:path";
import type { Document } from "../../../src/coreference/corpus/document.js";
import { readSources } from "../../../src/coreference/corpus/read.js";
import { scratch } from "../../support/cli.js";

/** Sentences from "a b . / c d". */
export const sentences = (text: string) => text.split(" / ").map((sentence) => sentence.split(" "));

/** Chains from "0-1 4, 2-3": spans parted by spaces, chains by commas. */
export const chains = (text: string) =>
  text
    .split(", ")
    .filter(Boolean)
    .map((chain) =>
      chain.split(" ").map((span): [number, number] => {
        const [start, end = start] = span.split("-").map(Number);
        return [start, end];
      }),
    );

export const documentOf = (id: string, text: string, clusters = ""): Document => ({
  id,
  sentences: sentences(text),
  clusters: chains(clusters),
});

/** Reads `content` from a file whose name says nothing of its format. Headings are left off. */
export function read(content: string | Uint8Array, options = {}) {
  const warnings: string[] = [];
  const file = join(scratch({ "input.txt": content }), "input.txt");
  const sources = readSources([file], { ...options, notify: (message) => warnings.push(message) });
  const documents = sources.map(({ document: { heading: _heading, ...document } }) => document);
  return { documents, warnings, dropped: sources[0]?.dropped };
}

/** A CoNLL-2012 document with one word for each of the last column's `cells`. */
export function conll(cells: string, heading = "(a); part 000") {
  const rows = cells.split(" ").map((cell, at) => `a\t0\t${at}\tw${at}\t${cell}\n`);
  return `#begin document ${heading}\n${rows.join("")}\n#end document\n`;
}

/** CoNLL-U from lines of "ID FORM MISC". Comments and blank lines stay as they are. */
export const conllu = (...lines: string[]) =>
  lines.map((line) => `${line.replace(/^([\d.-]+) (.+) (\S+)$/, "$1\t$2\t_\t_\t_\t_\t0\t_\t_\t$3")}\n`).join("");

/** CoNLL-UA from lines of "ID FORM IDENTITY", with spaces between its columns as the published corpora have. */
export const conllUa = (...lines: string[]) =>
  lines.map((line) => `${line.replace(/^([\d.-]+) (\S+) (\S+)$/, `$1  $2${"  _".repeat(8)}  $3  _`)}\n`).join("");
