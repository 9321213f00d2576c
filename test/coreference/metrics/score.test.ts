import fc from "fast-check";
import { expect, test } from "vitest";
import type { Cluster } from "../../../src/coreference/corpus/document.js";
import { bestAssignment } from "../../../src/coreference/metrics/assignment.js";
import { METRICS, scoreTallies, tallyDocument } from "../../../src/coreference/metrics/score.js";
import { chains } from "../corpus/support.js";

const SEEDED = { seed: 1, numRuns: 300 };

/** Chains over a few words, each of which is in one chain or none. */
const partition = fc
  .array(fc.nat(4), { maxLength: 12 })
  .map((labels) =>
    [1, 2, 3, 4].map((chain) => labels.flatMap((label, word): Cluster => (label === chain ? [[word, word]] : []))),
  );

test("a worked example", () => {
  const tallies = tallyDocument(chains("0 1 2, 3 4 5 6"), chains("0 1, 2 3, 5 6 7 8"));
  const expected = {
    mentions: [6, 7, 6, 8],
    muc: [2, 5, 2, 5],
    bcub: [5 / 3 + 5 / 4, 7, 4, 8],
    ceafm: [4, 7, 4, 8],
    ceafe: [4 / 5 + 1 / 2, 2, 4 / 5 + 1 / 2, 3],
    lea: [1 + 4 / 6, 7, 2 + 4 / 6, 8],
    blanc_coref: [2, 9, 2, 8],
    blanc_noncoref: [8, 12, 8, 20],
  };
  for (const [measure, tally] of Object.entries(expected)) {
    expect(tallies).toHaveProperty(
      measure,
      tally.map((count) => expect.closeTo(count, 12)),
    );
  }
  expect(scoreTallies([tallies]).blanc.f1).toBeCloseTo(50 * (4 / 17 + 1 / 2), 12);
});

test("counts are summed over documents before dividing", () => {
  const documents = [tallyDocument(chains("0 1 2 3"), chains("0 1 2 3")), tallyDocument(chains("0 1"), [])];
  expect(scoreTallies(documents).muc).toMatchObject({ recall: 75, precision: 100 });
});

test("nothing to score gives zeros", () => {
  for (const metric of METRICS) expect(scoreTallies([])[metric]).toEqual({ recall: 0, precision: 0, f1: 0 });
});

test("swapping the sides swaps recall and precision, and the order of chains does not matter", () => {
  fc.assert(
    fc.property(partition, partition, (key, response) => {
      const swapped = tallyDocument(response.toReversed(), key);
      for (const [measure, [a, b, c, d]] of Object.entries(tallyDocument(key, response))) {
        expect(swapped).toHaveProperty(
          measure,
          [c, d, a, b].map((count) => expect.closeTo(count, 10)),
        );
      }
    }),
    SEEDED,
  );
});

test("BLANC's count of non-coreference links equals a list of them", () => {
  const links = (clusters: Cluster[]) =>
    clusters.flatMap((one, at) =>
      clusters.slice(at + 1).flatMap((other) => one.flatMap(([a]) => other.map(([b]) => String([a, b].sort())))),
    );
  fc.assert(
    fc.property(partition, partition, (key, response) => {
      const shared = links(key).filter((link) => links(response).includes(link)).length;
      const expected = [shared, links(key).length, shared, links(response).length];
      expect(tallyDocument(key, response).blanc_noncoref).toEqual(expected);
    }),
    SEEDED,
  );
});

test("the assignment equals exhaustive search", () => {
  const exhaustive = ([row, ...rest]: number[][], taken: number[]): number =>
    row
      ? Math.max(
          exhaustive(rest, taken),
          ...row.map((weight, column) => (taken.includes(column) ? 0 : weight + exhaustive(rest, [...taken, column]))),
        )
      : 0;
  const weight = fc.oneof(
    fc.constant(0),
    fc.nat(3),
    fc.nat(100).map((n) => n / 37),
  );
  fc.assert(
    fc.property(fc.array(fc.array(weight, { minLength: 3, maxLength: 5 }), { maxLength: 6, size: "max" }), (matrix) => {
      const rows = matrix.map((row) => row.flatMap((value, column) => (value > 0 ? [{ column, weight: value }] : [])));
      expect(bestAssignment(rows, 5)).toBeCloseTo(exhaustive(matrix, []), 10);
    }),
    SEEDED,
  );
});
