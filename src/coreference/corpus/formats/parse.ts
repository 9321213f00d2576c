// Finds a file's format by its content, and reads it.
import { basename } from "node:path";
import { findLayout, parseChains, splitFields } from "./columns.js";
import { BEGIN_DOCUMENT, parseConll } from "./conll.js";
import { NODE_ID, parseConllu } from "./conllu.js";
import type { ReadContext, SourceDocument } from "./draft.js";
import { parseJsonlines } from "./jsonlines.js";

const PARSERS = { conll: parseConll, conllu: parseConllu, jsonlines: parseJsonlines };
const ROWS_TO_INSPECT = 20;

function isConlluRow(text: string): boolean {
  const fields = text.split(text.includes("\t") ? "\t" : / +/);
  return (
    fields.length === 10 && NODE_ID.test(fields[0]) && /^(\d+|_)$/.test(fields[6]) && !/^[-(]|^\d+\)/.test(fields[9])
  );
}

function isConllTable(rows: string[][]): boolean {
  const { counter } = findLayout(rows);
  const withChains = rows.filter((fields) => fields.length > 1 && parseChains(fields[fields.length - 1]));
  if (counter === undefined) return withChains.length === rows.length && rows.every(({ length }) => length <= 3);
  return counter === 2 ? withChains.length > 0 || rows.length > 1 : 2 * withChains.length > rows.length;
}

function detectFormat(lines: Iterable<string>): keyof typeof PARSERS | "empty" | undefined {
  const rows: string[] = [];
  let conlluComments = false;
  let empty = true;
  for (const line of lines) {
    const text = line.trim();
    empty &&= text === "";
    if (BEGIN_DOCUMENT.test(text)) return "conll";
    conlluComments ||= /^#\s*(newdoc\b|sent_id\s*=|global\.Entity\s*=)/.test(text);
    if (text !== "" && !text.startsWith("#") && rows.push(text) === ROWS_TO_INSPECT) break;
  }
  if (conlluComments) return "conllu";
  if (rows.length === 0) return empty ? "empty" : undefined;
  const opensObject = (row: string, at: number): boolean =>
    /^(\[\s*)?\{\s*["']/.test(row) || (/^\[?\s*\{$/.test(row) && /^["']/.test(rows[at + 1] ?? ""));
  if (rows.slice(0, 3).some((row, at) => !row.includes("\t") && opensObject(row, at))) return "jsonlines";
  if (2 * rows.filter(isConlluRow).length > rows.length) return "conllu";
  return isConllTable(rows.map(splitFields)) ? "conll" : undefined;
}

/** The name for a document that has none: its file's, less the extension. */
export function stemOf(file: string): string {
  return basename(file).replace(/(?<=.)(\.[^.]*)?(\.gz)?$/, "");
}

/** Undefined where the text is in no corpus format. */
export function parseDocuments(lines: Iterable<string>, context: ReadContext): SourceDocument[] | undefined {
  const format = detectFormat(lines);
  if (format === undefined) return undefined;
  if (format === "empty") return [];
  const drafts = PARSERS[format](lines, context);
  if (format !== "conllu" && drafts.every((draft) => draft.sentenceCount <= 1)) {
    for (const draft of drafts) draft.splitSentences();
    if (drafts.some((draft) => draft.sentenceCount > 1)) {
      context.notify?.(`warning: ${context.file} has no sentence breaks, so its text was split into sentences.`);
    }
  }
  const stem = stemOf(context.file);
  return drafts.map((draft, at) => draft.finish(at === 0 ? stem : `${stem}_${at}`));
}
