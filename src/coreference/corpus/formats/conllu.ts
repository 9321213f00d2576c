// What the CoNLL-U formats share: comments, documents, sentences, and rows that are not words.
// How mentions are marked is up to a dialect.
import { InputError, type Location } from "../../../support/errors.js";
import { excerpt } from "./brackets.js";
import { NODE_ID } from "./columns.js";
import { Draft, type ReadContext } from "./draft.js";

const COLUMNS = 10;
const COMMENT = /^#\s*(newdoc(?: id)?|global\.(?:Entity|columns)|meta::genre|speaker|sent_id|doc_id)\s*(?:=(.*))?$/s;

/** What the file's `# global.` comments declare. */
export interface Layouts {
  entity?: string[];
  columns?: string[];
}

export interface Row {
  /** The tenth column, or whichever a dialect's `split` put there. */
  misc: string;
  line: number;
  multiword: boolean;
  layouts: Layouts;
}

export interface MentionReader {
  /** Called once the row's word or empty node is in the draft. */
  read(row: Row): void;
  finish?(): void;
}

export interface Dialect {
  /** Called for each document. */
  readMentions(draft: Draft): MentionReader;
  /** Gives the ten columns of CoNLL-U. */
  split?(text: string, layouts: Layouts, location: Location): string[];
  /** Words may be numbered in any way, so blank lines end sentences too. */
  freeNumbers?: boolean;
  /** For files without `# newdoc`: makes a test of whether a sentence starts a document, which gives its name or "". */
  findDocuments?(): (comments: Map<string, string>, misc: string) => string | undefined;
}

/** The values of the items of a MISC column that start with `prefix`, such as "Entity=". */
export function miscValues(misc: string, prefix: string): string[] {
  if (!misc.includes(prefix)) return [];
  return misc.split("|").flatMap((item) => (item.startsWith(prefix) ? item.slice(prefix.length) : []));
}

function splitRow(text: string, _layouts: Layouts, location: Location): string[] {
  const fields = text.includes("\t") ? text.split("\t") : text.split(/ +/);
  if (fields.length !== COLUMNS || !NODE_ID.test(fields[0])) {
    const found = fields.length === COLUMNS ? `starts with ${excerpt(fields[0])}` : `has ${fields.length}`;
    const reason = `a CoNLL-U line has ${COLUMNS} columns, parted by tabs and led by the word's number; this one ${found}.`;
    throw new InputError(reason, location);
  }
  return fields;
}

export function parseConllu(lines: Iterable<string>, context: ReadContext, dialect: Dialect): Draft[] {
  const { file } = context;
  const { split = splitRow, freeNumbers } = dialect;
  const documents: { draft: Draft; mentions: MentionReader }[] = [];
  const layouts: Layouts = {};
  /** Comments wait for the sentence that they stand above. */
  const comments = new Map<string, string>();
  let findDocument = dialect.findDocuments?.();
  let [line, lastNumber] = [0, 0];
  let [afterBlank, hasSentenceIds] = [false, false];

  const begin = (id: string): void => {
    const draft = Object.assign(new Draft(context, line), { id });
    documents.push({ draft, mentions: dialect.readMentions(draft) });
    lastNumber = 0;
  };

  const readComment = (text: string): void => {
    const [, key, given = ""] = COMMENT.exec(text) ?? [];
    const value = given.trim();
    if (key === "global.Entity") layouts.entity = value.split("-");
    else if (key === "global.columns") layouts.columns = value.toUpperCase().split(/\s+/);
    else if (key?.startsWith("newdoc")) {
      begin(value);
      findDocument = undefined;
    } else if (key) comments.set(key, value);
    hasSentenceIds ||= key === "sent_id";
  };

  const addWord = (draft: Draft, { 0: id, 1: word, 6: head }: string[]): void => {
    const number = Number(id);
    if (!freeNumbers && number !== 1 && number !== lastNumber + 1) {
      throw new InputError(`word ${id} follows word ${lastNumber}. Restore the lost line, or renumber.`, {
        file,
        line,
      });
    }
    const parted = comments.has("sent_id") || (freeNumbers && afterBlank && !hasSentenceIds);
    if (draft.words.length === 0 || number <= lastNumber || parted) {
      draft.startSentence(comments.get("speaker"));
      draft.genre ??= comments.get("meta::genre");
      comments.clear();
    }
    lastNumber = number;
    afterBlank = false;
    draft.addWord(word, line, Number(head) > 0 ? draft.words.length + Number(head) - number : -1);
  };

  let inSentence = false;
  for (const untrimmed of lines) {
    line++;
    const text = untrimmed.trim();
    if (text === "" || text.startsWith("#")) {
      if (text === "") afterBlank = true;
      else readComment(text);
      inSentence = false;
      continue;
    }
    const fields = split(text, layouts, { file, line });
    const { 0: id, 8: dependencies, 9: misc } = fields;
    const name = inSentence ? undefined : findDocument?.(comments, misc);
    if (name !== undefined || documents.length === 0) begin(name ?? "");
    inSentence = true;
    const { draft, mentions } = documents[documents.length - 1];
    const multiword = id.includes("-");
    if (id.includes(".")) draft.addEmptyNode(id, dependencies);
    else if (!multiword) addWord(draft, fields);
    if (misc !== "_") mentions.read({ misc, line, multiword, layouts });
  }
  for (const { mentions } of documents) mentions.finish?.();
  return documents.map(({ draft }) => draft);
}
