import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { MAX_DOCUMENT_WORDS, MAX_SENTENCE_WORDS } from "../../../src/coreference/corpus/document.js";
import { chains, conll, documentOf, read, sentences } from "./support.js";

const CLEAN = `#begin document (story); part 000
story	0	0	Zoë	(1)
story	0	1	met	-
story	0	2	her	(2|(1)
story	0	3	友達	2)
story	0	4	.	-

story	0	0	She	(2)
story	0	1	#	-
story	0	2	_	-
#end document
`;
const STORY = documentOf("story", "Zoë met her 友達 . / She # _", "0 2, 2-3 5");
const withoutLayout = (text: string) => text.replace(/^(#(begin|end).*)?\n/gm, "");

describe("a file as people save it reads like the clean one", () => {
  test.each(
    Object.entries({
      clean: CLEAN,
      "byte-order mark": `\ufeff${CLEAN}`,
      CRLF: CLEAN.replaceAll("\n", "\r\n"),
      CR: CLEAN.replaceAll("\n", "\r"),
      "UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le"),
      "big-endian UTF-16": Buffer.from(`\ufeff${CLEAN}`, "utf16le").swap16(),
      gzip: gzipSync(CLEAN),
      "no last newline": CLEAN.trimEnd(),
      "a blank line after every line": `\n${CLEAN.replaceAll("\n", "\n \n")}`,
      "no blank lines": CLEAN.replace("\n\n", "\n"),
      "aligned with spaces": CLEAN.replaceAll("\t", "    "),
      "spaces, then a tab before the chains": CLEAN.replace(/\t(?=.*\t)/g, " "),
      "trailing blanks": CLEAN.replaceAll("\n", " \t\n"),
      "_ for no mention": CLEAN.replaceAll("\t-", "\t_"),
      "an empty last field": CLEAN.replaceAll("\t-", "\t"),
      "an empty last field, trimmed": CLEAN.replaceAll("\t-", ""),
      "LitBank's columns": CLEAN.replace(/\t(\S+)$/gm, `${"\t_".repeat(8)}\t$1`).replaceAll("\t-", "\t"),
      "LitBank's columns, trimmed": CLEAN.replace(/\t(\S+)$/gm, `${"\t_".repeat(8)}\t$1`).replaceAll("\t-", ""),
      "no bars": CLEAN.replace("|", ""),
      "items in another order": CLEAN.replace("(2|(1)", "(1)|(2"),
      "part 0": CLEAN.replace("000", "0"),
      "a space after #": CLEAN.replace(/^#(?=\w)/gm, "# "),
      "a tab before the name": CLEAN.replace(" (story); part 000", "\t(story)"),
      "a bare name": CLEAN.replace("(story); part 000", "story"),
      "typed ids": CLEAN.replace(/(?<=\()(\d)|(\d)(?=\))/g, "person-$&"),
      "three columns": CLEAN.replaceAll("story\t0\t", ""),
      "two columns": CLEAN.replace(/^story\t0\t\d\t/gm, ""),
      "a comment": CLEAN.replace("\n\n", "\n\n# the second sentence\n"),
      "a title": `My corpus\n\n${CLEAN}`,
      "multiword tokens and empty nodes": CLEAN.replace("story\t0\t0\tShe", "story\t0\t0-1\tShe#\t-\n$&").replace(
        "story\t0\t2\ther",
        "story\t0\t1.1\t_\t-\n$&",
      ),
      "the comments of CoNLL-U": `# newdoc id = story\n# sent_id = 1\n${withoutLayout(CLEAN).replaceAll("story\t0\t", "")}`,
      "no heading": withoutLayout(CLEAN),
    }),
  )("%s", (_name, content) => {
    expect(read(content)).toMatchObject({ documents: [STORY], warnings: [] });
  });
});

test("OntoNotes gives parts, genres and speakers", () => {
  const part = (number: number) => `#begin document (bc/show/00/show_0001); part 00${number}
bc/show/00/show_0001   ${number}   0      I   PRP  (TOP(S(NP*)    -   -   -   Speaker#1   *   (ARG0*)   (7)
bc/show/00/show_0001   ${number}   1  agree   VBP       (VP*))  agree 01  1   Speaker#1   *      (V*)     -

bc/show/00/show_0001   ${number}   0     Me   PRP   (TOP(NP*))    -   -   -           -   *   (7)

#end document
`;
  const common = { ...documentOf("", "I agree / Me", "0 2"), genre: "bc", speakers: ["Speaker#1", ""] };
  expect(read(part(0) + part(2)).documents).toEqual([
    { ...common, id: "bc/show/00/show_0001" },
    { ...common, id: "bc/show/00/show_0001_2" },
  ]);
});

test("a table converted from Universal Dependencies keeps its documents apart, and counts its zeros", () => {
  const rows = ["1-2\tDel\t-", "1\tDe\t(1", "2\tel\t1)", "", "0.1\t_\t(1)", "1\tvino\t(2", "1.1\t_\t2)", ""].join("\n");
  expect(read(`# newdoc id = a\n${rows}# newdoc id = b\n${rows}`)).toEqual({
    documents: ["a", "b"].map((id) => documentOf(id, "De el / vino", "0-1, 2")),
    dropped: { mentions_on_empty_nodes: 1 },
    warnings: [],
  });
});

test("a sound file may hold the replacement character", () => {
  expect(read(CLEAN.replace("met", "\ufffd")).documents[0].sentences[0][1]).toBe("\ufffd");
});

test("documents without names are named after their file", () => {
  const ids = read(conll("(1)", "") + conll("-", "")).documents.map(({ id }) => id);
  expect(ids).toEqual(["input", "input_1"]);
});

test("a file without sentence breaks is split, but never inside a mention", () => {
  const words = 'He left . " Why ? " she said . Yahoo ! Inc fell'.split(" ");
  const cell = (word: string) => ({ Yahoo: "(1", Inc: "1)" })[word] ?? "_";
  const { documents, warnings } = read(words.map((word, at) => `${at}\t${word}\t${cell(word)}\n`).join(""));
  expect(documents[0].sentences).toEqual(sentences('He left . / " Why ? " she said . / Yahoo ! Inc fell'));
  expect(warnings).toEqual([expect.stringContaining("has no sentence breaks")]);
});

test("a long file with neither breaks nor full stops is cut into pieces", () => {
  const [{ sentences }] = read(conll("- ".repeat(2500).trim())).documents;
  expect(sentences.map(({ length }) => length)).toEqual(Array(25).fill(100));
});

test.each([
  ["an entity nested in itself", "(1 (1 1) 1)", "0-3 1-2"],
  ["one mention ends where the next begins", "(1 1)|(1 1)", "0-1 1-2"],
  ["the same, in the other order", "(1 (1|1) 1)", "0-1 1-2"],
  ["a span twice in a chain", "(1)|(1) (1)", "0 0 1"],
  ["a span in two chains", "(1)|(2) (1) (2)", "0 1, 0 2"],
  ["crossing mentions", "(1 (2 1) 2)", "0-2, 1-3"],
  ["one word", "(1)", "0"],
  ["no mentions", "- -", ""],
])("%s", (_name, cells, expected) => {
  expect(read(conll(cells)).documents[0].clusters).toEqual(chains(expected));
});

test.each([
  ["(1) (2 -", /input.txt:3: the mention "\(2" is never closed.*--lenient/],
  ["(1) - 2)", /input.txt:4: "2\)" closes a mention that was never opened/],
  ["(1) (ARG0*) -", /input.txt:3: the last column holds "\(ARG0\*\)"/],
  ["(1) 2 -", /input.txt:3: the last column holds "2"/],
])("%s is an error with its line, which lenient reading drops and counts", (cells, message) => {
  expect(() => read(conll(cells))).toThrow(message);
  expect(read(conll(cells), { lenient: true })).toMatchObject({
    documents: [{ clusters: chains("0") }],
    dropped: { malformed_mentions: 1 },
  });
});

test.each([
  ["is cut short", conll("(1)", "a") + conll("(1)", "b").replace("#end document", ""), /:5: .*cut short.*--lenient/],
  ["numbers its entities by type", conll("(person-3) (place-3)"), /:1: .*share a number.*--lenient/],
])("a file that %s is read only on request", (_, text, reason) => {
  expect(() => read(text)).toThrow(reason);
  expect(read(text, { lenient: true }).warnings).toHaveLength(1);
});

test("a file that ends none of its documents is whole", () => {
  const { documents, warnings } = read((conll("(1)", "a") + conll("(1)", "b")).replaceAll("#end document", ""));
  expect([documents.length, warnings]).toEqual([2, []]);
});

test.each([
  [CLEAN.replace("story\t0\t1\tmet", "met"), /:3: .* lacks the columns/],
  [`${CLEAN}story\t0\t0\tstray\t-\n`, /:12: this line is in no document/],
  [Buffer.from(CLEAN, "latin1"), /input.txt:2: the text cannot be decoded. Save the file as UTF-8/],
  [Buffer.from(CLEAN, "utf16le"), /input.txt: .*save it as UTF-8/],
  [CLEAN.replace("story\t0\t1\tmet", "story\t0\t1-2\tmet\t(3)\n$&"), /:3: .* on a multiword token/],
  [gzipSync(CLEAN).subarray(0, 40), /gzip file is damaged/],
  ["Just some prose.\nOn two lines.\n", /this is not CoNLL-2012, CoNLL-U or jsonlines/],
])("a broken file is refused (%#)", (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test("limits are refused with their line", () => {
  const longSentence = `a\t-\n\n${"b\t-\n".repeat(MAX_SENTENCE_WORDS + 1)}`;
  expect(() => read(longSentence)).toThrow(/:3: the sentence.* limit of 2,000/);
  expect(() => read("b\t-\n".repeat(MAX_DOCUMENT_WORDS + 1))).toThrow(/the document.* limit of 500,000/);
  expect(() => read(conll(`- ${"(1".repeat(101)} ${"1)".repeat(101)}`))).toThrow(/:3: the nesting.* limit of 100/);
});
