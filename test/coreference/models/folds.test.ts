import fc from "fast-check";
import { expect, test } from "vitest";
import { splitsOfFold, textsOf } from "../../../src/coreference/training/folds.js";

function corpusOf(genres) {
  const documents = genres.map((genre, id) => ({
    id: String(id),
    genre,
    sentences: [[`text${id}`]],
    clusters: [],
    unannotated: [],
  }));
  return { train: documents.slice(2), dev: [documents[0]], test: [documents[1]] };
}

const idsOf = (documents) => documents.map(({ id }) => Number(id)).sort((a, b) => a - b);

test("each document is tested once, and is in no other split of that round", () => {
  const genres = fc.array(fc.constantFrom("news", "talk", undefined), { minLength: 10, maxLength: 60 });
  const property = fc.property(genres, fc.integer({ min: 2, max: 10 }), (genres, count) => {
    const rounds = Array.from({ length: count }, (_, index) => splitsOfFold(corpusOf(genres), { index, count }));
    expect(idsOf(rounds.flatMap((round) => round.test))).toEqual([...genres.keys()]);
    for (const round of rounds) {
      expect(idsOf(Object.values(round).flat())).toEqual([...genres.keys()]);
      expect(Object.values(round).every(({ length }) => length > 0)).toBe(true);
    }
    const news = rounds.map((round) => round.test.filter(({ genre }) => genre === "news").length);
    expect(Math.max(...news) - Math.min(...news)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 1 });
});

test("the parts of a text, and copies, stay in one split of every round", () => {
  const together = [
    ["bc/cctv/00/cctv_0000_0", "bc/cctv/00/cctv_0000_1", "bc/cctv/00/cctv_0000_12"],
    ["bc/cctv/00/cctv_0001", "bc/cctv/00/cctv_0001_1"],
    ["novel_2", "copy", "novel"],
  ];
  const alone = ["doc_0", "doc_1", "doc_2", "doc_3"];
  const [dev, test, ...train] = [...together.flat(), ...alone].map((id) => ({
    id,
    sentences: [[id === "copy" ? "novel" : id]],
  }));
  const corpus = { train, dev: [dev], test: [test] };
  expect(textsOf(corpus)).toHaveLength(together.length + alone.length);
  for (const index of [0, 1, 2]) {
    const splits = Object.values(splitsOfFold(corpus, { index, count: 3 }));
    for (const ids of together) {
      expect(splits.filter((split) => split.some(({ id }) => ids.includes(id)))).toHaveLength(1);
    }
  }
});

test("too few documents are refused", () => {
  expect(() => splitsOfFold(corpusOf(["a", "b", "c"]), { index: 0, count: 4 })).toThrow(/folds is 4.* has 3 texts/);
  expect(() => splitsOfFold(corpusOf(["a", "b", "c"]), { index: 0, count: 2 })).toThrow(/two outside it/);
});
