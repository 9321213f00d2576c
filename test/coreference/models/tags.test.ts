import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readDocuments } from "../../../src/coreference/corpus/read.js";
import { bySpanOrder, crosses } from "../../../src/coreference/models/spans/spans.js";
import { beamSearch } from "../../../src/coreference/models/tagging/beam-search.js";
import {
  advance,
  isAllowed,
  mentionsOfTags,
  START,
  tagsOfMentions,
  withoutCrossing,
} from "../../../src/coreference/models/tagging/tags.js";
import { Random } from "../../../src/support/random.js";
import { sharedData } from "../../support/cli.js";

const spansOf = (tags) =>
  mentionsOfTags(tags)
    .map(({ span }) => span)
    .sort(bySpanOrder);

function isWellFormed(tags, length, maxDepth = Infinity) {
  let state = { word: 0, depth: 0, previous: START };
  for (const tag of tags) {
    if (state.word === length || !isAllowed(state, tag, length, maxDepth)) return false;
    state = advance(state, tag);
  }
  return state.word === length && state.depth === 0;
}

test("nested mentions are tagged as the paper describes", () => {
  // [[her] friend] left
  const tags = tagsOfMentions(
    [
      [0, 1],
      [0, 0],
    ],
    3,
  );
  expect(tags.map((tag) => "[]+-"[tag]).join("")).toBe("[[]+]+-");
});

test("mentions → tags → mentions is exact for any that do not cross", () => {
  const span = fc.tuple(fc.nat(11), fc.nat(11)).map((ends) => ends.sort((a, b) => a - b));
  const property = fc.property(fc.uniqueArray(span, { selector: String }), (spans) => {
    const mentions = withoutCrossing(spans);
    const tags = tagsOfMentions(mentions, 12);
    expect(isWellFormed(tags, 12)).toBe(true);
    expect(spansOf(tags)).toEqual(mentions);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

const corpora = sharedData("corpora");

test.skipIf(!corpora).each(["ontogum", "gum", "litbank"])("the same holds for each such sentence of %s", (name) => {
  let checked = 0;
  for (const document of readDocuments(join(corpora, name))) {
    const all = document.clusters.flat().sort(bySpanOrder);
    let offset = 0;
    for (const words of document.sentences) {
      const first = offset;
      offset += words.length;
      const mentions = all
        .filter(([start]) => start >= first && start < offset)
        .map((span) => span.map((word) => word - first));
      if (mentions.some((one) => mentions.some((other) => crosses(one, other)))) continue;
      expect(String(spansOf(tagsOfMentions(mentions, words.length)))).toBe(String(mentions));
      checked++;
    }
  }
  expect(checked).toBeGreaterThan(8000);
});

describe("beam search", () => {
  /** Log-probabilities that depend on the whole history, as a decoder's do. */
  const scoresAfter = (seed, sentence, tags) => {
    const random = new Random(seed, sentence, tags.join(""));
    const weights = [0, 1, 2, 3].map(() => Math.exp(2 * random.normal()));
    return weights.map((weight) => Math.fround(Math.log(weight / weights.reduce((sum, other) => sum + other))));
  };

  /** Follows `parentRow` alone, as the tagger does to find a hypothesis's state. */
  const scorer = (seed, lengths) => {
    let histories = lengths.map(() => []);
    return (hypotheses) => {
      histories = hypotheses.map(({ parentRow, previous }) =>
        previous === START ? [] : [...histories[parentRow], previous],
      );
      return Float32Array.from(hypotheses.flatMap(({ sentence }, row) => scoresAfter(seed, sentence, histories[row])));
    };
  };

  function exhaustive(seed, sentence, length, state = { word: 0, depth: 0, previous: START }, tags = [], score = 0) {
    if (state.word === length) return { tags, score };
    const scores = scoresAfter(seed, sentence, tags);
    return [0, 1, 2, 3]
      .filter((tag) => isAllowed(state, tag, length, 2))
      .map((tag) => exhaustive(seed, sentence, length, advance(state, tag), [...tags, tag], score + scores[tag]))
      .reduce((best, other) => (other.score > best.score ? other : best));
  }

  test("with a wide beam equals exhaustive search", () => {
    const lengths = [3, 1, 2];
    for (let seed = 0; seed < 25; seed++) {
      const expected = lengths.map((length, sentence) => exhaustive(seed, sentence, length).tags);
      expect(beamSearch(lengths, 1000, scorer(seed, lengths), 2)).toEqual(expected);
    }
  });

  test.each([
    ["always open", [0, -9, -9, -9]],
    ["never close", [-1, -Infinity, 0, -1]],
    ["give NaN", [Number.NaN, Number.NaN, Number.NaN, Number.NaN]],
  ])("ends in well-formed tags for scores that %s", (_, row) => {
    for (const width of [1, 4]) {
      const sequences = beamSearch([5, 1], width, (hypotheses) => Float32Array.from(hypotheses.flatMap(() => row)));
      expect(sequences.map((tags, sentence) => isWellFormed(tags, [5, 1][sentence]))).toEqual([true, true]);
    }
  });
});
