import { join } from "node:path";
import { expect, test } from "vitest";
import { readForPrediction } from "../../../src/coreference/corpus/read.js";
import { scratch } from "../../support/cli.js";
import { chains, documentOf, read, sentences } from "./support.js";

const ENTRY = { doc_key: "nw/a_0", sentences: sentences("Ann ran / She won"), clusters: chains("2 0") };
const EXPECTED = { ...documentOf("nw/a_0", "Ann ran / She won", "0 2"), genre: "nw" };
const line = (changes = {}) => `${JSON.stringify({ ...ENTRY, ...changes })}\n`;

test.each([
  ["one a line", `\n${line()}\n${line()}`, 2],
  ["a list", JSON.stringify([ENTRY, ENTRY]), 2],
  ["a list over many lines", JSON.stringify([ENTRY, ENTRY], null, 2), 2],
  ["an object over many lines", JSON.stringify(ENTRY, null, 2), 1],
  ["with quoted numbers", line().replace("[2,2]", '["2","2"]'), 1],
  ["with an empty sentence", line({ sentences: [[], ...ENTRY.sentences] }), 1],
])("documents as %s", (_name, content, count) => {
  expect(read(content).documents).toEqual(Array(count).fill(EXPECTED));
});

test.each([[sentences("A A / - -")], [["A", "A", "-", "-"]], [["A", null]]])("speakers as %j", (speakers) => {
  expect(read(line({ speakers })).documents[0].speakers).toEqual(["A", ""]);
});

test("word pieces are joined into words, and their segments cut into sentences", () => {
  const content = line({
    sentences: sentences("[CLS] An ##n ran She [SEP] / [CLS] wo ##n [SEP]"),
    subtoken_map: [0, 0, 0, 1, 2, 2, 2, 3, 3, 3],
    sentence_map: [0, 0, 0, 0, 1, 1, 1, 1, 1, 1],
    clusters: chains("1-2 4"),
  });
  expect(read(content).documents).toEqual([EXPECTED]);
});

test("a response is read for its predicted clusters, and a key for its gold ones", () => {
  const content = line({ predicted_clusters: chains("1 3") });
  expect(read(content).documents[0].clusters).toEqual(chains("0 2"));
  expect(read(content, { side: "response" }).documents[0].clusters).toEqual(chains("1 3"));
});

test.each([
  [line({ clusters: chains("2-4") }), /:2: \[2,4\] is not a span .* within words 0 to 3/],
  [line({ clusters: chains("2-1") }), /:2: \[2,1\] is not a span/],
  [line({ clusters: [[0, 1]] }), /:2: an item of chain 1 is not a span/],
  [line({ clusters: undefined }), /:2: "clusters" must be a list/],
  [line({ sentences: ["Ann ran"] }), /:2: "sentences" must be a list of lists/],
  [line({ speakers: ["A", "B", "C"] }), /:2: "speakers" must have one name/],
  [line({ subtoken_map: [0] }), /:2: "subtoken_map" and "sentence_map"/],
  [line({ sentences: undefined }), /:2: a document needs its words/],
  [line({ span_end: "open" }), /:2: "span_end" must be/],
  [line().slice(0, 30), /:2: .* is not JSON/],
])("a broken entry is an error with its line (%#)", (broken, message) => {
  expect(() => read(line() + broken)).toThrow(message);
});

const SENTENCES = sentences("Mara saw the dog . / She fed it .");
const WORDS = SENTENCES.flat();
const [INCLUSIVE, EXCLUSIVE] = [chains("0 5, 2-3 7"), chains("0-1 5-6, 2-4 7-8")];
const STORY = { id: "d", sentences: SENTENCES, clusters: INCLUSIVE };
const WL = { document_id: "d", cased_words: WORDS, sent_id: [0, 0, 0, 0, 0, 1, 1, 1, 1] };
const PRECO = {
  id: "d",
  sentences: [SENTENCES[0], [" "], SENTENCES[1]],
  mention_clusters: JSON.parse("[[[0,0,1],[2,0,1]],[[0,2,4],[2,2,3]]]"),
};
const readEntry = (entry: object, options = {}) => read(JSON.stringify(entry), options);

test.each(
  Object.entries({
    "PreCo, with a paragraph break": PRECO,
    "PreCo converted for e2e-coref": { ...PRECO, doc_key: "d", sentences: SENTENCES, clusters: INCLUSIVE },
    "wl-coref's output": { ...WL, span_clusters: EXCLUSIVE },
    "wl-coref's training data": { ...WL, part_id: 0, clusters: EXCLUSIVE },
    "fastcoref's tokens": { doc_key: "d", tokens: WORDS, text: "unused", clusters: INCLUSIVE },
    "fastcoref's output for a list of words": { doc_key: "d", text: WORDS, clusters: EXCLUSIVE },
    "fastcoref's output for a string": {
      doc_key: "d",
      text: "Mara saw the dog. She fed it.",
      clusters: chains("0-4 18-21, 9-16 26-28"),
      clusters_strings: [sentences("Mara She")[0], ["the dog", "it"]],
    },
    "a file that states its ends": { doc_key: "d", sentences: SENTENCES, clusters: EXCLUSIVE, span_end: "exclusive" },
  }),
)("%s", (_name, entry) => {
  expect(readEntry(entry, { side: "response" })).toMatchObject({ documents: [STORY], warnings: [] });
});

test("wl-coref gives parts and speakers, and a response is its span_clusters", () => {
  const entry = { ...WL, part_id: 2, speaker: [..."AAAAA____"], clusters: chains("1-2"), span_clusters: EXCLUSIVE };
  expect(readEntry(entry, { side: "response" }).documents).toEqual([{ ...STORY, id: "d_2", speakers: ["A", ""] }]);
  expect(readEntry(entry, { side: "key" }).documents[0].clusters).toEqual(chains("1"));
  expect(readEntry({ ...entry, part_id: "002" }).documents[0].id).toBe("d_2");
});

test("characters are counted as Python counts them, and a mention's ends cut words", () => {
  expect(readEntry({ text: "😀 Annas dog", clusters: chains("2-6 8-11") }).documents).toEqual([
    documentOf("input", "😀 Anna s dog", "1 3"),
  ]);
});

test("ends that could mean either are reported with the flag that settles them", () => {
  const entry = { doc_key: "d", tokens: WORDS, clusters: EXCLUSIVE };
  expect(readEntry(entry, { side: "response" }).warnings).toEqual([
    expect.stringMatching(/could be inclusive or exclusive.* --span-end exclusive/),
  ]);
  expect(readEntry(entry, { side: "key" }).warnings[0]).toContain("--key-span-end exclusive");
  expect(readEntry(entry, { side: "response", spanEnd: "exclusive" })).toMatchObject({
    documents: [STORY],
    warnings: [],
  });
});

test.each([
  [{ ...WL, span_clusters: INCLUSIVE }, /\[0,0\] is not a span .* --span-end inclusive/],
  [{ ...PRECO, mention_clusters: [[[0, 1, 1]]] }, /\[1,1\] is not a span .* --span-end inclusive/],
  [{ tokens: WORDS, clusters: chains("7-9") }, /\[7,9\] is not a span .* --span-end exclusive/],
  [{ ...PRECO, mention_clusters: [[[3, 0, 1]]] }, /within sentences 0 to 2/],
  [{ ...PRECO, mention_clusters: [[[1, 0, 1]]] }, /\[0,1\] is not a span/],
  [{ ...WL, sent_id: [0], span_clusters: [] }, /"sent_id" must have one number for each/],
  [WL, /"span_clusters" must be a list/],
  [{ tokens: "Mara saw", clusters: [] }, /"tokens" must be a list of words/],
  [{ text: "Mara saw", clusters: chains("4-5") }, /at character 4 holds no word/],
  [{ text: "Mara saw", clusters: chains("0-3"), clusters_strings: [["Mara"]] }, /covers "Mar", where .* has "Mara"/],
])("another tool's broken entry is refused (%#)", (entry, message) => {
  expect(() => readEntry(entry)).toThrow(message);
});

test("predictions under an unknown key are not passed over in silence", () => {
  expect(() => read(line({ pred_clusters: chains("1 3") }), { side: "response" })).toThrow(
    /"pred_clusters" is not read/,
  );
});

test("many spans with no one-word mention among them are refused until their ends are stated", () => {
  const tokens = Array.from({ length: 24 }, (_, at) => `w${at}`);
  const clusters = [Array.from({ length: 10 }, (_, at) => [2 * at, 2 * at + 1])];
  expect(() => readEntry({ tokens, clusters })).toThrow(/inclusive or exclusive.*--span-end exclusive/);
  expect(readEntry({ tokens, clusters }, { spanEnd: "exclusive" }).documents[0].clusters[0][1]).toEqual([2, 2]);
});

test("wl-coref's output for e2e-coref's documents is a response, and their gold chains are the key", () => {
  const entry = { ...WL, doc_key: "d", sentences: SENTENCES, clusters: chains("1 6"), span_clusters: EXCLUSIVE };
  expect(readEntry(entry, { side: "response" }).documents).toEqual([STORY]);
  expect(readEntry(entry, { side: "key" }).documents[0].clusters).toEqual(chains("1 6"));
});

test("PreCo's chains stay the key beside predictions in e2e-coref's layout", () => {
  const entry = { ...PRECO, sentences: [SENTENCES[0], [], SENTENCES[1]], predicted_clusters: chains("1 6") };
  expect(readEntry(entry, { side: "key" }).documents).toEqual([STORY]);
  expect(readEntry(entry, { side: "response" }).documents[0].clusters).toEqual(chains("1 6"));
});

test("fastcoref's evaluation counts tokens, though it keeps the text and strings of its input", () => {
  const entry = { doc_key: "d", text: WORDS.join(" "), clusters_strings: [], tokens: WORDS, clusters: INCLUSIVE };
  expect(readEntry(entry, { side: "response" }).documents).toEqual([STORY]);
});

test("a mention that fastcoref could not place is dropped and counted", () => {
  expect(readEntry({ text: "Mara saw her", clusters: [[null, [0, 4], [9, 12]]] })).toMatchObject({
    documents: [{ clusters: chains("0 2") }],
    dropped: { malformed_mentions: 1 },
  });
});

test("fastcoref's turns are split into sentences, and so are the other documents of their file", () => {
  const turns = { doc_key: "a", tokens: sentences("Hi . Come in Thanks")[0], speakers: [..."AAAAB"], clusters: [] };
  const long = { doc_key: "b", tokens: Array(300).fill(WORDS).flat(), clusters: [] };
  const { documents } = read(`${JSON.stringify(turns)}\n${JSON.stringify(long)}\n`);
  expect(documents[0]).toEqual({ ...documentOf("a", "Hi . / Come in / Thanks"), speakers: [..."AAB"] });
  expect(documents[1].sentences).toHaveLength(600);
});

test("text to predict on keeps its words whole where fastcoref has marked it", () => {
  const folder = scratch({ input: JSON.stringify({ text: "Mara's dog", clusters: chains("0-4") }) });
  expect(readForPrediction(join(folder, "input"))[0].sentences).toEqual(sentences("Mara 's dog"));
});
