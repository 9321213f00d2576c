import fc from "fast-check";
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { bestOf } from "../../src/scoring/best.js";
import { compare } from "../../src/scoring/comparison.js";
import { rank } from "../../src/scoring/ranking.js";
import { Random } from "../../src/support/random.js";
import { DEV, resultsOf, rowsOf, trial } from "../report/samples.js";

/** A configuration's trials by seed or by fold. A word stands for a trial in that state. */
const runs = (x, outcomes, by = "seed") =>
  outcomes.map((dev, at) =>
    trial({ params: { x }, [by]: at, ...(typeof dev === "string" ? { state: dev } : { metrics: { dev } }) }),
  );
const F = "failed";

// biome-ignore format: a table
test.each([
  ["a far better one that lost a seed", { a: [90, 91, 92, 90, F], b: [50, 51, 50, 52, 51], c: [-1e6, 0, 0, 0, 0] }, "a"],
  ["a far better one that lost one of three", { a: [90, 91, F], b: [50, 52, 51] }, "a"],
  ["a far better one whose seeds agree", { a: [90, 90, F], b: [50, 50, 50] }, "a"],
  ["not one whose lead is within the noise", { a: [86, 89, F], b: [85, 86, 84] }, "b"],
  ["not one that lost the hard seed", { a: [84, 85.5, F], b: [85, 86, 60] }, "b"],
  ["not one that lost most seeds", { a: [90, 91, F, F, F], b: [50, 51, 50, 52, 51] }, "b"],
  ["not one that diverged", { a: [90, 91, 92, 90, null], b: [50, 51, 50, 52, 51] }, "b"],
  ["not one that was stopped early", { a: [90, 91, "pruned"], b: [50, 51, 52] }, "b"],
  ["the better on the shared seeds, when each lost another", { a: [F, 80, 81], b: [10, 82, F] }, "b"],
  ["the better one, when all lost the same seed", { a: [80, 81, F], b: [80, 82, F] }, "b"],
  ["the better of two that lost the same seed, however their noise fell", { a: [78, 78.1, F], b: [77.9, 78.7, F], c: [70, 70.2, 70] }, "b"],
  ["not one whose further seeds all failed", { a: [90, F, F], b: [80] }, "b"],
  ["one whose further seeds were cancelled", { a: [90, "cancelled", "cancelled"], b: [80] }, "a"],
])("the winner is %s", (_, configurations, winner) => {
  const results = resultsOf(Object.entries(configurations).flatMap(([x, outcomes]) => runs(x, outcomes)));
  expect(bestOf(results)[0].params.x).toBe(winner);
  expect(rowsOf(buildReport(results), "best")[0].x).toBe(winner);
});

test("losing the hard fold does not help, whichever fold the rival lost", () => {
  for (const rival of [
    [50, 71, 82, 91],
    [50, 71, 82, F],
  ]) {
    const trials = [...runs("a", [F, 70, 80, 90], "fold"), ...runs("b", rival, "fold")];
    expect(bestOf(resultsOf(trials))[0].params.x).toBe("b");
  }
});

test("a configuration that was tried twice does not win for that", () => {
  const twice = [1, 2].map((dev) => ({ ...trial({ params: { x: "a" }, metrics: { dev } }), id: `a${dev}` }));
  expect(bestOf(resultsOf([...twice, trial({ params: { x: "b" }, metrics: { dev: 5 } })]))[0].params.x).toBe("b");
});

test("one that is worse on every seed never wins by losing some", () => {
  const seed = fc.record({ value: fc.integer(), gap: fc.integer({ min: 1 }), isLost: fc.boolean() });
  fc.assert(
    fc.property(fc.array(seed, { minLength: 2, maxLength: 6 }), (seeds) => {
      const whole = seeds.map(({ value }, seed) => ({ value, seed }));
      const survivors = seeds.flatMap(({ value, gap, isLost }, seed) => (isLost ? [] : { value: value - gap, seed }));
      fc.pre(survivors.length > 0);
      const entries = [survivors, whole].map((scores) => ({ scores, planned: seeds.length }));
      expect(rank(entries, "maximize")[0].scores).toBe(whole);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("one lost trial of 30 leaves the interval as it was, and the mean is one number everywhere", () => {
  const random = new Random("folds");
  const side = (gain) =>
    [-12, -4, 0, 6, 10].flatMap((ease, fold) =>
      [1, 2, 3].map((seed) => ({ seed, fold, value: 70 + ease + gain + 0.5 * random.normal() })),
    );
  const [better, worse] = [side(5), side(0)];
  const [whole, lacking] = [compare(better, worse), compare(better.slice(1), worse)];
  expect(Math.abs(lacking.low - whole.low) + Math.abs(lacking.high - whole.high)).toBeLessThan(0.4);

  const results = resultsOf(
    better.map(({ value, ...repeat }, at) =>
      trial({ ...repeat, state: at ? "completed" : F, metrics: { dev: value } }),
    ),
  );
  const { tables, selection } = buildReport(results);
  const { dev } = bestOf(results)[0].metrics;
  expect([tables[0].rows[0].cells.at(-1).data[0], selection.rows[0].cells[4].data[0]]).toEqual([dev, dev]);
});

test("identical seeds count as one, and give no interval", () => {
  const report = buildReport(resultsOf([...runs(1, [7, 7, 7]), ...runs(2, [5, 6, 4])]));
  expect(rowsOf(report, "best")[0]).toEqual({ Model: "#1 †", x: "1", n: "1", dev: "7.000" });
  expect(rowsOf(report, "comparisons")[0]).toMatchObject({ "95% interval": "–", Noise: "unknown: identical seeds" });
});

test("further seeds for some points leave the others on the Pareto front, and a failing point is off it", () => {
  const point = (x, states) =>
    states.map((state, seed) => trial({ params: { x }, seed, state, metrics: { dev: x + seed / 100, size: x } }));
  const C = "completed";
  const results = resultsOf([
    ...[1, 2, 3, 4, 5, 6, 7].flatMap((x) => point(x, x % 3 === 1 ? [C, C, C] : [C])),
    ...point(8, [C, F, F]),
  ]);
  results.sweep.experiments[0].objectives = [DEV, { name: "size", goal: "minimize" }];
  expect(
    bestOf(results)
      .map(({ params }) => params.x)
      .sort(),
  ).toEqual([1, 2, 3, 4, 5, 6, 7]);
});

test("rows that trained for different lengths say so", () => {
  const trained = (x, seed, last) =>
    trial({ params: { x }, seed, metrics: { dev: x + seed }, steps: [{ step: last, metrics: {} }] });
  const lengths = (...trials) => rowsOf(buildReport(resultsOf(trials)), "best").map((row) => row["Last step"]);
  expect(lengths(trained(2, 1, 50), trained(2, 2, 40), trained(1, 1, 5), trained(1, 2, 5))).toEqual(["40–50", "5"]);
  expect(lengths(trained(2, 1, 5), trained(1, 1, 5))).toEqual([undefined, undefined]);
});

test("a test score of the last model is never shown as the best step's", () => {
  const results = resultsOf([
    trial({ seed: 1, metrics: { dev: 1, test: 10, "last.test": 10 } }),
    trial({ seed: 2, metrics: { dev: 2, "last.test": 20 } }),
  ]);
  expect(bestOf(results)[0].metrics).toEqual({ dev: 1.5, "last.test": 15 });
  const asked = { name: "best", columns: [{ metric: "test" }], rows: [{ experiment: "default" }] };
  for (const report of [undefined, { tables: [asked] }]) {
    const [row] = rowsOf(buildReport(resultsOf(results.trials, report)), "best");
    expect([row.test, row["last.test"]]).toEqual([undefined, "15.0 ± 7.1"]);
  }
});

test("a nested parameter has a column of its own", () => {
  const trials = [1, 2].map((lr) => trial({ params: { optimizer: { lr, name: "adam" } }, metrics: { dev: lr } }));
  expect(rowsOf(buildReport(resultsOf(trials)), "best")[0]).toEqual({
    Model: "#1",
    "optimizer.lr": "2",
    n: "1",
    dev: "2.000",
  });
});

test("a table says when one row is a best step and another a last", () => {
  const trials = [
    trial({ experiment: "a", metrics: { dev: 1 } }),
    trial({ experiment: "b", summary: "last", metrics: { dev: 2 } }),
  ];
  expect(buildReport(resultsOf(trials)).tables[0].notes.join()).toContain("a by the best value; b by the last value");
});

test("a table names the packages in which its trials differ", () => {
  const trials = ["2.1", "2.2"].map((torch, seed) =>
    trial({ seed, metrics: { dev: seed }, packages: { torch, numpy: "1" } }),
  );
  expect(buildReport(resultsOf(trials)).tables[0].notes).toContain(
    "These trials ran with different versions of packages: torch 2.1 and 2.2.",
  );
});
