import { expect, test } from "vitest";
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
  expect(read(content, { predicted: true }).documents[0].clusters).toEqual(chains("1 3"));
});

test.each([
  [line({ clusters: chains("2-4") }), /:2: \[2,4\] is not a span .* within words 0 to 3/],
  [line({ clusters: chains("2-1") }), /:2: \[2,1\] is not a span/],
  [line({ clusters: [[0, 1]] }), /:2: an item of chain 1 is not a span/],
  [line({ clusters: undefined }), /:2: "clusters" must be a list/],
  [line({ sentences: ["Ann ran"] }), /:2: "sentences" must be a list of lists/],
  [line({ speakers: ["A", "B", "C"] }), /:2: "speakers" must have one name/],
  [line({ subtoken_map: [0] }), /:2: "subtoken_map" and "sentence_map"/],
  [line().slice(0, 30), /:2: .* is not JSON/],
])("a broken entry is an error with its line (%#)", (broken, message) => {
  expect(() => read(line() + broken)).toThrow(message);
});
