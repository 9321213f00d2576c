// Finds a file's format by its content, and reads it.

import { basename } from "node:path";
import { warning } from "../../../support/messages.js";
import { MAX_SENTENCE_WORDS } from "../document.js";
import { findLayout, NODE_ID, parseChains, splitFields } from "./columns.js";
import { BEGIN_DOCUMENT, parseConll } from "./conll.js";
import { CONLL_UA } from "./conll-ua.js";
import { parseConllu } from "./conllu.js";
import { COREFUD } from "./corefud.js";
import type { Draft, ReadContext, SourceDocument } from "./draft.js";
import { E2E } from "./e2e.js";
import { FASTCOREF } from "./fastcoref.js";
import { parseJsonlines } from "./jsonlines.js";
import { PRECO } from "./preco.js";
import { STANZA } from "./stanza.js";
import { refuseUnreadChains } from "./unread.js";
import { WL_COREF } from "./wl-coref.js";

const PARSERS = {
  conll: parseConll,
  conllu: (lines, context) => parseConllu(lines, context, isStanza(lines, context) ? STANZA : COREFUD),
  conllua: (lines, context) => parseConllu(lines, context, CONLL_UA),
  jsonlines: (lines, context) => parseJsonlines(lines, context, [WL_COREF, PRECO, E2E, FASTCOREF]),
} satisfies Record<string, (lines: Iterable<string>, context: ReadContext) => Draft[]>;
const ROWS_TO_INSPECT = 20;

function anyLine(lines: Iterable<string>, pattern: RegExp): boolean {
  for (const line of lines) if (pattern.test(line) && !line.startsWith("#")) return true;
  return false;
}

/** Stanza keeps the MISC column of its input, so its output may have gold `Entity=` beside its own chains. */
function isStanza(lines: Iterable<string>, { side }: ReadContext): boolean {
  return (side === "response" || !anyLine(lines, /[\s|]Entity=/)) && anyLine(lines, /[\s|]coref_chains=/);
}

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
    if (/^#\s*global\.columns\s*=.*\sIDENTITY\b/i.test(text)) return "conllua";
    conlluComments ||= /^#\s*(newdoc\b|sent_id\s*=|global\.Entity\s*=)/.test(text);
    if (text !== "" && !text.startsWith("#") && rows.push(text) === ROWS_TO_INSPECT) break;
  }
  const table = rows.map(splitFields);
  const wide = table.some((fields) => fields.length > 10 && NODE_ID.test(fields[0]));
  if (wide && anyLine(lines, /\(EntityID=/i)) return "conllua";
  // A table converted from CoNLL-U may keep its comments.
  if (conlluComments) return rows.length > 0 && !rows.some(isConlluRow) && isConllTable(table) ? "conll" : "conllu";
  if (rows.length === 0) return empty ? "empty" : undefined;
  const opensObject = (row: string, at: number): boolean =>
    /^(\[\s*)?\{\s*["']/.test(row) || (/^\[?\s*\{$/.test(row) && /^["']/.test(rows[at + 1] ?? ""));
  if (rows.slice(0, 3).some((row, at) => !row.includes("\t") && opensObject(row, at))) return "jsonlines";
  if (2 * rows.filter(isConlluRow).length > rows.length) return "conllu";
  return isConllTable(table) ? "conll" : undefined;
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
  if (context.side && drafts.every((draft) => draft.isBare)) {
    refuseUnreadChains(lines, drafts, context);
  }
  // A short CoNLL-U document of one sentence is just that, since the format numbers the words of each.
  const unbroken = (draft: Draft): boolean => format !== "conllu" || draft.words.length > MAX_SENTENCE_WORDS;
  const noBreaks = drafts.every((draft) => draft.sentenceCount <= 1);
  const toSplit = drafts.filter((draft) => draft.lacksSentences || (noBreaks && unbroken(draft)));
  for (const draft of toSplit) draft.splitSentences();
  // The key's sentences decide for a response.
  if (context.side !== "response" && toSplit.some((draft) => draft.sentenceCount > 1)) {
    context.notify?.(warning(`${context.file} has no sentence breaks, so its text was split into sentences.`));
  }
  const stem = stemOf(context.file);
  return drafts.map((draft, at) => draft.finish(at === 0 ? stem : `${stem}_${at}`));
}
