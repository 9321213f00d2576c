// CoNLL-U with CorefUD's `Entity=` brackets in the MISC column.
import { InputError } from "../../../support/errors.js";
import { countWords, type Document, type Span } from "../document.js";
import { asField, bracketsByWord, excerpt, parseBrackets } from "./brackets.js";
import { Draft, type ReadContext } from "./draft.js";

const COLUMNS = 10;
const COMMENT = /^#\s*(newdoc(?: id)?|global\.Entity|meta::genre|speaker)\s*(?:=(.*))?$/s;
/** A word, a multiword token or an empty node. */
export const NODE_ID: RegExp = /^\d+(?:[-.]\d+)?$/;

/** A discontinuous mention whose last part is still to come. */
interface Pieces {
  spans: Span[];
  line: number;
}

interface OpenDocument {
  draft: Draft;
  /** By entity and count of parts, innermost last. */
  pieces: Map<string, Pieces[]>;
}

function findIdField(layout: string): number {
  const field = layout.split("-").findIndex((name) => name === "eid" || name === "GRP");
  return Math.max(0, field);
}

/** The entity in a label such as "e1-person-2". `idField` is its place by `# global.Entity`, if the file says. */
function entityOf(label: string, idField: number | undefined): string {
  if (!label.includes("-")) return label;
  const fields = label.split("-");
  // Early releases of GUM put the type first, as in "person-1".
  return fields[idField ?? (!/\d/.test(fields[0]) && /^\d+$/.test(fields[1]) ? 1 : 0)] ?? label;
}

/** The parts "e1[1/2]" and "e1[2/2]" make one mention, from its first word to its last. */
function addPiece({ draft, pieces }: OpenDocument, label: string, span: Span, line: number): void {
  const part = label.endsWith("]") ? /^([^[]+)\[(\d+)\/(\d+)\]$/.exec(label) : null;
  if (!part) {
    draft.addMention(label, span);
    return;
  }
  const [entity, number, total] = [part[1], Number(part[2]), Number(part[3])];
  const waiting = pieces.get(`${entity}[1/${total}]`) ?? [];
  pieces.set(`${entity}[1/${total}]`, waiting);
  if (number === 1) waiting.push({ spans: [], line });
  const at = waiting.findLastIndex(({ spans }) => spans.length === number - 1);
  if (at < 0) {
    draft.fault(`the part ${excerpt(label)} follows no part ${number - 1}`, line);
  } else if (waiting[at].spans.push(span) === total) {
    const worded = waiting.splice(at, 1)[0].spans.filter(([start, end]) => start <= end);
    const afterGaps = worded.filter(([start], index) => index > 0 && start > worded[index - 1][1] + 1);
    draft.count("gaps_in_mentions", afterGaps.length);
    draft.addMention(entity, worded.length > 0 ? [worded[0][0], worded[worded.length - 1][1]] : span);
  }
}

/** An empty node is no word: a mention that opens on one starts at the next word, and so `first` is past the last. */
function addEntities(
  open: OpenDocument,
  value: string,
  first: number,
  idField: number | undefined,
  line: number,
): void {
  const { draft } = open;
  const brackets = parseBrackets(value);
  if (!brackets) draft.fault(`Entity holds ${excerpt(value)}, not brackets such as "(e1-person(e2)"`, line);
  for (const bracket of brackets ?? []) {
    const label = entityOf(bracket.label, idField);
    if (!bracket.closes) {
      draft.open(label, first, line);
      continue;
    }
    const start = bracket.opens ? first : draft.close(label, line);
    if (start !== undefined) addPiece(open, label, [start, draft.words.length - 1], line);
  }
}

function splitRow(text: string, file: string, line: number): string[] {
  const fields = text.includes("\t") ? text.split("\t") : text.split(/ +/);
  if (fields.length !== COLUMNS || !NODE_ID.test(fields[0])) {
    const found = fields.length === COLUMNS ? `starts with ${excerpt(fields[0])}` : `has ${fields.length}`;
    const reason = `a CoNLL-U line has ${COLUMNS} columns, parted by tabs and led by the word's number; this one ${found}.`;
    throw new InputError(reason, { file, line });
  }
  return fields;
}

export function parseConllu(lines: Iterable<string>, context: ReadContext): Draft[] {
  const { file } = context;
  const documents: OpenDocument[] = [];
  let line = 0;
  const begin = (): OpenDocument => {
    documents.push({ draft: new Draft(context, line), pieces: new Map() });
    return documents[documents.length - 1];
  };
  let idField: number | undefined;
  // Comments wait for the sentence that they stand above.
  let speaker = "";
  let genre: string | undefined;
  let lastNumber = 0;

  for (const untrimmed of lines) {
    line++;
    const text = untrimmed.trim();
    if (text === "") continue;
    if (text.startsWith("#")) {
      const [, key, given = ""] = COMMENT.exec(text) ?? [];
      const value = given.trim();
      if (key === "speaker") speaker = value;
      else if (key === "meta::genre") genre = value;
      else if (key === "global.Entity") idField = findIdField(value);
      else if (key) [begin().draft.id, lastNumber] = [value, 0];
      continue;
    }
    const open = documents.at(-1) ?? begin();
    const { 0: id, 1: word, 9: misc } = splitRow(text, file, line);
    const first = open.draft.words.length;
    if (!id.includes("-") && !id.includes(".")) {
      if (Number(id) === 1) {
        open.draft.startSentence(speaker);
        open.draft.genre ??= genre;
        [speaker, genre] = ["", undefined];
      } else if (Number(id) !== lastNumber + 1) {
        const reason = `word ${id} follows word ${lastNumber}. Restore the lost line, or renumber.`;
        throw new InputError(reason, { file, line });
      }
      lastNumber = Number(id);
      open.draft.addWord(word, line);
    }
    if (misc.includes("MentionSpan=")) {
      throw new InputError("this is the notation of CorefUD 0.x. Use release 1.0 or later.", { file, line });
    }
    if (!misc.includes("Entity=")) continue;
    for (const item of misc.split("|")) {
      if (!item.startsWith("Entity=")) continue;
      if (id.includes("-")) open.draft.fault("Entity stands on a multiword token, not on its words", line);
      else addEntities(open, item.slice("Entity=".length), first, idField, line);
    }
  }

  for (const { draft, pieces } of documents) {
    for (const [label, waiting] of pieces) {
      for (const mention of waiting) draft.fault(`the mention ${excerpt(label)} lacks its last part`, mention.line);
    }
  }
  return documents.map(({ draft }) => draft);
}

/** `firstEntity` numbers this document's first chain: CorefUD's ids are unique in a file. */
export function writeConllu(document: Document, firstEntity: number): string {
  const id = asField(document.id);
  const label = (chain: number): string => `e${firstEntity + chain}`;
  const entities = bracketsByWord(document.clusters, countWords(document)).map(({ opening, single, closing }) => {
    const opened = opening.map((chain) => `(${label(chain)}--1`).join("");
    const whole = single.map((chain) => `(${label(chain)}--1)`).join("");
    const closed = closing.map((chain) => `${label(chain)})`).join("");
    return opened ? closed + opened + whole : whole + closed;
  });
  const lines = [`# newdoc id = ${id}`, "# global.Entity = eid-etype-head-other"];
  if (document.genre) lines.push(`# meta::genre = ${asField(document.genre)}`);
  let word = 0;
  for (const [index, sentence] of document.sentences.entries()) {
    const words = sentence.map(asField);
    const speaker = document.speakers?.[index];
    lines.push(`# sent_id = ${id.replace(/[\s/]/g, "_")}-${index + 1}`);
    if (speaker) lines.push(`# speaker = ${asField(speaker)}`);
    lines.push(`# text = ${words.join(" ")}`);
    for (const [at, text] of words.entries()) {
      const entity = entities[word++];
      // Tools that read CorefUD need a head for every word, so each hangs from the root.
      lines.push(`${at + 1}\t${text}\t_\t_\t_\t_\t0\t_\t_\t${entity ? `Entity=${entity}` : "_"}`);
    }
    lines.push("");
  }
  return `${lines.join("\n")}\n`;
}
