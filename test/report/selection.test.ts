import fc from "fast-check";
import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import type { RowSpec, TableSpec } from "../../src/spec/report.js";
import type { TrialRecord } from "../../src/store/records.js";
import { resultsOf, rowsOf, seeds, trial } from "./samples.js";

function reportOf(trials: TrialRecord[], table: Partial<TableSpec> = {}, row: Partial<RowSpec> = {}) {
  const tables = [
    { name: "t", digits: 1, columns: [{ metric: "test" }], rows: [{ experiment: "a", ...row }], ...table },
  ];
  const report = buildReport(resultsOf(trials, { tables, figures: [], alerts: { capped: "capped documents" } }));
  return { report, row: rowsOf(report, "t")[0], notes: report.tables[0].notes.join("\n") };
}

/** A trial whose dev and test scores at τ = 0.3, 0.5 and 0.7 are the given pairs. */
function thresholded(seed: number, pairs: (number | null)[][], params = {}) {
  const by_tau = pairs.map(([dev, test], at) => ({ tau: [0.3, 0.5, 0.7][at], metrics: { dev, test } }));
  return trial({ experiment: "a", params, seed, by_tau, ...by_tau[0] });
}

test("the best mean on dev is chosen, and its test scores are shown", () => {
  const { row } = reportOf([...seeds("a", { lr: 1 }, [9, 90], [1, 90]), ...seeds("a", { lr: 2 }, [6, 50], [6, 52])]);
  expect(row).toEqual({ Model: "a", lr: "2", n: "2", test: "51.0 ± 1.4" });
});

test("a metric to minimize chooses the lowest", () => {
  const trials = [...seeds("a", { lr: 1 }, [0.5, 0]), ...seeds("a", { lr: 2 }, [0.25, 0])];
  const report = buildReport(resultsOf(trials, undefined, { name: "dev", goal: "minimize" }));
  expect(rowsOf(report, "best").map(({ lr }) => lr)).toEqual(["2", "1"]);
});

test("changing test scores never changes what is selected", () => {
  const cells = <T>(score: fc.Arbitrary<T>) => fc.array(score, { minLength: 27, maxLength: 27 });
  // Few dev values make many ties, which must not be broken on test either.
  const dev = cells(fc.constantFrom(1, 2, 3, null));
  const tests = cells(fc.option(fc.integer({ min: 0, max: 100 })));
  const selected = (devs: (number | null)[], scores: (number | null)[]) => {
    const trials = Array.from({ length: 9 }, (_, at) =>
      thresholded(
        at % 3,
        [0, 1, 2].map((tau) => [devs[3 * at + tau], scores[3 * at + tau]]),
        { rho: Math.floor(at / 3) },
      ),
    );
    return [reportOf(trials).report.selection.rows, buildReport(resultsOf(trials)).selection.rows];
  };
  fc.assert(
    fc.property(dev, tests, tests, (devs, before, after) => {
      expect(selected(devs, after)).toEqual(selected(devs, before));
    }),
    { seed: 8, numRuns: 200 },
  );
});

const DISAGREEING = [
  thresholded(1, [
    [9, 10],
    [8, 20],
    [0, 30],
  ]),
  thresholded(2, [
    [0, 10],
    [8, 22],
    [9, 30],
  ]),
];

test("one threshold serves all seeds of a row", () => {
  expect(reportOf(DISAGREEING).row).toMatchObject({ tau: "0.5", test: "21.0 ± 1.4" });
});

test("a table can fix the threshold, and says so when trials were not scored at it", () => {
  expect(reportOf(DISAGREEING, { tau: 0.7 }).row.test).toBe("30.0");
  const { row, notes } = reportOf(DISAGREEING, { tau: 0.6 });
  expect(row.test).toBe("no score");
  expect(notes).toContain("no completed trial has a finite dev at tau=0.6");
});

test("a lucky seed does not beat a configuration that was confirmed", () => {
  const { row } = reportOf([...seeds("a", { lr: 1 }, [9, 1]), ...seeds("a", { lr: 2 }, [9.5, 2], [5, 2], [5, 2])]);
  expect(row).toMatchObject({ lr: "2", n: "3" });
});

test("failed and NaN seeds are counted and named", () => {
  const failed = trial({ experiment: "a", seed: 5, state: "failed", metrics: { dev: 99, test: 99 } });
  const { row, notes } = reportOf([...seeds("a", {}, [1, 10], [1, 12], [1, null], [null, 70]), failed]);
  expect(row).toEqual({ Model: "a †", n: "3 of 5", test: "11.0 ± 1.4 (n=2)" });
  expect(notes).toContain("† a: seed 4 gave no finite dev; seed 5 failed; no finite test from seed 3.");
});

test("a rival that lost a seed is passed over, and the table says so", () => {
  const { row, notes } = reportOf([
    ...seeds("a", { lr: 1 }, [9, 1], [null, 1]),
    ...seeds("a", { lr: 2 }, [5, 2], [5, 2]),
  ]);
  expect(row.lr).toBe("2");
  expect(notes).toContain("1 other configuration had a seed that failed or gave no finite score");
});

test.each([
  ["failed", "failed"],
  ["running", "unfinished"],
  ["pruned", "pruned"],
  ["paused", "paused"],
  ["cancelled", "cancelled"],
] as const)("a row whose trials are %s says %s", (state, text) => {
  expect(reportOf([trial({ experiment: "a", state, metrics: { dev: 1, test: 1 } })]).row.test).toBe(text);
});

test("a row without trials was not run, and a metric that no trial gave is missing", () => {
  expect(reportOf(seeds("b", {}, [1, 1])).row.test).toBe("not run");
  expect(reportOf([trial({ experiment: "a", metrics: { dev: 1 } })]).row.test).toBe("missing");
});

test("where narrows the choice", () => {
  const trials = [...seeds("a", { lr: 1 }, [9, 1]), ...seeds("a", { lr: 2 }, [5, 2])];
  expect(reportOf(trials, {}, { where: { lr: 2 } }).row.test).toBe("2.0");
  expect(reportOf(trials, {}, { where: { lr: 3 } }).notes).toContain("no configuration has the values");
});

test("an alert marks the row only when its metric is not 0", () => {
  const capped = (n: number) => reportOf([trial({ experiment: "a", metrics: { dev: 1, test: 1, capped: n } })]);
  expect(capped(3).notes).toContain("† a: capped documents: 3 (1 of 1 seed).");
  expect(capped(0).row.Model).toBe("a");
});
