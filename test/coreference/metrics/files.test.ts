import { join } from "node:path";
import { expect, test } from "vitest";
import type { Document } from "../../../src/coreference/corpus/document.js";
import { loadCorpus } from "../../../src/coreference/corpus/load.js";
import { readForPrediction } from "../../../src/coreference/corpus/read.js";
import { generateSample } from "../../../src/coreference/corpus/sample/sample.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { scoreFiles } from "../../../src/coreference/metrics/files.js";
import { scoreTallies, tallyDocument } from "../../../src/coreference/metrics/score.js";
import { scratch, sweep } from "../../support/cli.js";
import { conll, documentOf } from "../corpus/support.js";

function score(key: string, response: string, options = {}) {
  const folder = scratch({ key, response });
  const warnings: string[] = [];
  const notify = (message: string) => warnings.push(message);
  const scores = scoreFiles(join(folder, "key"), join(folder, "response"), { singletons: "keep", notify, ...options });
  return { ...scores, warnings };
}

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
