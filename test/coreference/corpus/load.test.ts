import { expect, test } from "vitest";
import { cleanDocument } from "../../../src/coreference/corpus/clean.js";
import { countWords, SPLITS } from "../../../src/coreference/corpus/document.js";
import { checkCorpus, loadCorpus } from "../../../src/coreference/corpus/load.js";
import { writeDocuments } from "../../../src/coreference/corpus/write.js";
import { sha256 } from "../../../src/support/hash.js";
import { scratch } from "../../support/cli.js";
import { chains, conll, documentOf } from "./support.js";

const story = (id: string, text = `${id} ran / it won`) => documentOf(id, text, "0 2, 1");
const file = (...ids: string[]) =>
  writeDocuments(
    ids.map((id) => story(id)),
    "conll",
  );

async function load(files: Record<string, string>, options = {}) {
  const warnings: string[] = [];
  const directory = scratch(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`my corpus/${name}`, text])),
  );
  const loaded = await loadCorpus("my corpus", { directory, notify: (text) => warnings.push(text), ...options });
  return { ...loaded, warnings };
}

test.each([
  ["singletons are kept aside", "0 2, 1", "0 2", "1", { singletons: 1 }],
  ["only singletons", "0, 1", "", "0 1", { singletons: 2 }],
  ["a span twice in a chain", "0 0 1", "0 1", "", { duplicate_spans: 1 }],
  ["a chain of one span twice", "0 0", "", "0", { duplicate_spans: 1, singletons: 1 }],
  ["a span in two chains", "1 2 4, 0 1", "0 1, 2 4", "", { duplicate_spans: 1 }],
  ["a singleton on a chain's span", "0, 0 1", "0 1", "", { duplicate_spans: 1 }],
  ["a mention over a sentence break", "0 3-4", "", "0", { mentions_over_sentence_breaks: 1, singletons: 1 }],
  ["crossing mentions stay", "0-2 4, 1-3 5", "0-2 4, 1-3 5", "", { crossing_pairs: 1 }],
])("cleaning: %s", (_name, annotated, kept, unannotated, dropped) => {
  expect(cleanDocument(documentOf("a", "a b c d / e f", annotated))).toEqual({
    document: { ...documentOf("a", "a b c d / e f", kept), unannotated: chains(unannotated).flat() },
    dropped,
  });
});

test("a corpus is the same whatever its layout, formats and file names", async () => {
  const plain = await load({ "train/1": file("a", "b"), "dev/1": file("c"), "test/1": file("d") });
  expect(plain).toMatchObject({ name: "my corpus", warnings: [] });
  expect(plain.corpus.train.map(({ id }) => id)).toEqual(["a", "b"]);
  expect(Object.entries(plain.dropped)).toEqual([[expect.stringContaining("singletons"), 4]]);
  expect(
    await load({
      "v4/data/train/x/2_gold_conll": file("a"),
      "v4/data/train/test/1_gold_conll": file("b"),
      "v4/data/development/x/3": file("c"),
      "v4/data/Test/4": file("d").replace("000", "0"),
    }),
  ).toEqual(plain);
  expect(
    await load({
      "train.english.jsonlines": writeDocuments([story("b"), story("a")], "jsonlines"),
      "en-corefud-dev.conllu": writeDocuments([story("c")], "conllu"),
      "test.conll": file("d"),
    }),
  ).toEqual(plain);
});

test("the same text in two splits is refused, under any name", async () => {
  const renamed = writeDocuments([story("d", "a ran / it won")], "jsonlines");
  await expect(load({ "train/1": file("a"), "dev/1": file("c"), "test/1": renamed })).rejects.toThrow(
    /in two splits.*"d" .* in test = "a" .* in train/,
  );
});

const ontoNotes = (language: string) => `train/data/${language}/annotations/1_gold_conll`;

test.each([
  [/mixes languages \(chinese, english\)/, { [ontoNotes("chinese")]: file("a"), [ontoNotes("english")]: file("b") }],
  [/no train document .* has a chain of two mentions/, { "train/1": conll("(1) (2)") }],
])("a corpus that would train the wrong model is refused unless lenient: %s", async (reason, train) => {
  const files = { ...train, "dev/1": file("c"), "test/1": file("d") };
  await expect(load(files)).rejects.toThrow(reason);
  expect((await load(files, { lenient: true })).warnings).toEqual([expect.stringMatching(reason)]);
});

test("a copy within a split is refused, and different documents of one name are told apart", async () => {
  const rest = { "dev/1": file("c"), "test/1": file("d") };
  await expect(load({ "train/1": file("a"), "train/2": file("a"), ...rest })).rejects.toThrow(/would count twice/);
  const { corpus } = await load({ "train/1": conll("(1) (1)", "d"), ...rest });
  expect([corpus.train[0].id, corpus.test[0].id]).toEqual(["d#2", "d"]);
});

test("lenient loading counts what it drops", async () => {
  const files = { "train/1": conll("(1 -"), "dev/1": file("c"), "test/1": file("d") };
  await expect(load(files)).rejects.toThrow(/never closed/);
  expect((await load(files, { lenient: true })).dropped["malformed mentions"]).toBe(1);
});

test.each([
  ["ontogun", /Did you mean "ontogum"/],
  ["./absent", /absent is not a folder/],
  ["half", /no files for dev or test/],
  ["sample:0", /from 1 to/],
])("the source %s is refused before any work", (source, message) => {
  expect(() => checkCorpus(source, scratch({ "half/train/1": file("a") }))).toThrow(message);
});

test("the sample is fixed, and has what the models are there to learn", async () => {
  const options = { directory: ".", notify: () => {} };
  const { corpus, generated } = await loadCorpus("sample", options);
  expect(generated).toBe(true);
  const thousands = SPLITS.map((split) =>
    Math.round(corpus[split].reduce((sum, one) => sum + countWords(one), 0) / 1000),
  );
  expect(thousands).toEqual([12, 3, 3]);

  const phrases = (kind: "clusters" | "unannotated") =>
    corpus.train.flatMap((one) => {
      const spans = kind === "clusters" ? one.clusters.flat() : one.unannotated;
      return spans.map(([start, end]) =>
        one.sentences
          .flat()
          .slice(start, end + 1)
          .join(" "),
      );
    });
  const annotated = new Set(phrases("clusters"));
  expect([...annotated]).toEqual(expect.arrayContaining(["she", "I", "you", "it"]));
  expect(phrases("unannotated").filter((phrase) => annotated.has(phrase)).length).toBeGreaterThan(100);
  expect(writeDocuments(corpus.train, "brackets")).toContain("[[");
  expect(corpus.train.some(({ speakers }) => speakers)).toBe(true);

  const small = await loadCorpus("sample:3", options);
  expect(small.corpus.train).toEqual(corpus.train.slice(0, 3));
  // Trials are identified by their data, so a change here makes everyone's sample trials train again.
  expect(sha256(JSON.stringify(corpus)).slice(0, 12)).toMatchInlineSnapshot(`"9b4107f6dddd"`);
});
