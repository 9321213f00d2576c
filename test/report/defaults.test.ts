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
      "95% interval": "[0.0, +2.0]",
      p: "0.054",
      "p (Holm)": "0.107",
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
  expect(figures.map(({ caption }) => caption)).toEqual([
    "The best dev so far, against trials",
    "How much each parameter matters to dev",
    "dev against kind",
    "dev against lr",
  ]);
  expect(JSON.stringify(figures[0].chart).length).toBeLessThan(60_000);
  const chart = JSON.stringify(figures[3].chart);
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

test("the best ten are not padded with configurations that have no score", () => {
  const others = (["failed", "failed", "running"] as const).map((state, lr) =>
    trial({ params: { lr }, state, metrics: { dev: 99 } }),
  );
  const report = buildReport(
    resultsOf([...others, ...seeds("default", { lr: 7 }, [1]), ...seeds("default", { lr: 8 }, [2])]),
  );
  expect(report.tables[0].caption).toBe("The best 2 of 5 configurations, by dev");
  expect(rowsOf(report, "best").map(({ lr }) => lr)).toEqual(["8", "7"]);
  expect(report.tables[0].notes.join()).toContain(
    "Configurations without a score are not listed: 1 unfinished, 2 failed.",
  );
});

test.each([
  [
    [91.23, 91.24],
    ["91.24", "91.23"],
  ],
  [
    [0.1234561, 0.1234564],
    ["0.1234564", "0.1234561"],
  ],
  [
    [1.2341e-9, 1.2342e-9],
    ["1.2342e-9", "1.2341e-9"],
  ],
  [
    [0.3, 0.1 + 0.2],
    ["0.3000", "0.3000"],
  ],
])("the scores %j have enough digits to tell them apart, and so have the settings", (scores, shown) => {
  const trials = scores.map((dev, at) => trial({ params: { lr: [0.100001, 0.100002][at] }, metrics: { dev } }));
  const rows = rowsOf(buildReport(resultsOf(trials)), "best");
  expect(rows.map(({ dev }) => dev)).toEqual(shown);
  expect(rows.map(({ lr }) => lr)).toEqual(["0.100002", "0.100001"]);
});

test("a small spread is not shown as none", () => {
  expect(rowsOf(buildReport(resultsOf(seeds("a", {}, [91.21], [91.23]))), "best")[0].dev).toBe("91.22 ± 0.01");
});

test("a parameter that is the seed is grouped as seeds", () => {
  const scores = [
    [1, 1, 9],
    [1, 2, 1],
    [2, 1, 6],
    [2, 2, 7],
  ];
  const results = resultsOf(scores.map(([lr, seed, dev]) => trial({ params: { lr, seed }, seed, metrics: { dev } })));
  results.sweep.experiments[0].seed_parameter = "seed";
  expect(rowsOf(buildReport(results), "best")[0]).toEqual({ Model: "#1", lr: "2", n: "2", dev: "6.500 ± 0.707" });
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
