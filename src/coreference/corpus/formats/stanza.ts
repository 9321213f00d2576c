// Stanza's CoNLL-U: every word of a mention has an item such as `coref_chains=start-repr-id0` in the MISC column.
import { excerpt } from "./brackets.js";
import { type Dialect, type MentionReader, miscValues } from "./conllu.js";
import type { Draft } from "./draft.js";

const ITEM = /^(unit|start|middle|end)-(?:repr-)?(id\d+)$/;

function addItems(draft: Draft, value: string, line: number): void {
  const items = value.split(",").flatMap((item) => {
    const [, place, entity] = ITEM.exec(item) ?? [];
    if (!place) draft.fault(`coref_chains holds ${excerpt(item)}, not an item such as "start-id0"`, line);
    return place ? { place, entity } : [];
  });
  // A chain's items are in the order in which its mentions start, which tells crossing mentions from nested ones.
  const goingOn = new Map<string, number>();
  for (const { place, entity } of items.toReversed()) {
    if (place === "middle") goingOn.set(entity, (goingOn.get(entity) ?? 0) + 1);
    const opened = place === "end" && draft.close(entity, line, goingOn.get(entity));
    if (opened) draft.endMention(entity, opened);
  }
  for (const { place, entity } of items) {
    if (place === "unit") draft.endMention(entity, { start: draft.node, line });
    else if (place === "start") draft.open(entity, line);
  }
}

function readMentions(draft: Draft): MentionReader {
  return {
    read({ misc, line, multiword }) {
      for (const value of miscValues(misc, "coref_chains=")) {
        if (multiword) draft.fault("coref_chains stands on a multiword token, not on its words", line);
        else addItems(draft, value, line);
      }
    },
  };
}

/**
 * Stanza writes no `# newdoc`, yet numbers each document's chains from 0. Where several are joined in one file, the
 * next shows by its `# doc_id`, or by a count of sentences or characters that starts again.
 */
function findDocuments(): (comments: Map<string, string>, misc: string) => string | undefined {
  let name = "";
  let lastOffset = -1;
  return (comments, misc) => {
    const id = comments.get("doc_id") ?? name;
    const offset = Number(miscValues(misc, "start_char=")[0]);
    const starts = id !== name || comments.get("sent_id") === "0" || offset < lastOffset || offset === 0;
    name = id;
    if (starts || offset > lastOffset) lastOffset = offset || 0;
    return starts ? (comments.get("doc_id") ?? "") : undefined;
  };
}

export const STANZA: Dialect = { readMentions, findDocuments };
