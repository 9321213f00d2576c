// CorefUD: CoNLL-U with brackets such as `Entity=(e1-person-2` in the MISC column.
import { InputError } from "../../../support/errors.js";
import { countWords, type Document, type Span } from "../document.js";
import { asField, bracketsByWord, excerpt, parseBrackets } from "./brackets.js";
import { type Dialect, type MentionReader, miscValues } from "./conllu.js";
import type { Draft, Opened } from "./draft.js";

/** A discontinuous mention whose last part is still to come. */
interface Pieces {
  parts: Span[];
  line: number;
}

/** The entity and head in a label such as "e1-person-2". `names` are its fields by `# global.Entity`, if given. */
function parseLabel(label: string, names: string[] | undefined): { entity: string; head?: number } {
  if (!label.includes("-")) return { entity: label };
  const fields = label.split("-");
  // Early releases of GUM put the type first, as in "person-1".
  if (!names) return { entity: fields[!/\d/.test(fields[0]) && /^\d+(\[|$)/.test(fields[1]) ? 1 : 0] };
  const id = names.findIndex((name) => name === "eid" || name === "GRP");
  const head = names.includes("head") && fields[names.indexOf("head")];
  return { entity: fields[Math.max(0, id)] ?? label, head: head ? Number(head) : undefined };
}

function readEntities(draft: Draft): MentionReader {
  /** By entity and count of parts, innermost last. */
  const pieces = new Map<string, Pieces[]>();

  /** The parts "e1[1/2]" and "e1[2/2]" make one mention. */
  const addPiece = (label: string, opened: Opened, line: number): void => {
    const part = label.endsWith("]") ? /^([^[]+)\[(\d+)\/(\d+)\]$/.exec(label) : null;
    if (!part) {
      draft.endMention(label, opened);
      return;
    }
    const [entity, number, total] = [part[1], Number(part[2]), Number(part[3])];
    const waiting = pieces.get(`${entity}[1/${total}]`) ?? [];
    pieces.set(`${entity}[1/${total}]`, waiting);
    if (number === 1) waiting.push({ parts: [], line });
    const at = waiting.findLastIndex(({ parts }) => parts.length === number - 1);
    if (at < 0) {
      draft.fault(`the part ${excerpt(label)} follows no part ${number - 1}`, line);
    } else if (waiting[at].parts.push([opened.start, draft.node]) === total) {
      draft.addMention(entity, { ...waiting.splice(at, 1)[0], head: opened.head });
    }
  };

  const addBrackets = (value: string, names: string[] | undefined, line: number): void => {
    const brackets = parseBrackets(value);
    if (!brackets) draft.fault(`Entity holds ${excerpt(value)}, not brackets such as "(e1-person(e2)"`, line);
    for (const { label, opens, closes } of brackets ?? []) {
      const { entity, head } = parseLabel(label, names);
      if (!closes) {
        draft.open(entity, line, head);
        continue;
      }
      const opened = opens ? { start: draft.node, line, head } : draft.close(entity, line);
      if (opened) addPiece(entity, opened, line);
    }
  };

  return {
    read({ misc, line, multiword, layouts }) {
      if (misc.includes("MentionSpan=")) {
        throw new InputError("this is the notation of CorefUD 0.x. Use release 1.0 or later.", draft.at(line));
      }
      for (const value of miscValues(misc, "Entity=")) {
        if (multiword) draft.fault("Entity stands on a multiword token, not on its words", line);
        else addBrackets(value, layouts.entity, line);
      }
    },
    finish() {
      for (const [label, waiting] of pieces) {
        for (const { line } of waiting) draft.fault(`the mention ${excerpt(label)} lacks its last part`, line);
      }
    },
  };
}

export const COREFUD: Dialect = { readMentions: readEntities };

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
