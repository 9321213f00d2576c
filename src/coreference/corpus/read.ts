import { extname } from "node:path";
import { groupBy } from "../../support/collections.js";
import { formatLocation, InputError } from "../../support/errors.js";
import { NotTextError, readLines } from "../../support/files/text.js";
import { warning } from "../../support/messages.js";
import { countWords, type Document } from "./document.js";
import { doubt } from "./doubt.js";
import { listFiles } from "./files.js";
import type { ReadContext, ReadOptions, SourceDocument } from "./formats/draft.js";
import { parseDocuments, stemOf } from "./formats/parse.js";
import { parsePlainText } from "./formats/plain.js";

const FORMATS = "CoNLL-2012, CoNLL-U or jsonlines";

type FileReader = (context: ReadContext) => SourceDocument[] | undefined;

const readAnnotated: FileReader = (context) => parseDocuments(readLines(context.file), context);

/** A model does not use the file's chains, so faults in them do not matter. */
const readAnyText: FileReader = (context) => {
  const lines = readLines(context.file);
  return (
    parseDocuments(lines, { ...context, lenient: true }) ?? [
      parsePlainText(lines, context).finish(stemOf(context.file)),
    ]
  );
};

/** The first few of some names, for a message. */
export function someOf(names: string[]): string {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

/** The documents of the files found in a folder or by a glob. Files of other kinds are passed over. */
export function readFiles(files: string[], options: ReadOptions, read: FileReader = readAnnotated): SourceDocument[] {
  const vocabulary = new Map<string, string>();
  const unread = new Map<string, string>();
  const documents = files.flatMap((file) => {
    try {
      const found = read({ ...options, file, vocabulary });
      if (found?.length) return found;
      unread.set(file, `no ${FORMATS} there.`);
    } catch (error) {
      if (!(error instanceof NotTextError)) throw error;
      unread.set(file, "not readable as text. If it is text, save it as UTF-8.");
    }
    return [];
  });
  const kindsRead = new Set(files.filter((file) => !unread.has(file)).map(extname));
  for (const [reason, entries] of groupBy([...unread], ([, cause]) => cause)) {
    const names = entries.map(([file]) => file);
    const file = names.find((name) => kindsRead.has(extname(name)));
    if (file) doubt(options, `${reason} It is named like the files that were read, so mend or move it.`, { file });
    else options.notify?.(warning(`passed over ${someOf(names)}: ${reason}`));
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

/** Takes plain text too. */
export function readForPrediction(path: string, options: ReadOptions = {}): Document[] {
  const sources = readSources([path], { ...options, wordsOnly: true }, readAnyText);
  if (!sources.some(({ document }) => countWords(document) > 0)) {
    throw new InputError("there are no words to tag.", { file: path });
  }
  return sources.map(({ document }) => document);
}

export function describeSource({ document, location }: SourceDocument): string {
  return `"${document.id}" (${formatLocation(location)})`;
}
