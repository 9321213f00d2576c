import fc from "fast-check";
import { expect, test } from "vitest";
import { cutIntoWindows, WordPieces } from "../../../src/coreference/pretrained/pieces.js";
import { scratch } from "../../support/cli.js";
import { FAMILIES, tinyEncoder, WORDS } from "./tiny-encoder.mjs";
import RECORDED from "./transformers.json";

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

test.each(FAMILIES)("%s: pieces and their words are those of transformers", (family) => {
  const { ids, wordLengths } = RECORDED[family];
  expect(new WordPieces(scratch(tinyEncoder(family))).windows([WORDS], 512)).toEqual([{ ids, wordLengths }]);
});

test("a word with no pieces is the unknown piece, and one longer than a window keeps its first pieces", () => {
  const pieces = new WordPieces(scratch(tinyEncoder("bert")));
  const [first, second] = pieces.windows([["\u200b", "", "he"], [], ["x".repeat(50)]], 8);
  expect(first).toEqual({ ids: [2, 1, 1, ...pieces.ofWord("he"), 3], wordLengths: [1, 1, 1] });
  expect(second).toEqual({ ids: [2, ...pieces.ofWord("xxxxxx"), 3], wordLengths: [6] });
});

test("windows hold every word once, in order, and cut only a sentence that fits none", () => {
  const sentences = fc.array(fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 8 }));
  const property = fc.property(sentences, fc.integer({ min: 12, max: 60 }), (lengths, room) => {
    const windows = cutIntoWindows(lengths, room);
    expect(windows.flat()).toEqual(lengths.flat());
    expect(windows.every((window) => window.length > 0 && sum(window) <= room)).toBe(true);
    const windowOfWord = windows.flatMap((window, index) => window.map(() => index));
    for (const sentence of lengths) {
      const places = new Set(windowOfWord.splice(0, sentence.length));
      if (sum(sentence) <= room) expect(places.size).toBeLessThanOrEqual(1);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("the last window is no stub", () => {
  expect(cutIntoWindows(new Array(11).fill([10]), 100).map(sum)).toEqual([60, 50]);
});

test("a tokenizer that cannot be read is refused by its file", () => {
  expect(() => new WordPieces(scratch({ "tokenizer.json": "{" }))).toThrow(/tokenizer.json: it is not a JSON object/);
  expect(() => new WordPieces(scratch({ "tokenizer.json": "{}" }))).toThrow(/tokenizer.json: it is not a tokenizer/);
});

test("a speaker is named where their turn starts, in pieces that belong to no word", () => {
  const pieces = new WordPieces(scratch(tinyEncoder("bert")));
  const idsOf = (...words) => words.flatMap((word) => pieces.ofWord(word));
  const speakers = ["AnnLee", "AnnLee", "", "Dr_Bo"];
  const [{ ids, wordLengths }] = pieces.windows([["he"], ["he"], ["he"], ["he"]], 512, speakers);
  const [first, second] = [idsOf("Ann", "Lee", ":"), idsOf("Dr", "Bo", ":")];
  expect(ids.slice(1, -1)).toEqual([...first, ...idsOf("he", "he", "he"), ...second, ...idsOf("he")]);
  expect(wordLengths).toEqual([-first.length, 1, 1, 1, -second.length, 1]);
});
