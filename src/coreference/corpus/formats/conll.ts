// CoNLL-2012 and its narrower kin: one word a line, chains in the last column.
import { InputError } from "../../../support/errors.js";
import { countWords, type Document, MAX_DOCUMENT_WORDS } from "../document.js";
import { asField, type Bracket, bracketsByWord, excerpt } from "./brackets.js";
import { findLayout, type Layout, NODE_ID, parseChains, speakerOf, splitFields } from "./columns.js";
import { Draft, type ReadContext, tooManyWords } from "./draft.js";

export const BEGIN_DOCUMENT: RegExp = /^\s*#\s*begin document(?:[ \t](.*))?$/is;
const NEW_DOCUMENT = /^\s*#\s*newdoc\b[^=]*(?:=(.*))?$/s;
const END_DOCUMENT = /^\s*#\s*end document/i;

interface Row {
  fields: string[];
  line: number;
  afterBlank: boolean;
}

/** Part 0 goes by the bare name, and part 2 of "name" is "name_2". */
function idOf(heading: string): string {
  const text = heading.trim();
  const part = /(?:^|[;\s])part\s+(\d+)$/.exec(text);
  const name = text
    .slice(0, part?.index)
    .trimEnd()
    .replace(/;$/, "")
    .replace(/^\((.*)\)$/s, "$1")
    .trim();
  return name && Number(part?.[1]) > 0 ? `${name}_${Number(part?.[1])}` : name;
}

/** Word numbers that start again are surer than blank lines, which editors add and remove. */
function findSentenceStarts(rows: Row[], { counter }: Layout): boolean[] {
  if (counter !== undefined) {
    const numbers = rows.map(({ fields }) => Number(fields[counter]));
    const restarts = numbers.map((number, at) => at === 0 || (number === numbers[0] && number <= numbers[at - 1]));
    const counts = numbers.every((number, at) => restarts[at] || number === numbers[at - 1] + 1);
    if (counts && restarts.includes(true, 1) && (restarts.includes(false) || rows[1].afterBlank)) return restarts;
  }
  const doubleSpaced = rows.length > 3 && rows.every((row, at) => at === 0 || row.afterBlank);
  return rows.map((row, at) => at === 0 || (row.afterBlank && !doubleSpaced));
}

/** The order of the items at a word does not matter: a closing bracket ends an earlier mention if one is open. */
function addBrackets(draft: Draft, brackets: Bracket[], line: number): void {
  const close = ({ label }: Bracket): void => {
    const opened = draft.close(label, line);
    if (opened) draft.endMention(label, opened);
  };
  const late: Bracket[] = [];
  for (const bracket of brackets) {
    if (bracket.opens && bracket.closes) draft.endMention(bracket.label, { start: draft.node, line });
    else if (bracket.closes && draft.isOpen(bracket.label)) close(bracket);
    else if (bracket.closes) late.push(bracket);
  }
  for (const { label, closes } of brackets) if (!closes) draft.open(label, line);
  late.forEach(close);
}

/** "person-3" and "place-3" are two entities if each type has its own numbers, and one if not. */
function findTypeClash(labels: string[]): string | undefined {
  const byNumber = new Map<string, string>();
  for (const label of labels) {
    const number = label.slice(label.lastIndexOf("-") + 1);
    if (byNumber.has(number)) return `${excerpt(byNumber.get(number) ?? "")} and ${excerpt(label)}`;
    byNumber.set(number, label);
  }
  return undefined;
}

/** The number of a row that is no word: a multiword token ("3-4") or an empty node ("3.1"). */
function nonWordId({ fields }: Row, { counter }: Layout): string | undefined {
  return counter !== undefined && /[-.]/.test(fields[counter] ?? "") ? fields[counter] : undefined;
}

/** A blank line above a row that is no word counts for the next word. */
function wordRows(rows: Row[], layout: Layout): Row[] {
  let afterBlank = false;
  const words: Row[] = [];
  for (const row of rows) {
    afterBlank ||= row.afterBlank;
    if (nonWordId(row, layout)) continue;
    words.push(afterBlank === row.afterBlank ? row : { ...row, afterBlank });
    afterBlank = false;
  }
  return words;
}

function fill(draft: Draft, rows: Row[]): Draft {
  const layout = findLayout(rows.map(({ fields }) => fields));
  const starts = findSentenceStarts(wordRows(rows, layout), layout);
  for (const row of rows) {
    const { fields, line } = row;
    if (fields.length <= layout.word || (layout.counter !== undefined && !NODE_ID.test(fields[layout.counter]))) {
      const reason = `${excerpt(fields.join(" "))} lacks the columns of the other lines, which have their word in column ${layout.word + 1}`;
      throw new InputError(`${reason}. Fix the line, or start it with "#" if it is a comment.`, draft.at(line));
    }
    const id = nonWordId(row, layout);
    if (id === undefined) {
      if (starts[draft.words.length]) draft.startSentence(speakerOf(fields, layout));
      draft.addWord(fields[layout.word], line);
    } else if (id.includes(".")) {
      draft.addEmptyNode(id);
    }
    const last = fields.length > layout.word + 1 ? fields[fields.length - 1] : "-";
    const brackets = parseChains(last);
    if (brackets?.length === 0) continue;
    if (!brackets) draft.fault(`the last column holds ${excerpt(last)}, not chains such as "(1|(2)" or "-"`, line);
    else if (id?.includes("-")) draft.fault("a mention is marked on a multiword token, not on its words", line);
    else addBrackets(draft, brackets, line);
  }
  const clash = findTypeClash(draft.entityLabels);
  if (clash) draft.doubt(`the ids ${clash} share a number, so they may be one entity or two. Give each its own.`);
  return draft;
}

/** In a file of two columns, a line can start with the word "#". */
function isComment(fields: string[]): boolean {
  return fields[0].startsWith("#") && !(fields.length === 2 && !fields[0].includes(" ") && parseChains(fields[1]));
}

/** Without "#begin document" lines, the first two columns name the document and its part. */
function headingInRow(fields: string[]): string | undefined {
  const full = fields.length > 3 && /^\d+$/.test(fields[1]) && NODE_ID.test(fields[2]);
  return full ? `(${fields[0]}); part ${fields[1].padStart(3, "0")}` : undefined;
}

export function parseConll(lines: Iterable<string>, context: ReadContext): Draft[] {
  const drafts: Draft[] = [];
  let current: { draft: Draft; rows: Row[] } | undefined;
  const end = (): void => {
    if (current) drafts.push(fill(current.draft, current.rows));
    current = undefined;
  };
  const begin = (heading: string | undefined, line: number): { draft: Draft; rows: Row[] } => {
    end();
    return { draft: Object.assign(new Draft(context, line), { heading, id: idOf(heading ?? "") }), rows: [] };
  };

  let headed = false;
  /** Some writers end no document but by beginning the next. */
  let marksEnds = true;
  /** The name in a "# newdoc" line, which a file converted from CoNLL-U may have in place of headings. */
  let announced: string | undefined;
  let afterBlank = false;
  let line = 0;
  for (const text of lines) {
    const location = { file: context.file, line: ++line };
    const fields = splitFields(text);
    if (fields.length === 0) {
      afterBlank = true;
    } else if (!isComment(fields)) {
      if (!headed) {
        const heading = headingInRow(fields);
        if (!current || announced !== undefined || (heading && heading !== current.draft.heading)) {
          current = begin(heading ?? (announced ? `(${announced}); part 000` : undefined), line);
        }
        announced = undefined;
      }
      if (!current) throw new InputError('this line is in no document. Put "#begin document" before it.', location);
      if (current.rows.push({ fields, line, afterBlank }) > MAX_DOCUMENT_WORDS) throw tooManyWords(location);
      afterBlank = false;
    } else if (END_DOCUMENT.test(text)) {
      end();
    } else {
      const newdoc = NEW_DOCUMENT.exec(text);
      if (newdoc) announced = newdoc[1]?.trim() ?? "";
      const heading = BEGIN_DOCUMENT.exec(text);
      if (!heading) continue;
      // Lines above the first heading are a title or a log, unless they hold chains.
      if (!headed && !current?.rows.some(({ fields }) => parseChains(fields[fields.length - 1]))) current = undefined;
      if (headed && current) marksEnds = false;
      headed = true;
      current = begin(heading[1] ?? "", line);
    }
  }
  if (headed && marksEnds) current?.draft.doubt('the document has no "#end document", so the file may be cut short.');
  end();
  return drafts;
}

/** The name and part under which a CoNLL key would hold this document. */
function nameAndPart({ id, heading }: Document): [name: string, part: number] {
  const match = /^\((.+)\); part (\d+)/.exec(heading ?? "") ?? /^([a-z]{2}\/.+_\d{4})_(\d{1,3})$/.exec(id);
  return match ? [match[1], Number(match[2])] : [id, 0];
}

export function writeConll(document: Document): string {
  const [name, part] = nameAndPart(document);
  const heading = document.heading ?? `(${asField(name)}); part ${String(part).padStart(3, "0")}`;
  const firstColumn = name.replace(/\s|^#/g, "_");
  const chains = bracketsByWord(document.clusters, countWords(document)).map(({ opening, single, closing }) =>
    [...opening.map((n) => `(${n}`), ...single.map((n) => `(${n})`), ...closing.map((n) => `${n})`)].join("|"),
  );
  let word = 0;
  const sentences = document.sentences.map((words, sentence) => {
    const speaker = asField(document.speakers?.[sentence] || "-");
    const row = (text: string, number: number): string =>
      `${firstColumn}\t${part}\t${number}\t${asField(text)}\t-\t-\t-\t-\t-\t${speaker}\t*\t${chains[word++] || "-"}\n`;
    return `${words.map(row).join("")}\n`;
  });
  return `#begin document ${heading}\n${sentences.join("")}#end document\n`;
}
