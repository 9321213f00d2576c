// Which document of a response answers which of the key, and whether their words line up.

import { formatLocation, InputError } from "../../support/errors.js";
import { warning } from "../../support/messages.js";
import { asField, excerpt } from "../corpus/formats/brackets.js";
import type { SourceDocument } from "../corpus/formats/draft.js";
import { describeSource, someOf } from "../corpus/read.js";
import { textHash } from "../corpus/repeats.js";
import { lettersOf } from "./retokenise.js";

type Notify = (message: string) => void;

/** So many wrong words in a row that are right a little to the side mean that the response has slipped. */
const SLIP_WORDS = 3;
const SLIP_OFFSETS = [-3, -2, -1, 1, 2, 3];

/** The response's document for each of the key's that has one. */
export function pairDocuments(
  key: SourceDocument[],
  response: SourceDocument[],
  notify: Notify,
): Map<SourceDocument, SourceDocument> {
  const pairs = new Map<SourceDocument, SourceDocument>();
  let missing = key;
  let extra = response;
  const pairBy = (mark: (source: SourceDocument) => string): void => {
    const waiting = new Map<string, SourceDocument[]>();
    for (const source of extra.toReversed()) {
      const sign = mark(source);
      if (!waiting.get(sign)?.push(source)) waiting.set(sign, [source]);
    }
    for (const source of missing) {
      const answer = waiting.get(mark(source))?.pop();
      if (answer) pairs.set(source, answer);
    }
    missing = missing.filter((source) => !pairs.has(source));
    extra = [...waiting.values()].flatMap((sources) => sources.reverse());
  };
  const nameless = (): boolean => [missing, extra].some((side) => side.every(({ named }) => !named));

  pairBy(({ document }) => `${textHash(document)} ${document.id}`);
  if (nameless()) pairBy(({ document }) => lettersOf(document));
  pairBy(({ document }) => document.id);
  // e2e-coref calls part 0 of "name" "name_0".
  pairBy(({ document }) => document.id.replace(/(?:_0{1,3}){1,2}$/, ""));
  if (nameless() && missing.length === extra.length) pairBy(() => "");
  // wl-coref needs a genre at the start of each name, so its users rename their documents.
  if (pairs.size === 0) {
    pairBy(({ document }) => lettersOf(document));
    if (pairs.size > 0) notify(warning("no document has the same name in both, so they were paired by their words."));
  }

  const [keyNames, responseNames] = [missing, extra].map((side) => someOf(side.map(describeSource)));
  if (pairs.size === 0 && response.length > 0) {
    throw new InputError(
      `no document has the same name in both: the key has ${keyNames}, and the response ${responseNames}.`,
    );
  }
  if (missing.length > 0) notify(warning(`not in the response, and scored as empty: ${keyNames}.`));
  if (extra.length > 0) notify(warning(`not in the key, and not scored: ${responseNames}.`));
  return pairs;
}

/**
 * Mentions are compared by position, so a response with other words than the key's would be scored wrongly. A few words
 * that are merely spelt differently get a warning, and a file that hides its words behind one placeholder gets none.
 */
export function compareWords(
  key: SourceDocument,
  response: SourceDocument,
): { message: string; fatal: boolean } | undefined {
  const [expected, found] = [key, response].map(({ document }) => document.sentences.flat().map(asField));
  const hidden = [expected, found].some((words) => words.every((word) => word === words[0]));
  const wrong = hidden ? [] : [...found.keys()].filter((at) => at < expected.length && found[at] !== expected[at]);
  if (wrong.length === 0 && expected.length === found.length) return undefined;

  const slipsAt = (at: number, index: number): boolean =>
    wrong[index + SLIP_WORDS - 1] === at + SLIP_WORDS - 1 &&
    SLIP_OFFSETS.some((offset) =>
      found.slice(at, at + SLIP_WORDS).every((word, n) => word === expected[at + n + offset]),
    );
  const fatal = expected.length !== found.length || 2 * wrong.length > found.length || wrong.some(slipsAt);

  const at = wrong[0] ?? Math.min(expected.length, found.length);
  const place = ({ location, wordLines }: SourceDocument): string =>
    formatLocation({ file: location.file, line: wordLines[at] ?? wordLines.at(-1) ?? location.line });
  const word = (words: string[]): string => (at < words.length ? excerpt(words[at]) : "ended");
  const counts =
    expected.length === found.length
      ? `${wrong.length} of its ${found.length} words differ`
      : `it has ${found.length} words and the key ${expected.length}`;
  const first = `At word ${at + 1} the response has ${word(found)} and the key has ${word(expected)} (${place(key)}).`;
  return {
    message: `${place(response)}: the words of "${key.document.id}" do not line up: ${counts}. ${first}`,
    fatal,
  };
}
