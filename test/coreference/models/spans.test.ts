import fc from "fast-check";
import { expect, test } from "vitest";
import { Example } from "../../../src/coreference/models/input/example.js";
import { linkCandidates, pairBlocks } from "../../../src/coreference/models/ranking/pairs.js";
import {
  allSpans,
  bestIndices,
  bestWithoutCrossing,
  bin,
  crosses,
  listOfSpans,
  spansFromList,
} from "../../../src/coreference/models/spans/spans.js";
import { DOCUMENT } from "./tiny.mjs";

test("spans stay within a sentence and a width", () => {
  const example = new Example({ id: "", sentences: [["a", "b", "c"], [], ["d"]], clusters: [] });
  expect(listOfSpans(allSpans(example, 0)).join(" ")).toBe("0,0 0,1 0,2 1,1 1,2 2,2 3,3");
  expect(listOfSpans(allSpans(example, 2)).join(" ")).toBe("0,0 0,1 1,1 1,2 2,2 3,3");
});

test("a window of sentences keeps its own mentions, counted from its start", () => {
  const window = new Example(DOCUMENT, 1, 2);
  expect([window.words, window.speakers, window.clusters.flat()]).toEqual([["He", "waved", "Hi"], ["b", ""], [[0, 0]]]);
});

test("distances fall in Lee et al.'s bins", () => {
  expect([0, 1, 4, 5, 7, 8, 15, 16, 31, 32, 63, 64, 9000].map(bin)).toEqual([0, 1, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9, 9]);
});

test("pruning equals taking the best spans one by one", () => {
  const spans = allSpans(new Example(DOCUMENT), 4);
  const list = listOfSpans(spans);
  const scores = fc.array(fc.integer({ min: -20, max: 20 }), { minLength: list.length, maxLength: list.length });
  const property = fc.property(scores, fc.integer({ min: 1, max: 60 }), (values, count) => {
    const ranked = [...list.keys()].sort((a, b) => values[b] - values[a] || a - b);
    const uncrossed = [];
    for (const index of ranked)
      if (!uncrossed.some((other) => crosses(list[other], list[index]))) uncrossed.push(index);
    expect(bestIndices(Float32Array.from(values), count)).toEqual(ranked.slice(0, count));
    expect(bestWithoutCrossing(spans, Float32Array.from(values), count)).toEqual(
      uncrossed.slice(0, count).sort((a, b) => a - b),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("each anaphor joins its best antecedent above the dummy, and singletons go", () => {
  const spans = spansFromList([0, 1, 2, 3, 4].map((word) => [word, word]));
  // Anaphors 1 to 4, each against the two before it, nearest first.
  const scores = Float32Array.of(-1, 0.5, 2, -3, -1, -1, 0.1);
  expect(linkCandidates(spans, pairBlocks(5, 2, 4), scores)).toEqual([
    [
      [0, 0],
      [2, 2],
      [4, 4],
    ],
  ]);
});

test("an entity's mentions win together where none would alone, over the dummy and over a rival", () => {
  const spans = spansFromList([0, 1, 2, 3, 4].map((word) => [word, word]));
  // Each anaphor against all before it, nearest first. 1 joins 0, and 2 stays alone. Odds of 0.6 and 0.6 make 1.2.
  const scores = Float32Array.from([[9], [0.1, 0.1], [0.1, 0.6, 0.6], [1e-9, 3, 2, 2]].flat(), Math.log);
  const linked = (byEntity) =>
    linkCandidates(spans, pairBlocks(5, 4, 8), scores, byEntity).map((cluster) => cluster.map(([word]) => word));
  expect(linked(false)).toEqual([
    [0, 1],
    [2, 4],
  ]);
  expect(linked(true)).toEqual([[0, 1, 3, 4]]);
});
