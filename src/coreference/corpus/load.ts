// From the `corpus` parameter to documents ready to train on.
import { basename } from "node:path";
import { InputError, suggestion } from "../../support/errors.js";
import { resolveUserPath } from "../../support/files/paths.js";
import { CATALOGUE, CORPUS_NAMES, type CorpusName, isCorpusName } from "./catalogue/catalogue.js";
import { findLocalCopy, provideCorpus, provideFuller } from "./catalogue/provide.js";
import { cleanDocument } from "./clean.js";
import { type Corpus, type Document, SPLITS, type Span, type Split } from "./document.js";
import { type Dropped, labelDropped, sumDropped } from "./dropped.js";
import { isFolder } from "./files.js";
import { bySplit, findSplitFiles, readSplits } from "./folder.js";
import { readDocuments } from "./read.js";
import { textHash } from "./repeats.js";
import { generateSample, sampleSize } from "./sample/sample.js";

export interface LoadOptions {
  /** Where a relative path starts. */
  directory: string;
  lenient?: boolean;
  notify(message: string): void;
}

export interface LoadedCorpus {
  corpus: Corpus;
  name: string;
  credit?: string;
  generated?: boolean;
  /** Counts over all splits, each under a phrase that says what became of it. */
  dropped: Record<string, number>;
}

/** Refuses a source that cannot be right. Fetches nothing, and reads no document. */
export function checkCorpus(source: string, directory: string): void {
  if (sampleSize(source) !== undefined) return;
  const folder = isCorpusName(source) ? findLocalCopy(source) : resolveUserPath(source, directory);
  if (folder === undefined) return;
  if (source === "" || !isFolder(folder)) {
    const names = /[/\\]/.test(source) ? "" : ` ${suggestion(source, ["sample", ...CORPUS_NAMES])}`;
    throw new InputError(
      `there is no corpus "${source}": ${folder} is not a folder with train, dev and test under it.${names}`,
    );
  }
  findSplitFiles(folder);
}

/** The mentions of a fuller annotation, by the hash of the text that they stand in. */
async function loadFuller(name: CorpusName, options: LoadOptions): Promise<Map<string, Span[]>> {
  const folder = await provideFuller(name, options.notify);
  const documents = folder ? readDocuments(folder, { lenient: true }) : [];
  return new Map(documents.map((document) => [textHash(document), document.clusters.flat()]));
}

function prepare(
  splits: Record<Split, Document[]>,
  droppedInReading: Dropped[] = [],
  fuller: Map<string, Span[]> = new Map(),
): Pick<LoadedCorpus, "corpus" | "dropped"> {
  const corpus: Corpus = bySplit(() => []);
  const counts = [...droppedInReading];
  const uses = new Map<string, number>();
  // Where different documents share a name, those of test keep it.
  for (const split of SPLITS.toReversed()) {
    for (const source of splits[split]) {
      const { document, dropped } = cleanDocument(source, fuller.size > 0 ? fuller.get(textHash(source)) : []);
      const use = (uses.get(source.id) ?? 0) + 1;
      uses.set(source.id, use);
      corpus[split].push(use === 1 ? document : { ...document, id: `${source.id}#${use}` });
      counts.push(dropped);
    }
  }
  return { corpus, dropped: labelDropped(sumDropped(counts)) };
}

function loadFolder(folder: string, options: LoadOptions, fuller?: Map<string, Span[]>): ReturnType<typeof prepare> {
  const sources = readSplits(folder, options);
  const documents = bySplit((split) => sources[split].map(({ document }) => document));
  const dropped = SPLITS.flatMap((split) => sources[split].map((source) => source.dropped));
  return prepare(documents, dropped, fuller);
}

/** `source` is "sample", "sample:N", a name in the catalogue, or a folder. */
export async function loadCorpus(source: string, options: LoadOptions): Promise<LoadedCorpus> {
  checkCorpus(source, options.directory);
  const size = sampleSize(source);
  if (size !== undefined) return { ...prepare(generateSample(size)), name: source, generated: true };
  if (isCorpusName(source)) {
    const folder = await provideCorpus(source, options.notify);
    const fuller = await loadFuller(source, options);
    return { ...loadFolder(folder, options, fuller), name: source, credit: CATALOGUE[source].credit };
  }
  const folder = resolveUserPath(source, options.directory);
  return { ...loadFolder(folder, options), name: basename(folder) };
}
