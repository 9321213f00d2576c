// A corpus on disk: a folder with train, dev and test under it.

import { relative } from "node:path";
import { InputError } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { countWords, SPLITS, type Split } from "./document.js";
import { doubt } from "./doubt.js";
import { listFiles, splitOf } from "./files.js";
import type { ReadOptions, SourceDocument } from "./formats/draft.js";
import { readFiles, someOf } from "./read.js";
import { compareDocuments, findLeaks, refuseCopies } from "./repeats.js";

/** The CoNLL-2012 release holds these side by side under each split. */
const LANGUAGE_FOLDER = /[/\\]data[/\\](arabic|chinese|english)[/\\]annotations[/\\]/;

export function bySplit<T>(make: (split: Split) => T): Record<Split, T> {
  return { train: make("train"), dev: make("dev"), test: make("test") };
}

export function findSplitFiles(folder: string): Record<Split, string[]> & { other: string[] } {
  const files = { ...bySplit((): string[] => []), other: [] as string[] };
  for (const file of listFiles(folder)) files[splitOf(relative(folder, file)) ?? "other"].push(file);
  const missing = SPLITS.filter((split) => files[split].length === 0);
  if (missing.length > 0) {
    throw new InputError(
      `the corpus in ${folder} has no files for ${missing.join(" or ")}. It needs the folders train, dev (or development) and test, or files named like train.jsonlines.`,
    );
  }
  return files;
}

/** Each split's documents, in the order of their names. */
export function readSplits(folder: string, options: ReadOptions): Record<Split, SourceDocument[]> {
  const files = findSplitFiles(folder);
  if (files.other.length > 0) options.notify?.(warning(`passed over ${someOf(files.other)}: in no split.`));
  const languages = new Set(files.train.flatMap((file) => LANGUAGE_FOLDER.exec(file)?.[1] ?? []));
  if (languages.size > 1) {
    doubt(options, `${folder} mixes languages (${[...languages].join(", ")}). Copy out the one to train on.`);
  }
  const splits = bySplit((split) => {
    const sources = readFiles(files[split], options).filter(({ document }) => countWords(document) > 0);
    if (sources.length === 0) throw new InputError(`the corpus in ${folder} has no ${split} document.`);
    if (sources.every(({ entitySizes }) => entitySizes.every((size) => size < 2))) {
      doubt(options, `no ${split} document in ${folder} has a chain of two mentions, so there is nothing to find.`);
    }
    refuseCopies(sources);
    return sources.sort((a, b) => compareDocuments(a.document, b.document));
  });
  const leaks = findLeaks(splits);
  if (leaks) throw new InputError(`${leaks} Remove it from one of them.`);
  return splits;
}
