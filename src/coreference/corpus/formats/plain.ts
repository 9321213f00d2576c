// Plain text: words and sentences in, as the corpora tokenise them, and bracketed text out.
import { countWords, type Document } from "../document.js";
import { splitSentences } from "../sentences.js";
import { asField, bracketsByWord } from "./brackets.js";
import { Draft, type ReadContext } from "./draft.js";

/** Tokens that Unicode's word boundaries would cut apart. */
const WHOLE_TOKEN = new RegExp(
  `(${[
    String.raw`https?://\S*[\w/]`,
    String.raw`(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+`,
    String.raw`(?<![\p{L}\p{N}])(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rev|Capt|Inc|Ltd|Corp|Co|Fig|vs|cf|al)\.`,
    String.raw`(?<![\p{L}\p{N}'’])(?:(?:[A-Za-z]\.){2,}|[A-HJ-Z]\.)`,
    String.raw`\.{2,}|-{2,}`,
  ].join("|")})`,
  "u",
);
/** Text between spaces, in pieces small enough that a document over the limit is refused early. */
const CHUNK = /\S{1,5000}/gu;
const CLITIC = /(?<=.)(?=(?:n['’]t|['’](?:s|m|d|re|ve|ll))$)/i;
/** The segmenter slows down with the square of a string's length, and some scripts have no spaces to cut at. */
const STRETCH = /.{1,300}(?:\p{P}|$)|.{1,300}/gsu;

const segmenter = new Intl.Segmenter("en", { granularity: "word" });

function segment(text: string): string[] {
  return (text.match(STRETCH) ?? []).flatMap((stretch) =>
    [...segmenter.segment(stretch)].flatMap((word) => word.segment.split(CLITIC)),
  );
}

function tokenise(chunk: string): string[] {
  if (/^[A-Za-z]+$/.test(chunk)) return [chunk];
  return chunk.split(WHOLE_TOKEN).flatMap((piece, at) => (at % 2 === 1 ? [piece] : segment(piece)));
}

export function* wordsIn(text: string): Generator<string> {
  for (const [chunk] of text.matchAll(CHUNK)) yield* tokenise(chunk);
}

/** One document. A blank line ends a sentence; a single line break does not. */
export function parsePlainText(lines: Iterable<string>, context: ReadContext): Draft {
  const draft = new Draft(context, 1);
  let paragraphStart = 0;
  const endParagraph = (): void => {
    for (const { length } of splitSentences(draft.words.slice(paragraphStart))) {
      draft.startSentence("", paragraphStart);
      paragraphStart += length;
    }
  };
  let line = 0;
  for (const text of lines) {
    line++;
    if (text.trim() === "") endParagraph();
    for (const word of wordsIn(text)) draft.addWord(word, line);
  }
  endParagraph();
  return draft;
}

/** For reading by eye: one sentence a line, as in "[[Her]1 sister]2 laughed". */
export function writeBrackets(document: Document): string {
  const brackets = bracketsByWord(document.clusters, countWords(document));
  let at = 0;
  const mark = (word: string): string => {
    const { opening, single, closing } = brackets[at++];
    const ends = [...single, ...closing].map((chain) => `]${chain + 1}`).join("");
    return "[".repeat(opening.length + single.length) + asField(word).replace(/[[\]\\]/g, "\\$&") + ends;
  };
  return `# ${asField(document.id)}\n${document.sentences.map((words) => `${words.map(mark).join(" ")}\n`).join("")}\n`;
}
