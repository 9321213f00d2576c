import { describe, expect, test } from "vitest";
import { documentNoise } from "../../src/scoring/bootstrap.js";
import { compare } from "../../src/scoring/comparison.js";
import { holm, tTest } from "../../src/scoring/statistics.js";
import { Random } from "../../src/support/random.js";
import type { Tally } from "../../src/task/protocol.js";
import { scoresOfTallies } from "./samples.js";

const plain = (values: number[]) => values.map((value) => ({ value }));
const counted = (tallies: Tally[]) => ({ value: scoresOfTallies(tallies).f1, counts: { m: tallies } });

const WANTED = [115, 121, 160, 192, 45, 63, 171, 191, 79, 89, 179, 107, 83, 172, 81, 105, 143, 127, 53, 44];
const run = (found: number[], proposed: number[]) =>
  counted(WANTED.map((wanted, at) => [found[at], wanted, found[at], proposed[at]]));
const A = run(
  [85, 89, 111, 126, 30, 45, 126, 138, 50, 59, 133, 72, 65, 142, 46, 56, 109, 92, 35, 30],
  [113, 115, 142, 161, 35, 61, 160, 177, 63, 76, 167, 92, 77, 179, 59, 88, 134, 114, 41, 37],
);
const B = run(
  [67, 94, 117, 134, 25, 47, 110, 134, 60, 53, 85, 81, 70, 105, 50, 78, 72, 79, 36, 33],
  [90, 109, 149, 165, 38, 53, 143, 170, 77, 74, 127, 102, 85, 135, 63, 100, 99, 108, 47, 45],
);

describe("agrees with SciPy 1.18.1", () => {
  // scipy.stats.ttest_ind(a, b, equal_var=False): its pvalue and confidence_interval()
  test.each([
    [[67.6, 67.1, 68.3], [67.0, 66.2, 66.9], 0.09413803415412529, -0.27332673291432363, 2.206660066247661],
    [[0.251, 0.249], [0.31, 0.27, 0.35, 0.29, 0.33], 0.013070440451644263, -0.09921082535602031, -0.020789174643979683],
    [[90.1, 90.2, 90.0, 90.15], [70.3, 70.1, 70.6], 1.3716987881814074e-5, 19.2120247390885, 20.346308594244867],
    [[1, 3], [1.5, 2.4], 0.969297752771276, -7.338874487541373, 7.438874487541373],
  ])("on Welch's test of %j against %j", (a, b, p, low, high) => {
    const result = compare(plain(a), plain(b), ["score"]);
    expect(result).toMatchObject({ low: expect.closeTo(low, 6), high: expect.closeTo(high, 6), noise: "seeds" });
    expect(Number(result.p) / p).toBeCloseTo(1, 6);
  });

  // scipy.stats.t.sf and t.interval, at Satterthwaite's degrees of freedom
  test("on three sources of noise", () => {
    const sources = [
      { variance: 0.4, degrees: 2 },
      { variance: 0.1, degrees: 2 },
      { variance: 0.25, degrees: 29 },
    ];
    expect(tTest(1.9, sources)).toEqual({
      p: expect.closeTo(0.06753955248724212, 7),
      low: expect.closeTo(-0.18347278240184917, 6),
      high: expect.closeTo(3.983472782401849, 6),
    });
  });

  // scipy.stats.bootstrap(paired=True, n_resamples=200000).standard_error; ours has a sampling error of 1.6%
  test("on the paired bootstrap's standard error", () => {
    const noise = documentNoise([A], [B], ["m_f1"]);
    expect(Math.sqrt((Number(noise?.variance) * 19) / 20) / 2.3608969058588594).toBeCloseTo(1, 1);
    expect(compare([A], [B], ["m_f1"]).difference).toBeCloseTo(3.134870430344236, 10);
  });
});

// With two degrees of freedom, p = 1 − t / √(t² + 2).
test("seeds that both sides have are compared in pairs", () => {
  const seeded = (values: number[]) => values.map((value, seed) => ({ value, seed }));
  expect(compare(seeded([67.6, 67.1, 68.3, 99]), seeded([67.0, 66.2, 66.9]))).toMatchObject({
    p: expect.closeTo(0.053620767, 6),
    noise: "seeds, paired",
  });
});

test("Holm's method steps down, keeps the order and stops at 1", () => {
  expect(holm([0.04, 0.01, 0.03, 0.6, 0.005]).map((p) => +p.toFixed(9))).toEqual([0.09, 0.04, 0.09, 0.6, 0.025]);
  expect(holm([0.7, 0.9])).toEqual([1, 1]);
});

test("one seed gives an interval for documents alone, and no p-value", () => {
  expect(compare([A], [B, B], ["m_f1"])).toEqual({
    difference: expect.any(Number),
    low: expect.any(Number),
    high: expect.any(Number),
    noise: "documents only",
  });
  expect(compare(plain([1]), plain([2, 3]), ["score"])).toEqual({ difference: -1.5, noise: "unknown: one seed" });
});

test("seeds that all agree prove nothing", () => {
  expect(compare(plain([0.1, 0.1, 0.1]), plain([0.7, 0.7, 0.7]), ["score"]).p).toBeUndefined();
});

test("counts are not used when they are of other documents, or do not give the score", () => {
  expect(documentNoise([A], [counted(B.counts.m.toReversed())], ["m_f1"])).toBeUndefined();
  expect(documentNoise([A], [{ ...B, value: 12 }], ["m_f1"])).toBeUndefined();
  expect(documentNoise([A], [B], ["m_recall"])).toBeUndefined();
});

test("a mean of metrics is recomputed in each resample", () => {
  const withConstant = ({ value, counts }: typeof A) => ({
    value: (value + 100) / 2,
    counts: { ...counts, perfect: WANTED.map((n): Tally => [n, n, n, n]) },
  });
  const halved = documentNoise([withConstant(A)], [withConstant(B)], ["m_f1", "perfect_f1"]);
  expect(halved?.variance).toBeCloseTo(Number(documentNoise([A], [B], ["m_f1"])?.variance) / 4, 9);
});

describe("with three seeds", () => {
  function rejectionRate(name: string, runs: number, experiment: (random: Random) => number | undefined) {
    const random = new Random(name);
    const rate = Array.from({ length: runs }, () => experiment(random) ?? 1).filter((p) => p < 0.05).length / runs;
    console.info(`${name}: rejected ${(100 * rate).toFixed(1)}% of ${runs}`);
    return rate;
  }

  const seedScores = (random: Random, sd: number) => plain([1, 2, 3].map(() => 70 + sd * random.normal()));

  /** Each system suits some documents, with every seed; over all documents the two differ by `gain`. */
  function corpusScores(random: Random, seedSd: number, documentSd: number, gain = 0) {
    const documents = WANTED.slice(0, 10).map(() => ({ size: 500 + random.below(1500), ease: 0.05 * random.normal() }));
    const [row, baseline] = [gain, 0].map((lift) => {
      const fit = documents.map(() => documentSd * random.normal());
      return [1, 2, 3].map(() => {
        const luck = seedSd * random.normal();
        return counted(
          documents.map(({ size, ease }, at) => {
            const found = Math.round(size * (0.6 + lift + ease + fit[at] + luck + 0.005 * random.normal()));
            return [found, size, found, size];
          }),
        );
      });
    });
    return { row, baseline };
  }

  test.each([1, 3])("and no true difference, Welch's test rejects about 1 in 20 at most (SD ratio %d)", (ratio) => {
    const rate = rejectionRate(`seeds alone, SD ratio ${ratio}`, 10_000, (random) => {
      return compare(seedScores(random, 1), seedScores(random, ratio), ["score"]).p;
    });
    expect(rate).toBeLessThan(0.06);
  });

  test("and no true difference, the paired test rejects about 1 in 20", () => {
    const seeded = (random: Random) => seedScores(random, 1).map(({ value }, seed) => ({ value: value + seed, seed }));
    const rate = rejectionRate("seeds, paired", 10_000, (random) => compare(seeded(random), seeded(random)).p);
    expect(rate).toBeLessThan(0.06);
  });

  test.each([
    ["seeds", 0.02, 0.002],
    ["documents", 0.001, 0.03],
    ["both", 0.01, 0.02],
  ])(
    "and no true difference, the full test rejects about 1 in 20 at most (noise from %s)",
    (name, seedSd, documentSd) => {
      const rate = rejectionRate(`noise from ${name}`, 1000, (random) => {
        const { row, baseline } = corpusScores(random, seedSd, documentSd);
        return compare(row, baseline, ["m_f1"]).p;
      });
      expect(rate).toBeLessThan(0.065);
    },
  );

  test("a test that ignored documents would reject far too often", () => {
    const rate = rejectionRate("noise from documents, ignored", 1000, (random) => {
      const { row, baseline } = corpusScores(random, 0.001, 0.03);
      return compare(row, baseline, ["uncounted"]).p;
    });
    expect(rate).toBeGreaterThan(0.5);
  });

  test("a true difference is found", () => {
    const rate = rejectionRate("a true gain of 6 points", 100, (random) => {
      const { row, baseline } = corpusScores(random, 0.01, 0.02, 0.06);
      return compare(row, baseline, ["m_f1"]).p;
    });
    expect(rate).toBeGreaterThan(0.85);
  });
});
