import fc from "fast-check";
import { expect, test } from "vitest";
import { Example } from "../../../src/coreference/models/input/example.js";
import { bestNearestFirst } from "../../../src/coreference/models/ranking/pairs.js";
import { wordMatch } from "../../../src/coreference/models/ranking/word-match.js";
import { spansFromList } from "../../../src/coreference/models/spans/spans.js";

test("the best antecedents are kept, and of equal ones the nearest", () => {
  const property = fc.property(
    fc.array(fc.integer({ min: -3, max: 3 }), { minLength: 1 }),
    fc.nat(),
    (scores, draw) => {
      const count = 1 + (draw % scores.length);
      const best = [...scores.keys()].sort((a, b) => scores[b] - scores[a] || b - a).slice(0, count);
      expect(bestNearestFirst(Float32Array.from(scores), count)).toEqual(best.sort((a, b) => b - a));
    },
  );
  fc.assert(property, { seed: 1 });
  expect(bestNearestFirst(Float32Array.of(1, Number.NaN, 0), 2)).toHaveLength(2);
});

test("a word match tells the same text from shared words, and overlooks articles", () => {
  const texts = [
    "The green bridge",
    "the green bridge",
    "the bridge",
    "a green hill",
    "the cat",
    "an old bridge keeper",
  ];
  const example = new Example({ id: "", sentences: texts.map((text) => text.split(" ")), clusters: [] });
  const match = wordMatch(
    example,
    spansFromList(example.sentences.map(({ start, length }) => [start, start + length - 1])),
  );
  expect([1, 2, 3, 4, 5].map((anaphor) => match(anaphor, 0))).toEqual([6, 5, 2, 0, 2]);
});
