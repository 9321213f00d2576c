// What `sweep data stats` counts.

import { relative } from "node:path";
import { warning } from "../../support/messages.js";
import { cleanDocument } from "./clean.js";
import { countWords, SPLITS, type Split } from "./document.js";
import { type Dropped, sumDropped } from "./dropped.js";
import { isFolder, splitOf } from "./files.js";
import { bySplit } from "./folder.js";
import type { ReadOptions, SourceDocument } from "./formats/draft.js";
import { readSources } from "./read.js";
import { findCopies, findLeaks } from "./repeats.js";

/** As annotated, before anything is dropped. */
export interface Counts {
  documents: number;
  sentences: number;
  tokens: number;
  mentions: number;
  entities: number;
  singletons: number;
}

export interface Stats extends Counts {
  /** What training would leave out or change. */
  dropped: Dropped;
  /** For a folder that has splits under it. */
  splits?: Partial<Record<Split, Counts>>;
}

function count(sources: SourceDocument[]): Counts {
  const sizes = sources.flatMap(({ entitySizes }) => entitySizes);
  return {
    documents: sources.length,
    sentences: sources.reduce((sum, { document }) => sum + document.sentences.length, 0),
    tokens: sources.reduce((sum, { document }) => sum + countWords(document), 0),
    mentions: sizes.reduce((sum, size) => sum + size, 0),
    entities: sizes.length,
    singletons: sizes.filter((size) => size === 1).length,
  };
}

/** Several paths are what a shell makes of a glob, and are read like one. */
export function corpusStats(paths: string[], options: ReadOptions): Stats {
  const sources = readSources(paths, options);
  const dropped = sumDropped(sources.flatMap((source) => [source.dropped, cleanDocument(source.document).dropped]));
  const root = paths.length === 1 && isFolder(paths[0]) ? paths[0] : undefined;
  const splitOfSource = sources.map(({ location }) => root && splitOf(relative(root, location.file)));
  const splits = bySplit((split) => sources.filter((_, at) => splitOfSource[at] === split));
  const present = SPLITS.filter((split) => splits[split].length > 0);

  const leaks = findLeaks(splits);
  const copies = findCopies(sources);
  if (leaks) options.notify?.(warning(`${leaks} Training refuses this corpus.`));
  else if (copies.length > 0) options.notify?.(warning(`${copies[0]}. Copies, all counted: ${copies.length}.`));
  const counts = present.map((split) => [split, count(splits[split])]);
  return { ...count(sources), dropped, ...(present.length > 1 && { splits: Object.fromEntries(counts) }) };
}
