import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sortClusters, withoutCrossings } from "../../../src/coreference/corpus/clusters.js";
import type { Span } from "../../../src/coreference/corpus/document.js";
import { readDocuments } from "../../../src/coreference/corpus/read.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { scratch } from "../../support/cli.js";
import { chains, conll, documentOf, read } from "./support.js";

const READABLE = ["conll", "conllu", "jsonlines"] as const;
const STORY = documentOf("story", "Her sister [ left / She waved", "0, 0-1 4");

test.each(READABLE)("%s keeps every word, speaker and mention", (format) => {
  const word = fc.constantFrom("a", "#", "_", "-", "(1)", "New York", "語", "7", '"', "|", "Entity=(e1)");
  const span = fc.tuple(fc.nat(7), fc.nat(7)).map((ends) => ends.sort() as Span);
  const documents = fc.record({
    id: fc.constantFrom("a", "two words", "#1", "a (b); c"),
    sentences: fc.tuple(...[3, 1, 4].map((length) => fc.array(word, { minLength: length, maxLength: length }))),
    speakers: fc.constant(["Ann Lee", "", "Bo"]),
    clusters: fc.array(fc.array(span).map(withoutCrossings)).map(sortClusters),
  });
  fc.assert(
    fc.property(fc.array(documents, { minLength: 1, maxLength: 3 }), (written) => {
      expect(read(writeDocuments(written, format)).documents).toEqual(written);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("CoNLL has the tabs, numeric ids and heading that the reference scorer needs", () => {
  expect(writeDocuments([STORY], "conll").split("\n").slice(0, 3)).toEqual([
    "#begin document (story); part 000",
    "story\t0\t0\tHer\t-\t-\t-\t-\t-\t-\t*\t(1|(0)",
    "story\t0\t1\tsister\t-\t-\t-\t-\t-\t-\t*\t1)",
  ]);
  const fromJsonlines = writeDocuments([{ ...STORY, id: "nw/wsj/00/wsj_0001_2" }], "conll");
  expect(fromJsonlines).toMatch(/^#begin document \(nw\/wsj\/00\/wsj_0001\); part 002\n/);
});

test.each(["(a); part 0", "(a); part 012", "(a); ", "bare", ""])("CoNLL repeats the key's heading %j", (heading) => {
  const documents = readDocuments(join(scratch({ key: conll("(1)", heading) }), "key"));
  expect(writeDocuments(documents, "conll").split("\n")[0]).toBe(`#begin document ${heading}`);
});

test("CoNLL-U numbers entities through the whole file", () => {
  expect(writeDocuments([STORY, STORY], "conllu").match(/Entity=.*/g)).toEqual(
    ["(e2--1(e1--1)", "e2)", "(e2--1)", "(e4--1(e3--1)", "e4)", "(e4--1)"].map((value) => `Entity=${value}`),
  );
});

test("bracketed text tells a word's own bracket from a mention's", () => {
  expect(writeDocuments([STORY], "brackets")).toBe("# story\n[[Her]1 sister]2 \\[ left\n[She]2 waved\n\n");
});

test("mentions of one chain that cross are never written as two other mentions", () => {
  const crossing = [documentOf("a", "a b c d e", "0-2 1-3 4")];
  const warnings: string[] = [];
  const written = writeDocuments(crossing, "conll", (message) => warnings.push(message));
  expect(read(written).documents[0].clusters).toEqual(chains("0-2 4"));
  expect(warnings).toEqual([expect.stringContaining("cross another of their chain: 1")]);
  expect(read(writeDocuments(crossing, "jsonlines")).documents).toEqual(crossing);
});
