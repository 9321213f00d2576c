import { formatLocation, InputError } from "../../support/errors.js";
import { NotTextError, readLines } from "../../support/files/text.js";
import { warning } from "../../support/messages.js";
import { countWords, type Document } from "./document.js";
import { listFiles } from "./files.js";
import type { ReadContext, ReadOptions, SourceDocument } from "./formats/draft.js";
import { parseDocuments, stemOf } from "./formats/parse.js";
import { parsePlainText } from "./formats/plain.js";

const FORMATS = "CoNLL-2012, CoNLL-U or jsonlines";

type FileReader = (context: ReadContext) => SourceDocument[] | undefined;

const readAnnotated: FileReader = (context) => parseDocuments(readLines(context.file), context);

const readAnyText: FileReader = (context) => {
  const lines = readLines(context.file);
  return parseDocuments(lines, context) ?? [parsePlainText(lines, context).finish(stemOf(context.file))];
};

/** The first few of some names, for a message. */
export function someOf(names: string[]): string {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

/** The documents of the files found in a folder or by a glob. Files of other kinds are passed over, with a warning. */
export function readFiles(files: string[], options: ReadOptions, read: FileReader = readAnnotated): SourceDocument[] {
  const vocabulary = new Map<string, string>();
  const skipped: string[] = [];
  const binary: string[] = [];
  const documents = files.flatMap((file) => {
    try {
      const found = read({ ...options, file, vocabulary });
      if (found?.length) return found;
      skipped.push(file);
    } catch (error) {
      if (!(error instanceof NotTextError)) throw error;
      binary.push(file);
    }
    return [];
  });
  if (skipped.length > 0) options.notify?.(warning(`passed over ${someOf(skipped)}: no ${FORMATS} there.`));
  if (binary.length > 0) {
    options.notify?.(warning(`passed over ${someOf(binary)}: not readable as text. If it is text, save it as UTF-8.`));
  }
  return documents;
}

/** The documents of files, folder trees or globs. Only a single empty file gives none. */
export function readSources(paths: string[], options: ReadOptions, read: FileReader = readAnnotated): SourceDocument[] {
  const files = listFiles(...paths);
  if (paths.length === 1 && files[0] === paths[0]) {
    const [file] = files;
    const documents = read({ ...options, file, vocabulary: new Map() });
    if (!documents) throw new InputError(`this is not ${FORMATS}. See docs/data.md.`, { file, line: 1 });
    if (documents.length === 0) options.notify?.(warning(`${file} is empty.`));
    return documents;
  }
  const documents = readFiles(files, options, read);
  if (documents.length === 0) throw new InputError(`no file here is ${FORMATS}.`, { file: someOf(paths) });
  return documents;
}

/** Documents as annotated: with singletons and duplicate spans. */
export function readDocuments(path: string, options: ReadOptions = {}): Document[] {
  return readSources([path], options).map(({ document }) => document);
}

/** Takes plain text too. A model does not use the file's chains, so faults and doubts in them do not matter. */
export function readForPrediction(path: string, options: ReadOptions = {}): Document[] {
  const sources = readSources([path], { ...options, lenient: true, wordsOnly: true }, readAnyText);
  if (!sources.some(({ document }) => countWords(document) > 0)) {
    throw new InputError("there are no words to tag.", { file: path });
  }
  return sources.map(({ document }) => document);
}

export function describeSource({ document, location }: SourceDocument): string {
  return `"${document.id}" (${formatLocation(location)})`;
}
