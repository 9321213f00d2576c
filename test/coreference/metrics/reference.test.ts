// Against what the reference scorers print for their own tests, and for odd input.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scoreFiles } from "../../../src/coreference/metrics/files.js";
import { METRICS, scoreTallies, tallyDocument } from "../../../src/coreference/metrics/score.js";
import { sharedData } from "../../support/cli.js";
import { chains } from "../corpus/support.js";

const folder = sharedData("scorer-cases") ?? "";
const { cases, edge } = folder
  ? JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"))
  : { cases: {}, edge: {} };
const recorded = { ...cases, ...edge };

/** Where the reference scorer misreads or dies: the chains that the files really hold, or our message. */
const PERFECT = ["0 1 2, 3 4", "0 1 2, 3 4"];
const DEPARTURES: Record<string, string[] | RegExp> = {
  "doc-name-mismatch": PERFECT,
  "comment-line-shifts-tokens": PERFECT,
  "space-separated-digit-in-other-column": PERFECT,
  "typed-ids": PERFECT,
  "dup-in-key": PERFECT,
  "dup-11": ["0 1", "0 1"],
  "dup-12-over-two-docs": ["0 1", "0 1"],
  "dup-spurious": ["0 1 2, 3 4", "0 1 2 5, 3 4"],
  "close-then-open-same-id": ["0-1 1-2", "0-2 1"],
  unclosed: /unclosed.response:2: the mention "\(0" is never closed/,
  "close-without-open": /close-without-open.response:2: .* never opened/,
  "shorter-response": /do not line up: it has 2 words and the key 8/,
};

function score(name: string, lenient = false) {
  const { key, response } = recorded[name];
  return scoreFiles(join(folder, key), join(folder, response), { singletons: "keep", lenient, notify: () => {} });
}

function fromCounts({ recallNum, recallDen, precisionNum, precisionDen }: Record<string, number>) {
  const [recall, precision] = [(100 * recallNum) / recallDen || 0, (100 * precisionNum) / precisionDen || 0];
  return { recall, precision, f1: (2 * recall * precision) / (recall + precision) || 0 };
}

function expectAgreement(name: string, lenient = false) {
  const { blanc } = recorded[name];
  const kinds = [blanc.coref, blanc.nonCoref].filter(({ recallDen }) => recallDen > 0).map(fromCounts);
  const f1 = kinds.reduce((sum, kind) => sum + kind.f1 / kinds.length, 0);
  expect(Math.abs(f1 - Number(blanc.printed.f1))).toBeLessThan(0.011);
  const scores = score(name, lenient);
  for (const metric of METRICS) {
    const expected =
      metric === "blanc"
        ? { recall: 100 * blanc.recall, precision: 100 * blanc.precision, f1 }
        : fromCounts(recorded[name][metric]);
    for (const part of ["recall", "precision", "f1"] as const) {
      expect(scores[metric][part], `${metric} ${part}`).toBeCloseTo(expected[part], 9);
    }
  }
}

describe.skipIf(!folder)("the reference scorer", () => {
  test("has 36 official cases", () => expect(Object.keys(cases)).toHaveLength(36));

  test.each(Object.keys(recorded).filter((name) => !DEPARTURES[name]))("agrees on %s", (name) => expectAgreement(name));

  test.each(Object.entries(DEPARTURES))("is corrected on %s", (name, right) => {
    if (right instanceof RegExp) expect(() => score(name)).toThrow(right);
    else expect(score(name)).toEqual(scoreTallies([tallyDocument(chains(right[0]), chains(right[1]))]));
  });

  test("agrees on a shorter response under --lenient", () => expectAgreement("shorter-response", true));
});
