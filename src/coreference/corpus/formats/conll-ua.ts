// Universal Anaphora's "exploded" CoNLL-UA: markables such as `(EntityID=1|MarkableID=m1|Min=2` in a column of their own.
import { InputError, type Location } from "../../../support/errors.js";
import type { Span } from "../document.js";
import { excerpt } from "./brackets.js";
import { NODE_ID } from "./columns.js";
import type { Dialect, Layouts, MentionReader } from "./conllu.js";
import type { Draft } from "./draft.js";
import type { Marked } from "./nodes.js";

const USUAL_COLUMNS = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC IDENTITY".split(" ");
const WANTED_COLUMNS = USUAL_COLUMNS.filter((name) => name !== "MISC");
/** An opening bracket with its features, which may close at once, or a closing bracket, which may name its markable. */
const BRACKET = /@?\(([^()]*)(\)?)|([^()]*)\)/gy;

/** Puts the IDENTITY column in the place of MISC. */
function split(text: string, { columns = USUAL_COLUMNS }: Layouts, location: Location): string[] {
  const identity = columns.indexOf("IDENTITY");
  const tabbed = text.split("\t").flatMap((field) => field.trim() || []);
  const fields = tabbed.length > identity && !tabbed[identity]?.includes(" ") ? tabbed : text.split(/[ \t]+/);
  const wanted = WANTED_COLUMNS.map((name) => fields[columns.indexOf(name)] ?? "_");
  if (identity < 0 || fields.length <= identity || !NODE_ID.test(wanted[0])) {
    const reason = `a CoNLL-UA line needs the word's number and an IDENTITY column, as in "${columns.join(" ")}"`;
    throw new InputError(`${reason}; this one is ${excerpt(text)}, with ${fields.length} columns.`, location);
  }
  return wanted;
}

/** The format's own examples spell the names of features in several ways. */
function parseFeatures(text: string): Map<string, string> {
  const pairs = text
    .replace(/@$/, "")
    .split("|")
    .map((feature) => feature.split("="));
  return new Map(pairs.map(([name, value]) => [name.replaceAll("_", "").toLowerCase(), value]));
}

/** `Min=7` or `Min=7,8` counts the document's words from 1. Without it, the whole markable is its minimal span. */
function parseMinimalSpan(text = "0"): Span {
  const [first, last = first] = text.split(/[-,]/).map(Number);
  return [first - 1, last - 1];
}

function readMentions(draft: Draft): MentionReader {
  /** The stretches with one MarkableID are one discontinuous mention. */
  const markables = new Map<string, Marked & { entity?: string }>();
  /** Innermost last. Those closed by name stay until they are reached. */
  const opened: string[] = [];

  const open = (text: string, closes: boolean, line: number): void => {
    const features = parseFeatures(text);
    const entity = features.get("entityid");
    const id = features.get("markableid") ?? `markable ${markables.size + 1}`;
    const markable = markables.get(id) ?? { entity, parts: [], head: parseMinimalSpan(features.get("min")), line };
    markables.set(id, markable);
    if (!entity) draft.fault(`the markable ${excerpt(`(${text}`)} has no EntityID`, line);
    else if (entity !== markable.entity) draft.fault(`the markable ${excerpt(id)} is in two entities`, line);
    if (closes) {
      markable.parts.push([draft.node, draft.node]);
    } else {
      draft.open(id, line);
      opened.push(id);
    }
  };

  const close = (name: string, line: number): void => {
    while (!name && opened.length > 0 && !draft.isOpen(opened[opened.length - 1])) opened.pop();
    const id = name || (opened.pop() ?? "");
    const start = draft.close(id, line)?.start;
    if (start !== undefined) markables.get(id)?.parts.push([start, draft.node]);
  };

  return {
    read({ misc: cell, line, multiword }) {
      const brackets = [...cell.matchAll(BRACKET)];
      if (brackets.reduce((sum, [text]) => sum + text.length, 0) < cell.length) {
        draft.fault(`IDENTITY holds ${excerpt(cell)}, not markables such as "(EntityID=1|MarkableID=m1)"`, line);
      } else if (multiword) {
        draft.fault("a markable stands on a multiword token, not on its words", line);
      } else {
        for (const [, features, closes, name] of brackets) {
          if (features === undefined) close(name, line);
          else open(features, closes !== "", line);
        }
      }
    },
    finish() {
      for (const { entity, ...mention } of markables.values()) {
        if (!entity || mention.parts.length === 0) continue;
        mention.parts.sort((a, b) => a[0] - b[0]);
        if (/[-_]Pseudo$/.test(entity)) draft.count("non_referring");
        else draft.addMention(entity, mention);
      }
    },
  };
}

export const CONLL_UA: Dialect = { readMentions, split, freeNumbers: true };
