import { expect, test } from "vitest";
import { buildReport } from "../../src/report/build.js";
import { reportFiles } from "../../src/report/files.js";
import { resultsOf, rowsOf, seeds, trial } from "./samples.js";

test("experiments are compared with the first, corrected for their number", () => {
  const trials = [
    ...seeds("base", {}, [67.0], [66.2], [66.9]),
    ...seeds("change", {}, [67.6], [67.1], [68.3]),
    ...seeds("same", {}, [67.0], [66.2], [66.9]),
  ];
  const report = buildReport(resultsOf(trials));
  expect(rowsOf(report, "comparisons")).toMatchObject([
    {
      Model: "change",
      Baseline: "base",
      Difference: "+1.0",
      "95% interval": "[−0.3, +2.2]",
      p: "0.094",
      "p (Holm)": "0.188",
    },
    { Model: "same", Difference: "0.0", p: "1.000" },
  ]);
  expect(report.tables[1].notes.join()).toContain("overstates the winner's lead");
});

test("a validation metric's twin on the test split is the one compared", () => {
  const trials = ["a", "b"].flatMap((experiment) =>
    [1, 2].map((seed) => trial({ experiment, seed, metrics: { val_loss: seed, test_loss: seed, a: 1 } })),
  );
  const report = buildReport(resultsOf(trials, undefined, { name: "val_loss", goal: "minimize" }));
  expect(rowsOf(report, "comparisons")[0].Metric).toBe("test_loss");
});

test("a search shows its best ten, and a figure for each parameter that stays small", () => {
  const trials = Array.from({ length: 2000 }, (_, at) =>
    trial({ params: { lr: 1e-5 * 1.005 ** at, kind: at % 2 ? "x" : "y", fixed: 1 }, metrics: { dev: at } }),
  );
  const { tables, figures } = buildReport(resultsOf(trials));
  expect(tables[0].caption).toBe("The best 10 of 2,000 configurations, by dev");
  expect(tables[0].columns.map(({ label }) => label)).toEqual(["Model", "kind", "lr", "n", "dev"]);
  expect(figures.map(({ caption }) => caption)).toEqual(["dev against kind", "dev against lr"]);
  const chart = JSON.stringify(figures[1].chart);
  expect(chart).toContain('"y":1999');
  expect(chart).toContain('"type":"log"');
  expect(chart.length).toBeLessThan(40_000);
});

test("without a metric, configurations are listed and none is called the best", () => {
  const report = buildReport(
    resultsOf([...seeds("a", { lr: 1 }, [1, 2]), ...seeds("a", { lr: 2 }, [3, 4])], undefined, null),
  );
  expect(report.tables[0].caption).toBe("2 configurations");
  expect(rowsOf(report, "best").map((row) => row.test)).toEqual(["2.000", "4.000"]);
});

test("very small and very large scores keep their digits", () => {
  const trials = [1.5e-9, 0.25, 3e12].map((dev, lr) => trial({ params: { lr }, metrics: { dev } }));
  expect(rowsOf(buildReport(resultsOf(trials)), "best").map(({ dev }) => dev)).toEqual([
    "3.00e+12",
    "0.2500",
    "1.50e-9",
  ]);
});

test.each([
  ["no trial", []],
  ["only a queued trial", [trial({ state: "queued" })]],
  ["only NaN", [trial({ metrics: { dev: null } }), trial({ params: { constructor: 1 }, metrics: { dev: null } })]],
])("a sweep with %s still has a report", async (_, trials) => {
  const page = (await reportFiles(resultsOf(trials))).get("report.md");
  expect(page).toContain(`Sweep toy: ${trials.length} trial`);
  expect(page).not.toMatch(/undefined|NaN|Infinity/);
});
