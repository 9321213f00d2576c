import fc from "fast-check";
import { expect, test } from "vitest";
import { splitsOfFold } from "../../../src/coreference/training/folds.js";

function corpusOf(genres) {
  const documents = genres.map((genre, id) => ({
    id: String(id),
    genre,
    sentences: [],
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

test("too few documents are refused", () => {
  expect(() => splitsOfFold(corpusOf(["a", "b", "c"]), { index: 0, count: 4 })).toThrow(/folds is 4.* has 3 documents/);
  expect(() => splitsOfFold(corpusOf(["a", "b", "c"]), { index: 0, count: 2 })).toThrow(/two outside it/);
});
