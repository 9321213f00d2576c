import fc from "fast-check";
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { compactResults } from "../../src/report/compact.js";
import { compare } from "../../src/scoring/comparison.js";
import { scoresOf, select } from "../../src/scoring/selection.js";
import { mean } from "../../src/scoring/statistics.js";
import { studyOf } from "../../src/scoring/study.js";
import { Random } from "../../src/support/random.js";
import { resultsOf, rowsOf, trial } from "./samples.js";

/** One trial for each fold, from its dev score, or its dev and test scores. */
const folds = (experiment, params, scores, seed = 1) =>
  scores.map((score, fold) => {
    const [dev, test] = [score].flat();
    return trial({ experiment, params, seed, fold, metrics: test === undefined ? { dev } : { dev, test } });
  });

function resultsFor(trials, metric, more = {}) {
  const tables = [{ name: "t", digits: 1, columns: [{ metric }], rows: [{ experiment: "a" }], ...more }];
  return resultsOf(trials, { tables, figures: [] });
}
const rowOf = (...args: Parameters<typeof resultsFor>) => rowsOf(buildReport(resultsFor(...args)), "t")[0];

const TWO = [
  ...folds("a", { lr: 1 }, [
    [9, 10],
    [1, 20],
    [1, 30],
  ]),
  ...folds("a", { lr: 2 }, [
    [2, 40],
    [3, 50],
    [4, 60],
  ]),
];

test("with a test split, each fold is scored with what its own dev split chose", () => {
  expect(rowOf(TWO, "test")).toEqual({ Model: "a", lr: "1 / 2", n: "3 × 1", test: "40.0 ± 26.5" });
  const chosen = rowsOf(buildReport(resultsFor(TWO, "test")), "selection");
  expect(chosen.map((row) => `${row.Experiment}: ${row.Chosen}`)).toEqual([
    "a, fold 0: lr=1",
    "a, fold 1: lr=2",
    "a, fold 2: lr=2",
  ]);
});

test("without one, each fold is scored with what the other folds chose", () => {
  expect(rowOf(TWO, "dev").dev).toBe("1.3 ± 0.6");
  expect(rowOf(TWO, "test", { choose_on: "other-folds" }).test).toBe("30.0 ± 10.0");
});

test("nothing that a fold is scored on can change what is chosen for it", () => {
  const grid = fc.array(fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 3, maxLength: 3 }), {
    minLength: 3,
    maxLength: 3,
  });
  const chosenForFirst = (devs, tests, metric) => {
    const trials = devs.flatMap((row, lr) =>
      folds(
        "a",
        { lr },
        row.map((dev, fold) => [dev, tests[lr][fold]]),
      ),
    );
    return rowsOf(buildReport(resultsFor(trials, metric)), "selection")[0].Chosen;
  };
  fc.assert(
    fc.property(grid, grid, grid, (devs, others, tests) => {
      const firstChanged = devs.map((row, lr) => row.with(0, others[lr][0]));
      const restChanged = others.map((row, lr) => row.with(0, devs[lr][0]));
      expect(chosenForFirst(firstChanged, tests, "dev")).toBe(chosenForFirst(devs, tests, "dev"));
      expect(chosenForFirst(restChanged, others, "test")).toBe(chosenForFirst(devs, tests, "test"));
    }),
    { seed: 3, numRuns: 100 },
  );
});

test("seeds that confirm added have no say in a fold's choice", () => {
  const confirmed = folds(
    "a",
    { lr: 1 },
    [
      [9, 10],
      [9, 20],
      [9, 30],
    ],
    2,
  );
  expect(rowOf([...TWO, ...confirmed], "test")).toMatchObject({ lr: "1 / 2", test: "40.0 ± 26.5" });
});

test("a threshold is chosen for each fold too, and a compact export keeps it", () => {
  const trials = [0, 1].map((fold) => {
    const by_tau = [0.3, 0.5, 0.7].map((tau, at) => ({
      tau,
      metrics: { dev: Number(at === fold + 1), test: 10 * at },
    }));
    return trial({ experiment: "a", fold, by_tau, ...by_tau[0] });
  });
  const results = resultsFor(trials, "test");
  expect(rowsOf(buildReport(results), "t")[0]).toMatchObject({ tau: "0.5 / 0.7", test: "15.0 ± 7.1" });
  expect(buildReport(compactResults(results))).toEqual(buildReport(results));
});

test("a fold that failed is named, and the row is compared on the other folds", () => {
  const ours = folds("a", {}, [
    [1, 1],
    [1, 2],
    [1, 3],
  ]);
  ours[1].state = "failed";
  const rows = [{ experiment: "a", baseline: "b" }, { experiment: "b" }];
  const report = buildReport(
    resultsFor(
      [
        ...ours,
        ...folds("b", {}, [
          [1, 1],
          [1, 9],
          [1, 2],
        ]),
      ],
      "test",
      { rows },
    ),
  );
  expect(rowsOf(report, "t")[0]).toMatchObject({ n: "2 of 3", test: "2.0 ± 1.4 (2 of 3 folds)" });
  expect(report.tables[0].notes).toContain("† a: seed 1 on fold 1 failed.");
  expect(rowsOf(report, "comparisons")[0]).toMatchObject({ Difference: "+0.5", Noise: "folds, paired" });
});

test("among configurations that are all alike, the first row is flattered and the last is not", () => {
  const random = new Random("alike");
  const [first, last] = [[], []];
  for (let run = 0; run < 100; run++) {
    const trials = Array.from({ length: 10 }, (_, lr) =>
      folds(
        "a",
        { lr },
        [0, 1, 2, 3, 4].map(() => random.normal()),
      ),
    );
    const { rows } = buildReport(resultsOf(trials.flat(), { figures: [] })).tables[0];
    first.push(rows[0].cells.at(-1).data[0]);
    last.push(rows.at(-1).cells.at(-1).data[0]);
  }
  expect(mean(first)).toBeGreaterThan(0.55);
  expect(Math.abs(mean(last))).toBeLessThan(0.15);
});

test("folds are compared in pairs, as SciPy does once its t is corrected", () => {
  const scored = (values) => values.map((value, fold) => ({ value, fold, seed: 1 }));
  // t = ttest_rel(a, b).statistic * sqrt((1/5) / (1/5 + 1/4)); 2 * stats.t.sf(t, 4)
  const { p, noise } = compare(scored([61, 72.5, 55.8, 80.9, 67.4]), scored([60, 71, 55, 80, 66]), ["f1"]);
  expect(noise).toBe("folds, paired");
  expect(p).toBeCloseTo(0.005843367020792487, 6);
});

test.each([
  ["folds are independent", 0, 0],
  ["folds are correlated", 0.5, 0],
  ["each seed helps or harms on all folds", 0, 2],
])("with no true difference, the paired test rejects about 1 in 20 at most when %s", (name, sharedSd, seedSd) => {
  const random = new Random(name);
  const side = () => {
    const shared = sharedSd * random.normal();
    const fit = [0, 1, 2, 3, 4].map(() => random.normal());
    return [1, 2, 3].flatMap((seed) => {
      const luck = seedSd * random.normal();
      return fit.map((each, fold) => ({ seed, fold, value: 5 * fold + shared + each + luck + random.normal() }));
    });
  };
  const rate = mean(Array.from({ length: 4000 }, () => Number(compare(side(), side(), ["f1"]).p < 0.05)));
  console.info(`${name}: rejected ${(100 * rate).toFixed(1)}% of 4000`);
  expect(rate).toBeLessThan(0.065);
});

test("a parameter that names a fold is compared as folds are, and one that names a seed is not", () => {
  const values = { a: [5, 7, 6, 9, 8], b: [4, 5, 5, 7, 7] };
  const comparedAs = (name?: string) => {
    const repeat = (at: number) => (name ? { seed: at, params: { [name]: at } } : { fold: at });
    const trials = Object.entries(values).flatMap(([experiment, scores]) =>
      scores.map((dev, at) => trial({ experiment, metrics: { dev }, ...repeat(at) })),
    );
    const results = resultsOf(trials);
    for (const record of results.sweep.experiments) record.seed_parameter = name;
    const [a, b] = [...studyOf(results).values()].map((each) => scoresOf(select(each).ranking[0], "dev"));
    return compare(a, b);
  };
  for (const name of ["fold", "data.cv_fold"]) expect(comparedAs(name)).toEqual(comparedAs());
  expect(comparedAs("seed").noise).toBe("seeds, paired");
  expect(comparedAs("seed").p).toBeLessThan(comparedAs().p / 2);
});
