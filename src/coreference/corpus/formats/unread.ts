// A file in which we found no mention may have none, or hold them where we did not look. The second must not score 0.

import { doubt } from "../doubt.js";
import { excerpt } from "./brackets.js";
import type { Draft, ReadContext } from "./draft.js";

export const LAYOUTS_READ: string = [
  "brackets in the last column (CoNLL-2012)",
  "Entity= (CorefUD) and coref_chains= (Stanza) in the MISC column",
  "the IDENTITY column (CoNLL-UA)",
  'and the JSON keys "predicted_clusters", "clusters" (e2e-coref, fastcoref), "span_clusters" (wl-coref) and "mention_clusters" (PreCo)',
].join(", ");

/** A numbered bracket that opens a mention, or a feature named for coreference. */
const CHAIN_FIELD =
  /(?:^|[|=])\((?:[a-z]+-?)?\d+(?:$|[-|()])|(?:^|[|(])\w{0,20}(?:coref|cluster|chain|entity|mention)\w{0,20}=/i;
const JSON_LIST = /"(\w{1,40})"\s*:\s*(?:\[\s*[[{]|[[{]\s*$|\{\s*")/g;
/** Gold chains beside an empty prediction are meant to be passed over. */
const GOLD_KEY = /^(?:span_|mention_)?clusters$|gold/;

function findChains(line: string, words: Set<string>): string | undefined {
  const key = [...line.matchAll(JSON_LIST)].find(
    ([, name]) => /coref|cluster|chain/i.test(name) && !GOLD_KEY.test(name),
  );
  if (key) return `the key "${key[1]}"`;
  if (/^\s*[#{["]/.test(line)) return undefined;
  const fields = line.trim().split(/\s+/);
  const column = fields.findIndex((field) => CHAIN_FIELD.test(field) && !words.has(field));
  return column < 0 ? undefined : `${excerpt(fields[column])} in column ${column + 1}`;
}

/** For a file that gave no mention. */
export function refuseUnreadChains(lines: Iterable<string>, drafts: Draft[], context: ReadContext): void {
  const words = new Set(drafts.flatMap((draft) => draft.words));
  let line = 0;
  for (const text of lines) {
    line++;
    const found = findChains(text, words);
    if (!found) continue;
    const reason = `no mention was read from this file, but ${found} looks like coreference. We look for ${LAYOUTS_READ}.`;
    doubt(context, `${reason} Convert it to one of those.`, { file: context.file, line });
    return;
  }
}
