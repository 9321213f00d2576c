// Cases of our own, which need no outside data. Each value is worked out from the metric's definition.
import { expect, test } from "vitest";
import { conll } from "../corpus/support.js";
import { score } from "./support.js";

/** A word a letter. Equal letters are one chain, and "-" is no mention. */
const file = (letters: string) => conll([...letters].map((letter) => (letter === "-" ? "-" : `(${letter})`)).join(" "));

/** Recall and precision. */
const CASES: [name: string, key: string, response: string, Record<string, number[]>][] = [
  [
    "a chain is cut in two",
    "aaaaa",
    "xxxyy",
    {
      muc: [3 / 4, 1],
      bcub: [(9 / 5 + 4 / 5) / 5, 1],
      ceafm: [3 / 5, 3 / 5],
      ceafe: [6 / 8, 6 / 8 / 2],
      lea: [(3 + 1) / 10, 1],
      // The key has no pair of mentions apart, so only coreference links count.
      blanc: [4 / 10, 1],
    },
  ],
  [
    "everything is joined",
    "aaabbc",
    "xxxxxx",
    {
      muc: [1, 3 / 5],
      bcub: [1, (9 + 4 + 1) / 36],
      ceafm: [3 / 6, 3 / 6],
      ceafe: [6 / 9 / 3, 6 / 9],
      lea: [(3 + 2 + 0) / 6, 4 / 15],
      blanc: [(1 + 0) / 2, (4 / 15 + 0) / 2],
    },
  ],
  [
    "nothing is joined",
    "aaabbc",
    "uvwxyz",
    {
      muc: [0, 0],
      bcub: [3 / 6, 1],
      ceafm: [3 / 6, 3 / 6],
      ceafe: [(2 / 4 + 2 / 3 + 1) / 3, (2 / 4 + 2 / 3 + 1) / 6],
      lea: [1 / 6, 1 / 6],
      blanc: [(0 + 1) / 2, (0 + 11 / 15) / 2],
    },
  ],
  [
    "mentions are missed and invented",
    "aaabb--",
    "xx-yyyz",
    {
      mentions: [4 / 5, 4 / 6],
      muc: [2 / 3, 2 / 3],
      bcub: [(4 / 3 + 4 / 2) / 5, (4 / 2 + 4 / 3) / 6],
      ceafm: [4 / 5, 4 / 6],
      ceafe: [(4 / 5 + 4 / 5) / 2, (4 / 5 + 4 / 5) / 3],
      lea: [(3 * (1 / 3) + 2) / 5, (2 + 3 * (1 / 3)) / 6],
      blanc: [(2 / 4 + 4 / 6) / 2, (2 / 4 + 4 / 11) / 2],
    },
  ],
  [
    "CEAF gives up the largest overlap for two smaller ones",
    "aaaaabb",
    "xxxyyxx",
    {
      muc: [4 / 5, 4 / 5],
      bcub: [(13 / 5 + 2) / 7, (13 / 5 + 2) / 7],
      ceafm: [4 / 7, 4 / 7],
      ceafe: [(4 / 7 + 4 / 7) / 2, (4 / 7 + 4 / 7) / 2],
      lea: [(5 * (4 / 10) + 2) / 7, (5 * (4 / 10) + 2) / 7],
      blanc: [(5 / 11 + 4 / 10) / 2, (5 / 11 + 4 / 10) / 2],
    },
  ],
];

test.each(CASES)("%s", (_name, key, response, expected) => {
  const scores = score(file(key), file(response));
  for (const [metric, [recall, precision]] of Object.entries(expected)) {
    expect(scores).toHaveProperty([metric, "recall"], expect.closeTo(100 * recall, 10));
    expect(scores).toHaveProperty([metric, "precision"], expect.closeTo(100 * precision, 10));
  }
  const f1 = ([recall, precision]: number[]) => (200 * recall * precision) / (recall + precision) || 0;
  expect(scores.conll).toBeCloseTo((f1(expected.muc) + f1(expected.bcub) + f1(expected.ceafe)) / 3, 10);
});
