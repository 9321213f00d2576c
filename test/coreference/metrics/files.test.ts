import { join } from "node:path";
import { expect, test } from "vitest";
import type { Document } from "../../../src/coreference/corpus/document.js";
import { loadCorpus } from "../../../src/coreference/corpus/load.js";
import { readForPrediction } from "../../../src/coreference/corpus/read.js";
import { generateSample } from "../../../src/coreference/corpus/sample/sample.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { scoreTallies, tallyDocument } from "../../../src/coreference/metrics/score.js";
import { scratch, sweep } from "../../support/cli.js";
import { chains, conll, conllUa, conllu, documentOf } from "../corpus/support.js";
import { score } from "./support.js";

const [FIRST, SECOND] = [conll("(1) (1) -", "(a); part 000"), conll("- (1) (1) -", "(a); part 001")];
const asJsonlines = (...documents: Document[]) => writeDocuments(documents, "jsonlines");

test.each([
  ["in another order", SECOND + FIRST],
  ["with part 0 for part 000", FIRST.replace("000", "0") + SECOND.replace("001", "1")],
  ["without names", (SECOND + FIRST).replace(/\(a\).*/g, "")],
  [
    "under e2e-coref's names",
    asJsonlines(documentOf("a_1", "w0 w1 w2 w3", "1 2"), documentOf("a_0", "w0 w1 w2", "0 1")),
  ],
  ["with placeholders for words", (FIRST + SECOND).replace(/\tw\d/g, "\t_")],
])("a response %s is paired with its key", (_name, response) => {
  expect(score(FIRST + SECOND, response)).toMatchObject({ conll: 100, warnings: [] });
});

test("a missing document counts as empty, an extra one not at all, and both are named", () => {
  expect(score(FIRST + SECOND, FIRST + conll("(1) (1)", "other"))).toMatchObject({
    muc: { recall: 50, precision: 100 },
    warnings: [expect.stringMatching(/scored as empty: "a_1"/), expect.stringMatching(/not scored: "other"/)],
  });
});

test.each([
  ["keep", { recall: 100, precision: 100 }],
  ["drop", { recall: 0, precision: 0 }],
  ["drop-key", { recall: 100, precision: 50 }],
])("a detector's mentions under --singletons %s", (singletons, mentions) => {
  expect(score(conll("(1) (1) (2) (3)"), conll("(1) (2) (3) (4)"), { singletons })).toMatchObject({ mentions });
});

test("files that cannot be compared are refused", () => {
  expect(() => score(FIRST, SECOND)).toThrow(/no document has the same name in both/);
  expect(() => score(FIRST + FIRST, FIRST)).toThrow(/would count twice/);
  expect(() => score("", FIRST)).toThrow(/the key has no document/);
});

test("words that do not line up are an error, and words spelt differently a warning", () => {
  const file = (text: string) => writeDocuments([documentOf("a", text, "0 1")], "conll");
  const key = file("a b c d e f g h i j k");
  expect(() => score(key, file("a b d e f g h i j k"))).toThrow(
    /response:4: .* it has 10 words and the key 11. At word 3 the response has "d" and the key has "c" \(.*key:4\)/,
  );
  const slipped = file("a b d e f x g h i j k");
  expect(() => score(key, slipped)).toThrow(/4 of its 11 words differ/);
  expect(score(key, slipped, { lenient: true }).conll).toBe(100);
  expect(score(key, file("a b C d e f g h i j k"))).toMatchObject({
    conll: 100,
    warnings: [expect.stringContaining("1 of its 11 words differ")],
  });
});

test("dropping singletons scores a prediction exactly as a trial does", async () => {
  const sample = generateSample(12);
  const [first] = sample.test;
  first.clusters[0].push(first.clusters[1][0], [0, first.sentences[0].length]);
  const files = Object.entries(sample).flatMap(([split, documents]) =>
    documents.map((document, at) => [`${split}/${9 - at}.conllu`, writeDocuments([document], "conllu")]),
  );
  const folder = scratch(Object.fromEntries(files));
  const { corpus } = await loadCorpus(folder, { directory: ".", notify: () => {} });

  // A resolver that links equal words.
  const predict = ({ sentences }: Document) => {
    const words = sentences.flat();
    return [...new Set(words)]
      .map((word) => words.flatMap((other, at): [number, number][] => (other === word ? [[at, at]] : [])))
      .filter((cluster) => cluster.length > 1);
  };
  const stored = scoreTallies(corpus.test.map((document) => tallyDocument(document.clusters, predict(document))));
  const predicted = readForPrediction(join(folder, "test")).map((one) => ({ ...one, clusters: predict(one) }));
  const cwd = scratch({ response: writeDocuments(predicted, "conll") });
  const { stdout } = await sweep(["score", join(folder, "test"), "response", "--singletons", "drop", "--json"], {
    cwd,
  });
  expect(stored.conll).toBeGreaterThan(0);
  expect(JSON.parse(stdout)).toEqual(stored);
});

test("sweep score prints a table, keeps singletons by default, and exits 2 on bad input", async () => {
  const cwd = scratch({ key: conll("(1) (1) (2)"), response: conll("(1) (1) -") });
  const { stdout, status } = await sweep(["score", "key", "response"], { cwd });
  expect(status).toBe(0);
  expect(stdout).toMatch(/^Mentions +66\.67 +100\.00 +80\.00$/m);
  expect(stdout).toMatch(/^CoNLL average +82\.22$/m);
  expect(await sweep(["score", "key", "absent"], { cwd })).toMatchObject({ status: 2, stdout: "" });
});

test("documents with no name in common are paired by their words", () => {
  expect(score(FIRST, FIRST.replace("(a)", "(nw_a)"))).toMatchObject({
    conll: 100,
    warnings: [expect.stringContaining("paired by their words")],
  });
});

test("running text is scored on the key's words, however it would be tokenised", () => {
  const key = asJsonlines(documentOf("a", "The well-fed dog 's bowl / It can not move", "0-3 5, 4"));
  const response = (spans: string) =>
    JSON.stringify({ text: "The well-fed dog's bowl\nIt cannot move", clusters: chains(spans) });
  expect(score(key, response("0-18 24-26, 19-23"))).toMatchObject({ conll: 100, warnings: [] });
  expect(score(key, response("4-18 24-26, 19-23"), { match: "partial" }).mentions.recall).toBeCloseTo(200 / 3);
  expect(score(key, response("0-18 24-26, 19-22")).warnings).toEqual([expect.stringMatching(/inside a word.*: 1/)]);
  expect(() => score(key, response("0-3").replace("bowl", "pot"))).toThrow(/do not line up/);
});

test.each([
  ["CoNLL-2012", conll("- - -")],
  ["CoNLL-2012 with a word like a bracket", conll("- - -").replace("w1", "(1)")],
  ["CoNLL-U", conllu("# newdoc id = a", "1 w0 NER=S-PERSON", "2 w1 SpaceAfter=No", "3 w2 _")],
  ["JSON beside its gold chains", '{"tokens": ["w0", "w1", "w2"], "clusters": [[[0, 0]]], "predicted_clusters": []}'],
])("a response with no mention, in %s, gets a warning that names the layouts", (_name, response) => {
  const { conll, warnings } = score(FIRST, response);
  expect(conll).toBe(0);
  expect(warnings.at(-1)).toMatch(/the response has no mention at all.*Entity=.*coref_chains=.*IDENTITY.*PreCo/);
});

test.each([
  [conll("(1)\t- (1)\t- -\t-"), /response:2: .* "\(1\)" in column 5/],
  [conllu("# newdoc id = a", "1 w0 _", "2 w1 (1)", "3 w2 _"), /response:3: .* in column 10/],
  [conllu("1 w0 Coref=1", "2 w1 Coref=1", "3 w2 _"), /response:1: .* "Coref=1" in column 10/],
  [conllUa("1 w0 _", "2 w1 _", "3 w2 _").replace("_\n", "(EntityID=1-DD)\n"), /response:1: .* in column 12/],
  ['{"tokens": ["w0", "w1", "w2"], "clusters": [], "coref": [[[0, 0]]]}', /response:1: .* the key "coref"/],
])("chains where we do not look are an error, not a score of 0 (%#)", (response, message) => {
  expect(() => score(FIRST, response)).toThrow(message);
  expect(score(FIRST, response, { lenient: true }).warnings[0]).toMatch(message);
});

test("sweep score takes the flags for span ends and matching", async () => {
  const entry = (clusters: string) => JSON.stringify({ tokens: ["a", "b", "c", "d"], clusters: chains(clusters) });
  const cwd = scratch({ key: entry("0-2 2-4"), response: entry("0-1 2-4") });
  const flags = ["--span-end", "exclusive", "--key-span-end", "exclusive", "--match", "partial"];
  expect((await sweep(["score", "key", "response", ...flags], { cwd })).stdout).toMatch(/^CoNLL average +100.00$/m);
});
