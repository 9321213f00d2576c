// Documents that stand twice: in one split, where they would count double, or in two, where they leak.
import { InputError } from "../../support/errors.js";
import { sha256 } from "../../support/hash.js";
import { type Document, SPLITS, type Split } from "./document.js";
import type { SourceDocument } from "./formats/draft.js";
import { describeSource, someOf } from "./read.js";

/** The same for the same words, wherever the sentences break. */
export function textHash({ sentences }: Document): string {
  return sha256(sentences.map((words) => words.join(" ")).join(" "));
}

/** The order of documents that does not depend on the names or places of their files. */
export function compareDocuments(a: Document, b: Document): number {
  if (a.id !== b.id) return a.id < b.id ? -1 : 1;
  return textHash(a).localeCompare(textHash(b), "en");
}

/** One message for each document that has the name and the words of an earlier one. */
export function findCopies(sources: SourceDocument[]): string[] {
  const seen = new Map<string, SourceDocument>();
  return sources.flatMap((source) => {
    const key = `${textHash(source.document)} ${source.document.id}`;
    const first = seen.get(key);
    if (first) return [`the document ${describeSource(source)} is a copy of ${describeSource(first)}`];
    seen.set(key, source);
    return [];
  });
}

export function refuseCopies(sources: SourceDocument[]): void {
  const [copy] = findCopies(sources);
  if (copy) throw new InputError(`${copy}, and would count twice. Remove one of them.`);
}

/** Names the documents that have the same words in two splits, if there are any. */
export function findLeaks(splits: Record<Split, SourceDocument[]>): string | undefined {
  const seen = new Map<string, { split: Split; source: SourceDocument }>();
  const leaks: string[] = [];
  for (const split of SPLITS) {
    for (const source of splits[split]) {
      const key = textHash(source.document);
      const first = seen.get(key);
      if (!first) seen.set(key, { split, source });
      else if (first.split !== split) {
        leaks.push(`${describeSource(source)} in ${split} = ${describeSource(first.source)} in ${first.split}`);
      }
    }
  }
  if (leaks.length === 0) return undefined;
  return `the same document is in two splits, so its scores would not be held-out scores: ${someOf(leaks)}.`;
}
